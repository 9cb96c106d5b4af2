import type { MessageEditor } from "../message/message-editor.ts";
import type { Directory } from "./access/directory.ts";
import type { Clock } from "./clock.ts";
import type { Limits } from "./limits.ts";
import type { Logger } from "./logger.ts";
import type { ExchangeType } from "./routing/router.ts";
import type { Session } from "./session.ts";
import type { Store } from "./store.ts";
import type { Timers } from "./timers.ts";
import type { Turn } from "./turn.ts";

/** What every part of one broker shares. */
export interface Services {
  readonly clock: Clock;
  readonly timers: Timers;
  readonly turn: Turn;
  readonly store: Store;
  readonly directory: Directory;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly editor: MessageEditor;
  readonly exchangeTypes: ReadonlyMap<string, ExchangeType>;
  /** Connections that close now do so through no fault of theirs: nothing is requeued, counted or auto-deleted. */
  readonly isStopping: boolean;
  /** Logs an error that no client's request is to blame for. */
  readonly reportBug: (error: unknown) => void;
  /** A user's connections, to any of this broker's virtual hosts. */
  sessionsOf(user: string): Session[];
}
