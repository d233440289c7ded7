import { Nats } from '../fleet/connection.ts';
import { Fleet } from '../fleet/hub/fleet.ts';
import type { HubContext } from '../fleet/hub/handlers.ts';
import { Hub } from '../fleet/hub/hub.ts';
import { startHubNotifier } from '../fleet/hub/notifier.ts';
import { pushDeskOver } from '../fleet/hub/push.ts';
import { SecretMask } from '../identity/mask.ts';
import type { NotificationSettings } from '../notify/settings.ts';
import { AssentError } from '../protocol/errors.ts';
import type { Sessions } from '../sessions/interface.ts';
import { createFront } from './http.ts';
import { withClose } from './lifecycle.ts';
import { cleanToken, NATS_VARIABLE, tokenFromEnv } from './locations.ts';
import { masked, stderrLog } from './log.ts';
import { localUrl, networkFor } from './network.ts';
import type { HubOptions } from './options.ts';
import { parseSettings } from './settings.ts';
import { readSettingsFile } from './settings-file.ts';

export interface RunningHub {
  url: string;
  token: string;
  sessions: Sessions;
  /** Reads the hub's own settings again. If they are not valid, this rejects and nothing changes. */
  reload(): Promise<void>;
  close(): Promise<void>;
}

/** A policy here would look as if it were in force, and only a node's own is. */
function readNotificationSettings(path: string | undefined): NotificationSettings {
  const file = path === undefined ? {} : readSettingsFile(path);
  if ('policy' in file) {
    throw new AssentError('invalid_settings', `${path}: a hub decides nothing. Move "policy" to the nodes’ settings.`);
  }
  return parseSettings(file, {}, () => {}).notifications;
}

/** Starts a hub of a fleet. If that fails at any step, nothing is left running. */
export function serveHub(options: HubOptions): Promise<RunningHub> {
  return withClose(async (onClose) => {
    const natsUrl = options.nats ?? process.env[NATS_VARIABLE];
    if (!natsUrl) throw new AssentError('invalid_settings', `A hub needs --nats, or ${NATS_VARIABLE}.`);
    const token = cleanToken(options.token) ?? tokenFromEnv();
    if (token === undefined) {
      const fix = 'Set ASSENT_TOKEN to the same long random value on every hub.';
      throw new AssentError('invalid_settings', `A hub has nowhere to keep an owner token. ${fix}`);
    }
    let notifications = readNotificationSettings(options.settings);
    const network = await networkFor(options);
    const log = masked(options.log ?? stderrLog, new SecretMask(token));

    const nats = await Nats.connect(natsUrl, log, { name: 'assent hub' });
    onClose(() => nats.connection.close());
    const fleet = await Fleet.join(nats, token, log);
    onClose(() => fleet.stop());
    let url = '';
    const context: HubContext = {
      fleet,
      baseUrl: () => network.publicUrl ?? url,
      push: pushDeskOver(fleet.ledger, () => notifications.pushOrigins),
      reloadSettings() {
        notifications = readNotificationSettings(options.settings);
      },
    };
    const hub = new Hub(context);
    onClose(() => hub.refusals.flush());
    const front = await createFront(hub, network, log);
    onClose(() => front.close());
    url = localUrl(network, await front.listen());
    onClose(startHubNotifier(context, () => notifications));
    onClose(() => fleet.inbox.end());
    return { url, token, sessions: hub, reload: async () => context.reloadSettings() };
  });
}
