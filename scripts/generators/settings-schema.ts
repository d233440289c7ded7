import * as z from 'zod';
import { settingsSchema } from '../../src/daemon/settings.ts';
import type { Generator } from '../generate.ts';

const schema = {
  title: 'Assent settings',
  // Visual Studio Code reads these two, and would otherwise mark every comment as an error.
  allowComments: true,
  allowTrailingCommas: true,
  ...z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' }),
};

export default (() => ({ 'settings.schema.json': `${JSON.stringify(schema, null, 2)}\n` })) satisfies Generator;
