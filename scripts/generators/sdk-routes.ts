import { OPERATIONS } from '../../src/protocol/operations/index.ts';
import type { Generator } from '../generate.ts';

const rows = Object.entries(OPERATIONS).map(([name, { route }]) => `  ${name}: '${route}',`);

export default (() => ({
  'src/sdk/routes.gen.ts': `// Written by \`npm run generate\`, so that the SDK has the routes without loading the schemas.
export const ROUTES = {
${rows.join('\n')}
} as const;
`,
})) satisfies Generator;
