import * as z from 'zod';

/** A part of the settings. A mistyped key is an error, which lists the valid ones. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key "${issue.keys.join('", "')}"; valid keys are ${Object.keys(shape).join(', ')}`
        : undefined,
  });
}

const keyPath = (path: PropertyKey[]): string =>
  path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
    .join('')
    .slice(1);

export function describeProblems(error: z.ZodError, prefix: string[] = []): string {
  return error.issues.map(({ path, message }) => `${keyPath([...prefix, ...path])}: ${message}`).join('; ');
}
