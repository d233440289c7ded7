import type { Command } from 'commander';

export function addAcpCommands(_program: Command): void {}
