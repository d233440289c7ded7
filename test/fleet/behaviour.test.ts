import { describeBehaviour } from '../behaviour/suite.ts';
import { HUB_TOKEN, useFleet } from './fleet.ts';

const fleet = useFleet();

describeBehaviour(async (options) => {
  const { hub, node } = await fleet.startPair(options);
  return { url: hub.url, token: HUB_TOKEN, local: { url: node.url, token: node.token } };
});
