export const Exit = { ok: 0, failed: 1, usage: 2, unreachable: 3, refused: 4, notFound: 5 } as const;

/** A failure with an exit code of its own. Any other error exits with `failed`. */
export class CommandError extends Error {
  readonly exitCode: number;

  constructor(exitCode: number, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}
