import { hash, randomBytes } from 'node:crypto';

export const newSecret = (prefix: string): string => `${prefix}${randomBytes(24).toString('base64url')}`;

export const newPublicId = (prefix: string): string => `${prefix}${randomBytes(6).toString('hex')}`;

/** Secrets are random, so a fast hash suffices; and comparing hashes reveals nothing through its timing. */
export const digest = (text: string): string => hash('sha256', text, 'base64url');
