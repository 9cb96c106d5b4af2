const REPLIES = {
  CONNECTION_FORCED: { code: 320, closes: "connection" },
  ACCESS_REFUSED: { code: 403, closes: "channel" },
  NOT_FOUND: { code: 404, closes: "channel" },
  RESOURCE_LOCKED: { code: 405, closes: "channel" },
  PRECONDITION_FAILED: { code: 406, closes: "channel" },
  FRAME_ERROR: { code: 501, closes: "connection" },
  SYNTAX_ERROR: { code: 502, closes: "connection" },
  COMMAND_INVALID: { code: 503, closes: "connection" },
  CHANNEL_ERROR: { code: 504, closes: "connection" },
  UNEXPECTED_FRAME: { code: 505, closes: "connection" },
  NOT_ALLOWED: { code: 530, closes: "connection" },
  NOT_IMPLEMENTED: { code: 540, closes: "connection" },
  INTERNAL_ERROR: { code: 541, closes: "connection" },
} as const;

export type ReplyName = keyof typeof REPLIES;

/** A refusal that the client is told about. Anything else that is thrown is a bug. */
export class AmqpError extends Error {
  readonly reply: (typeof REPLIES)[ReplyName];
  readonly detail: string;

  constructor(name: ReplyName, detail: string) {
    super(`${name} - ${detail}`);
    this.reply = REPLIES[name];
    this.detail = detail;
  }
}

export function preconditionFailed(detail: string): AmqpError {
  return new AmqpError("PRECONDITION_FAILED", detail);
}

export function syntaxError(detail: string): AmqpError {
  return new AmqpError("SYNTAX_ERROR", detail);
}
