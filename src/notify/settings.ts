import { section } from '../protocol/settings.ts';

export const notificationsSection = section({}).prefault({});
