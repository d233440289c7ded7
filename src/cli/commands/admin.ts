import type { Command } from 'commander';
import { addAuditCommands } from './audit.ts';
import { addPeopleCommands } from './people.ts';
import { addSettingsCommands } from './settings.ts';

export function addAdminCommands(program: Command): void {
  addPeopleCommands(program);
  addSettingsCommands(program);
  addAuditCommands(program);
}
