import type { PushDesk } from '../../sessions/handlers/notifications.ts';
import { MAX_SUBSCRIPTIONS_PER_DEVICE } from '../../store/notifications.ts';
import type { Ledger } from './ledger.ts';

/** Push subscriptions, kept in the ledger beside the devices that they belong to. */
export function pushDeskOver(ledger: Ledger, pushOrigins: () => readonly string[]): PushDesk {
  return {
    pushOrigins,
    keys: () => ledger.page.pushKeys,
    offerKeys: (keys) =>
      ledger.change((page) => {
        page.pushKeys ??= keys;
      }),
    save: (record) =>
      ledger.change((page) => {
        const others = page.subscriptions.filter(({ endpoint }) => endpoint !== record.endpoint);
        const own = others.filter(({ credentialHash }) => credentialHash === record.credentialHash);
        const displaced = own.slice(0, 1 - MAX_SUBSCRIPTIONS_PER_DEVICE);
        page.subscriptions = [...others.filter((other) => !displaced.includes(other)), { ...record, loopback: false }];
      }),
    delete: ({ endpoint, person }) =>
      ledger.change((page) => {
        page.subscriptions = page.subscriptions.filter(
          (other) => other.endpoint !== endpoint || other.person !== person,
        );
      }),
  };
}
