/** A file or folder that a request touches, after `..` and symbolic links were resolved. */
export interface SubjectPath {
  /** The absolute path, with `/` between names. */
  absolute: string;
  /** The path from the workspace (empty for the workspace itself), or undefined if it lies outside. */
  relative: string | undefined;
  /** The path as the agent wrote it, before links were followed. It can make a verdict stricter, never milder. */
  written: { absolute: string; relative: string | undefined };
  /** Whether changing it would change what runs without asking: `.git` and the agents' permission files. */
  protected: boolean;
}

/** What a request would do, as far as its tool call shows. */
export interface Subject {
  /** The ACP tool kind. */
  kind: string | undefined;
  /** The shell command line, for kind `execute`. */
  command: string | undefined;
  paths: readonly SubjectPath[];
  /** The tool call holds something that could not be read or resolved, so `paths` may not be the whole story. */
  incomplete?: boolean;
}
