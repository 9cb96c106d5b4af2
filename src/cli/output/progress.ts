import { printable } from "../printable.ts";

export interface ProgressStream {
  readonly isTTY?: boolean;
  write(text: string): unknown;
}

const INTERVAL_MS = { terminal: 200, elsewhere: 5000 } as const;
const CLEAR_LINE = "\r\x1b[K";

/**
 * Runs `work`, and says at intervals how far it has come: on one line of a terminal, or in a line now and then
 * elsewhere. Work that ends soon shows nothing.
 */
export async function withProgress<Result>(
  describe: () => string,
  work: () => Promise<Result>,
  stream: ProgressStream = process.stderr,
): Promise<Result> {
  let hasShown = false;
  const show = (): void => {
    hasShown = true;
    stream.write(stream.isTTY ? CLEAR_LINE + printable(describe()) : `${printable(describe())}\n`);
  };
  const timer = setInterval(show, stream.isTTY ? INTERVAL_MS.terminal : INTERVAL_MS.elsewhere);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    if (hasShown && stream.isTTY) stream.write(CLEAR_LINE);
  }
}
