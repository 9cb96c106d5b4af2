const KIB = 1024;

/** The most that a payload may hold before the login has succeeded. */
export const LOGIN_MAX_BYTES = 8 * KIB;
/** The most that a payload may hold besides message bodies. */
export const FIELDS_MAX_BYTES = 512 * KIB;
export const BATCH_MAX_MESSAGES = 4096;
/** For a batch's properties, counted once for each message that has them, since that is how they are stored. */
export const BATCH_PROPERTIES_MAX_BYTES = 16 * KIB * KIB;
/** What fits in an AMQP content header frame, so that consumers of either protocol can be sent them. */
export const PROPERTIES_MAX_BYTES = 128 * KIB - 20;
/** Names, routing keys and the properties that are strings. */
export const SHORT_STRING_MAX_BYTES = 255;
/** A client should send no more publishes while this much is unanswered. */
export const PUBLISH_WINDOW_BYTES = 4 * KIB * KIB;
