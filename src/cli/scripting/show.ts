import { AssentError } from '../../protocol/errors.ts';
import { requestNamed, shortId } from '../client/lookup.ts';
import { connect } from '../connect.ts';
import { evidenceOf } from '../display/evidence.ts';
import { nameOf, termsOf, timeLeft } from '../display/terms.ts';
import { print, printJson } from '../output.ts';
import type { ListOptions } from './list.ts';

export async function showRequest(prefix: string, options: ListOptions): Promise<void> {
  const request = await requestNamed(connect(options), prefix);
  if (!request) throw new AssentError('unknown_request', `No request ${prefix} is waiting.`);
  if (options.json) return printJson(request);
  print(`Request ${request.requestId} in session ${shortId(request.sessionId)}, ${timeLeft(request.deadline)}`);
  for (const { text, style } of evidenceOf(request.toolCall)) print(`│ ${text.replaceAll('\t', '⇥   ')}`, style);
  for (const line of termsOf(request)) print(line);
  print(`Options: ${request.options.map((option) => `${option.optionId} (${nameOf(option)})`).join(', ')}`, 'dim');
}
