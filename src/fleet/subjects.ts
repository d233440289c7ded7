// All that a node says goes to `assent.from.NODE.…`, and all that it hears comes on `assent.to.NODE.…`. The NATS
// permissions rest on that, and so does a hub when it takes the sender's name from a subject.

export const from = (node: string, ...rest: string[]): string => ['assent.from', node, ...rest].join('.');
export const to = (node: string, ...rest: string[]): string => ['assent.to', node, ...rest].join('.');

/** The node in either kind of subject. */
export const nodeIn = (subject: string): string => subject.split('.')[2] ?? '';
export const lastTokenOf = (subject: string): string => subject.slice(subject.lastIndexOf('.') + 1);

/** Where a running node answers a newcomer that wants its name. */
export const nameClaim = (node: string): string => `assent.name.${node}`;
export const inboxOf = (node: string): string => `_INBOX_${node}`;

/** Hubs write the changes to people in an audit chain of this name, so no node may have it. */
export const HUB_CHAIN = 'hub';
export const PEOPLE_CHANGED = 'assent.people';

export const AUDIT_STREAM = 'ASSENT_AUDIT';
export const DIRECTORY_STREAM = 'ASSENT_DIRECTORY';
export const PEOPLE_BUCKET = 'assent_people';

/** The one JetStream call that a node may make: to read the last message of its own audit chain. */
export const lastAuditOf = (node: string): string => `$JS.API.DIRECT.GET.${AUDIT_STREAM}.${from(node, 'audit')}`;
