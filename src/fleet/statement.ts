import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import { AssentError } from '../protocol/errors.ts';
import type { Order } from './messages.ts';
import type { Message } from './pieces.ts';

const VALID_MS = 30_000;

/** A hub's word, good for one call to one run of one node. */
export interface Statement {
  id: string;
  node: string;
  instance: string;
  expiresAt: number;
  order: Order;
}

export const newSigningKey = (): string =>
  generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

export class Signer {
  readonly publicKey: string;
  readonly #key: KeyObject;

  constructor(privateKey: string) {
    this.#key = createPrivateKey(privateKey);
    this.publicKey = createPublicKey(this.#key).export({ type: 'spki', format: 'pem' }).toString();
  }

  /** The message's label is the signature of its body. */
  sign(statement: Omit<Statement, 'expiresAt'>, now = Date.now()): Message {
    const body = Buffer.from(JSON.stringify({ ...statement, expiresAt: now + VALID_MS }));
    return { id: statement.id, label: sign(null, body, this.#key).toString('base64url'), body };
  }
}

/** Throws unless `key` signed this statement for this very call to this run of this node, a moment ago. */
export function checkStatement(
  { id, label, body }: Message,
  statement: Statement,
  key: KeyObject | undefined,
  self: { node: string; instance: string },
): void {
  const refuse = (problem: string): never => {
    throw new AssentError('fleet_unavailable', `The node ${self.node} refused the hub’s call: ${problem}.`);
  };
  if (!key || !verify(null, body, key, Buffer.from(label, 'base64url'))) refuse('its signature is not the fleet’s');
  if (statement.id !== id || statement.node !== self.node || statement.instance !== self.instance) {
    refuse('it was made out for another call');
  }
  if (!(Date.now() < statement.expiresAt)) refuse('it has expired, so check the clocks of both machines');
}
