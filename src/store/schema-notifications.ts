export const NOTIFICATION_SCHEMA = '';
