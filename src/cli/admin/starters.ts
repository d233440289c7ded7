// What `assent init` writes. The allow rules have no `*`, since even `git diff` can write a file given the right option.

const LOOKING_AROUND = `      // Allowed without asking, exactly as written. A final * would allow any further arguments.
      { "command": "pwd", "then": "allow" },
      { "command": "ls", "then": "allow" },
      { "command": "git status", "then": "allow" },
      { "command": "git status --short", "then": "allow" },
      { "command": "git diff", "then": "allow" },
      { "command": "git diff --stat", "then": "allow" },

      // More that you may want. Tests run whatever the agent has written, and reading includes secrets.
      // { "command": "npm test *", "then": "allow" },
      // { "kind": "read", "then": "allow" },`;

const list = (names: readonly string[]): string => `[${names.map((name) => JSON.stringify(name)).join(', ')}]`;

function twoMustAgreeOn(commands: readonly string[], approvers: readonly string[]): string {
  if (commands.length === 0) return '';
  const among = approvers.length > 0 ? `, "approvers": ${list(approvers)}` : '';
  const rules = commands.map(
    (command) => `      { "command": ${JSON.stringify(command)}, "then": "consensus", "quorum": 2${among} },`,
  );
  return ['      // Two people must agree.', ...rules, '', ''].join('\n');
}

/** The first answer decides, on all but `commands`. */
export const firstAnswerPolicy = (
  commands: readonly string[] = [],
  approvers: readonly string[] = [],
): string => `    // The first answer decides, from any of your devices. Add your phone with: assent invite owner
    "permissionStrategy": "first-responder",

    // A request waits 12 hours for you, and is then cancelled. 0 waits for ever.
    "timeoutMs": 43200000,

    // What no rule covers is asked. Try them with: assent rules test 'git status'
    "rules": [
${twoMustAgreeOn(commands, approvers)}${LOOKING_AROUND}
      // { "kind": "edit", "path": "src/**", "then": "allow" },
      // { "command": "git push *", "then": "local-only" },
      // { "command": "rm -rf *", "then": "deny" },
    ]`;

export const teamPolicy = (
  approvers: readonly string[],
): string => `    // Two people must agree. Invite them first, with: assent invite NAME --role approver
    // Until somebody is invited, each of the owner's clients counts as a voter.
    "permissionStrategy": "consensus",
    "consensusQuorum": 2,

    // One rejection decides.
    "veto": true,

    // With false, whoever sent the prompt is not one of the two.
    "selfApproval": true,

    // To let only some people vote, name them.
    ${approvers.length > 0 ? `"approvers": ${list(approvers)}` : '// "approvers": ["ana", "bo", "cy"]'},

    // A request waits an hour for its votes, and is then cancelled. 0 waits for ever.
    "timeoutMs": 3600000,

    // What no rule covers takes the two votes. Try them with: assent rules test 'git push --force'
    "rules": [
      // Refused without asking.
      { "command": "git push --force *", "then": "deny" },
      { "command": "sudo *", "then": "deny" },

${LOOKING_AROUND}
      // { "kind": "edit", "path": "docs/**", "then": "first-responder" },
      // { "command": "npm publish *", "then": "consensus", "quorum": 3 },
    ]`;

export const starterSettings = (policy: string, schemaUrl: string): string =>
  `// Settings for Assent. Comments and trailing commas are allowed. After a change, run: assent reload
{
  "$schema": ${JSON.stringify(schemaUrl)},

  "policy": {
${policy}
  }
}
`;
