import type { Message } from "../../message/message.ts";
import type { Services } from "../services.ts";
import { type MessageLog, State } from "../store.ts";
import { Task } from "../turn.ts";

// A turn's share is counted in bytes read, and these stand for the fixed costs.
const TURN_BYTES = 1024 * 1024;
const VISIT_BYTES = 1024;
const SKIP_BYTES = 32;

export interface Walk {
  readonly fromSeq: number;
  readonly endSeq: number;
  /** Only these messages are read. */
  wants(seq: number, state: number): boolean;
  /** Returns false to end the walk before this message. It may change the log. */
  visit(seq: number, message: Message): boolean;
  /** Asked between turns. */
  isCalledOff?(): boolean;
}

function nextTurn({ turn }: Services): Promise<void> {
  return new Promise((resolve) => turn.nextTurn(new Task(resolve)));
}

/** Undefined if the message is settled. */
export async function readMessage(log: MessageLog, seq: number): Promise<Message | undefined> {
  while ((log.stateOf(seq) & State.settled) === 0) {
    const message = log.peek(seq);
    if (message) return message;
    await log.load((want) => void want(seq));
  }
  return undefined;
}

/** Goes through a log's messages in order, wherever they are, a share each turn. Resolves to where it stopped. */
export async function walkLog(services: Services, log: MessageLog, walk: Walk): Promise<number> {
  const { endSeq } = walk;
  const isWanted = (seq: number): boolean => walk.wants(seq, log.stateOf(seq));
  let spentBytes = 0;
  for (let seq = log.nextLive(walk.fromSeq); seq < endSeq; seq = log.nextLive(seq)) {
    if (services.isStopping) return seq;
    if (spentBytes >= TURN_BYTES) {
      spentBytes = 0;
      await nextTurn(services);
      if (walk.isCalledOff?.()) return seq;
    } else if (!isWanted(seq)) {
      spentBytes += SKIP_BYTES;
      seq++;
    } else {
      const message = log.peek(seq);
      if (message === undefined) {
        const lookEndSeq = Math.min(endSeq, seq + TURN_BYTES / SKIP_BYTES);
        await log.load((want) => {
          for (let next = seq; next < lookEndSeq && (!isWanted(next) || want(next)); ) next++;
        });
      } else if (walk.visit(seq, message)) {
        spentBytes += VISIT_BYTES + message.totalBytes;
        seq++;
      } else return seq;
    }
  }
  return endSeq;
}
