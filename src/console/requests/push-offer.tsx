import type { VNode } from 'preact';
import { useAccount } from '../state/account.ts';
import { useAction, useQuery } from '../state/hooks.ts';
import { declinePush, shouldOfferPush, turnPushOn } from '../state/push.ts';
import { Problem } from '../ui/parts.tsx';

/** Whoever pairs a phone means to walk away, and would not look for a switch in the settings. */
export function PushOffer(): VNode | null {
  const account = useAccount();
  const { data: isOffered, reload } = useQuery(async () => shouldOfferPush(account), []);
  const { busy, error, run } = useAction();
  if (!isOffered) return null;
  const answer = (choose: () => Promise<void> | void) => () =>
    run(async () => {
      await choose();
      await reload();
    });
  return (
    <div class="card row">
      <p class="offer">Be told on this device when the agent is waiting?</p>
      <button type="button" class="small" disabled={busy} onClick={answer(declinePush)}>
        No thanks
      </button>
      <button type="button" class="small primary" disabled={busy} onClick={answer(() => turnPushOn(account))}>
        Notify me
      </button>
      <Problem error={error} />
    </div>
  );
}
