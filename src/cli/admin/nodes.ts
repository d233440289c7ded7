import type { TargetOptions } from '../arguments.ts';
import { connect } from '../connect.ts';
import { duration, printJson, printTable, remark } from '../output.ts';

export async function listNodes(options: TargetOptions & { json?: boolean }): Promise<void> {
  const { nodes } = await connect(options).listNodes();
  const rows = nodes.map(({ name, up, lastSeenAt, agent, workspace }) => {
    const state = up ? 'up' : `down, last seen ${duration(Date.now() - Date.parse(lastSeenAt))} ago`;
    return [name, state, agent, workspace];
  });
  if (options.json) printJson({ nodes });
  else if (nodes.length > 0) printTable(['NODE', 'STATE', 'AGENT', 'WORKSPACE'], rows);
  else remark('There are no nodes: this is a single daemon, or a hub that none has joined.');
}
