/** The codes of a `Refusal` that a client can act on. They are AMQP's reply codes. */
export const Code = {
  noRoute: 312,
  connectionForced: 320,
  accessRefused: 403,
  notFound: 404,
  resourceLocked: 405,
  preconditionFailed: 406,
  frameError: 501,
  channelError: 504,
  queueFull: 506,
} as const;
