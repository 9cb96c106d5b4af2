import type { Logger } from "../../../broker/logger.ts";
import { badRequest, unavailable } from "../errors.ts";
import { route } from "../route.ts";

/** A reader that has stalled keeps the broker from freeing disk space. */
const STALL_MAX_MS = 5 * 60_000;

/** The first part has been taken already, so that a backup that cannot begin is refused with a status. */
function streamOf(
  first: Buffer,
  rest: AsyncGenerator<Buffer, void>,
  signal: AbortSignal,
  logger: Logger,
): ReadableStream<Buffer> {
  let stall: NodeJS.Timeout;
  const end = async (): Promise<void> => {
    clearTimeout(stall);
    // A file that cannot be removed now is removed at the next start.
    await rest.return().catch(() => {});
  };
  return new ReadableStream({
    start(controller) {
      const abandon = (): void => {
        controller.error(new Error("the backup was abandoned by its reader"));
        void end();
      };
      stall = setTimeout(abandon, STALL_MAX_MS).unref();
      controller.enqueue(first);
      if (signal.aborted) void end();
      else signal.addEventListener("abort", end);
    },
    async pull(controller) {
      stall.refresh();
      const { done, value } = await rest.next().catch((error) => {
        // The status has been sent, so the reader only sees the stream break off.
        logger.error({ reason: error.message }, "a backup failed");
        clearTimeout(stall);
        throw error;
      });
      if (!done) return controller.enqueue(value);
      controller.close();
      await end();
    },
    cancel: end,
  });
}

export const BACKUP_ROUTE = route({
  method: "POST",
  path: "/api/backup",
  summary: "A consistent copy of the whole broker, as the stream that `leveret backup` reads",
  needs: "administrator",
  async handle({ node, user, request }) {
    const parts = node.backup?.();
    if (parts === undefined) throw badRequest("only a broker with a data folder can be backed up");
    const { signal } = request;
    const first = await parts.next().catch((error) => Promise.reject(unavailable(error.message)));
    node.logger.info({ user: user.name }, "sending a backup");
    const headers = { "content-type": "application/octet-stream" };
    return new Response(streamOf(first.value as Buffer, parts, signal, node.logger), { headers });
  },
});
