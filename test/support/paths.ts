import { fileURLToPath } from 'node:url';

const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const CLI = inProject('dist/assent.cjs');
export const SCRIPTED_AGENT = inProject('.cache/scripted-agent.mjs');
