import { describeBehaviour } from '../behaviour/suite.ts';
import { HUB_TOKEN, useFleet } from './fleet.ts';

const fleet = useFleet();

describeBehaviour(async (options) => {
  const hub = await fleet.startHub();
  const node = await fleet.startNode('alpha', options);
  await hub.sees('alpha');
  return { url: hub.url, token: HUB_TOKEN, local: { url: node.url, token: node.token } };
});
