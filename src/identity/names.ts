const LOOK_ALIKES: readonly [RegExp, string][] = [
  [/0/g, 'o'],
  [/1/g, 'l'],
  [/rn/g, 'm'],
  [/vv/g, 'w'],
  [/[._@-]+/g, '-'],
  [/-$/, ''],
];

const shapeOf = (name: string): string =>
  LOOK_ALIKES.reduce((shape, [pattern, twin]) => shape.replace(pattern, twin), name.toLowerCase());

/** A capital I passes for an i, and in many typefaces for an l. */
const shapesOf = (name: string): string[] => [shapeOf(name), shapeOf(name.replaceAll('I', 'l'))];

/** Whether a reader of the audit trail could take one name for the other. */
export function looksAlike(one: string, other: string): boolean {
  const shapes = shapesOf(other);
  return shapesOf(one).some((shape) => shapes.includes(shape));
}
