/** The one file in the demo's workspace. */
export const SCRIPT = 'hello.js';

export const scriptSaying = (words: string): string => `const greeting = ${JSON.stringify(words)};
console.log(greeting);
`;
