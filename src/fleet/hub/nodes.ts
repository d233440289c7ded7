import { EventEmitter } from 'node:events';
import { AssentError } from '../../protocol/errors.ts';
import type { NodeSummary } from '../../protocol/operations/fleet.ts';
import { type Beat, NODE_SILENCE_MS } from '../messages.ts';

export interface KnownNode extends Beat {
  name: string;
  up: boolean;
  heardAt: number;
}

export const nodeDown = (name: string, consequence = 'Try again when it is back.'): AssentError =>
  new AssentError('node_unavailable', `The node ${name} is down. ${consequence}`, { node: name });

/** Which nodes are up, going by their beats. `change` tells of one that came, went or was restarted. */
export class Nodes extends EventEmitter<{ change: [name: string] }> {
  readonly #byName = new Map<string, KnownNode>();

  get all(): KnownNode[] {
    return [...this.#byName.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
  }

  get up(): KnownNode[] {
    return this.all.filter(({ up }) => up);
  }

  /** Whether this run of the node is the one that is up. */
  isRunning(name: string, instance: string): boolean {
    const node = this.#byName.get(name);
    return node?.up === true && node.instance === instance;
  }

  known(name: string): KnownNode {
    const node = this.#byName.get(name);
    if (node) return node;
    throw new AssentError('node_not_found', `There is no node named "${name}". \`assent nodes\` lists them.`);
  }

  require(name: string): KnownNode {
    const node = this.known(name);
    if (!node.up) throw nodeDown(name);
    return node;
  }

  /** From the directory, which also has the nodes that are down. */
  list(name: string, beat: Beat): void {
    if (!this.#byName.has(name)) this.#byName.set(name, { ...beat, name, up: false, heardAt: Date.parse(beat.at) });
  }

  hear(name: string, beat: Beat): KnownNode {
    const earlier = this.#byName.get(name);
    const node = { ...beat, name, up: !beat.leaving, heardAt: Date.now() };
    const isSameRun = earlier?.instance === beat.instance;
    const changed = !isSameRun || earlier.up !== node.up;
    this.#byName.set(name, isSameRun ? Object.assign(earlier, node) : node);
    if (changed) this.emit('change', name);
    return isSameRun ? earlier : node;
  }

  sweep(): void {
    for (const node of this.#byName.values()) {
      if (!node.up || node.heardAt > Date.now() - NODE_SILENCE_MS) continue;
      node.up = false;
      this.emit('change', node.name);
    }
  }

  summaries(): NodeSummary[] {
    return this.all.map(({ name, up, workspace, agent, heardAt }) => ({
      name,
      up,
      workspace,
      agent,
      lastSeenAt: new Date(heardAt).toISOString(),
    }));
  }
}
