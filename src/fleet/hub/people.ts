// A daemon's handlers for people, made to work on the fleet's ledger.

import { peopleHandlers } from '../../sessions/handlers/people.ts';
import type { Handlers } from '../../sessions/handlers/types.ts';
import type { Caller } from '../../sessions/interface.ts';
import type { Office } from '../../sessions/office.ts';
import type { HubContext } from './handlers.ts';
import { appendAudit, type Page } from './ledger.ts';

function officeOver({ fleet, baseUrl }: HubContext, page: Page, people = fleet.ledger.people): { office: Office } {
  const audit: Office['audit'] = (record) => appendAudit(page, record, fleet.outbox.publishedThrough);
  // Streams close and votes go as each hub and node takes in the new ledger.
  return { office: { people, authenticator: fleet.authenticator, baseUrl, audit, admitted() {}, revoked() {} } };
}

/** Returns once the nodes know of the change. */
function changing<Input, Result>(handler: (context: { office: Office }, caller: Caller, input: Input) => Result) {
  return async (context: HubContext, caller: Caller, input: Input): Promise<Result> => {
    const { fleet } = context;
    const result = await fleet.ledger.change((page, people) => {
      // Another hub may just have revoked the caller, or used the same invitation.
      fleet.authenticator.confirm(caller.principal.credentialHash);
      return handler(officeOver(context, page, people), caller, input);
    });
    await Promise.all([fleet.briefAll(), fleet.publishAudit().catch(() => {})]);
    return result;
  };
}

export const fleetPeopleHandlers = {
  whoAmI: (context, caller) =>
    peopleHandlers.whoAmI(officeOver(context, context.fleet.ledger.page), { ...caller, loopback: false }),
  listPeople: (context) => peopleHandlers.listPeople(officeOver(context, context.fleet.ledger.page)),
  addPerson: changing(peopleHandlers.addPerson),
  invite: changing(peopleHandlers.invite),
  pair: changing(peopleHandlers.pair),
  revokePerson: changing(peopleHandlers.revokePerson),
  revokeDevice: changing(peopleHandlers.revokeDevice),
} satisfies Partial<Handlers<HubContext>>;
