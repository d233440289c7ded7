import type { Match } from './match.ts';
import { ANY_DEPTH, type PathPattern, parsePathPattern } from './pattern.ts';
import type { SubjectPath } from './subject.ts';
import { matchesWildcard } from './wildcard.ts';

type Segments = PathPattern['segments'];

/** On a mismatch only the latest `**` takes one more name, which is enough and keeps the time polynomial. */
function matchesNames(segments: Segments, names: readonly string[]): boolean {
  let segmentIndex = 0;
  let nameIndex = 0;
  let retrySegment = -1;
  let retryName = 0;
  while (nameIndex < names.length) {
    const segment = segments[segmentIndex];
    if (segment === ANY_DEPTH) {
      retrySegment = ++segmentIndex;
      retryName = nameIndex;
    } else if (segment && matchesWildcard(segment, names[nameIndex] ?? '')) {
      segmentIndex += 1;
      nameIndex += 1;
    } else if (retrySegment < 0) {
      return false;
    } else {
      segmentIndex = retrySegment;
      nameIndex = ++retryName;
    }
  }
  while (segments[segmentIndex] === ANY_DEPTH) segmentIndex += 1;
  return segmentIndex === segments.length;
}

/** Some file systems take names that differ in letter case or Unicode form for the same file. */
export function foldName(name: string): string {
  return name.normalize('NFC').toLowerCase();
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name !== '');
}

function foldedForms(...paths: (string | undefined)[]): string[][] {
  return [...new Set(paths)].filter((path) => path !== undefined).map((path) => namesIn(foldName(path)));
}

/** A path, split once for all the rules. */
export class PathNames {
  readonly absolute: readonly string[];
  readonly relative: readonly string[] | undefined;
  readonly absoluteForms: readonly string[][];
  readonly relativeForms: readonly string[][];

  constructor({ absolute, relative, written }: SubjectPath) {
    this.absolute = namesIn(absolute);
    this.relative = relative === undefined ? undefined : namesIn(relative);
    this.absoluteForms = foldedForms(absolute, written.absolute);
    this.relativeForms = foldedForms(relative, written.relative);
  }
}

export class PathRecogniser {
  readonly #pattern: PathPattern;
  /** The pattern, whatever the letter case, and with everything inside what it names. */
  readonly #widened: Segments;

  constructor(source: string) {
    this.#pattern = parsePathPattern(source);
    this.#widened = [...parsePathPattern(foldName(source)).segments, ANY_DEPTH];
  }

  /** @param takesContents the request removes or moves the path, and with it whatever is inside */
  match(path: PathNames, takesContents: boolean): Match {
    const { absolute, segments } = this.#pattern;
    const resolved = absolute ? path.absolute : path.relative;
    if (resolved && matchesNames(segments, resolved)) return 'exact';
    const useAbsolute = absolute || (!resolved && segments[0] === ANY_DEPTH);
    for (const names of useAbsolute ? path.absoluteForms : path.relativeForms) {
      if (matchesNames(this.#widened, names) || (takesContents && this.#liesInside(names))) return 'likely';
    }
    return 'no';
  }

  #liesInside(folder: readonly string[]): boolean {
    const leading = this.#widened.slice(0, folder.length);
    return !leading.includes(ANY_DEPTH) && matchesNames(leading, folder);
  }
}
