export type { Limits } from "./broker/limits.ts";
export type { Logger } from "./broker/logger.ts";
export type { ExchangeType, RoutedMessage, Router, RouterBinding } from "./broker/routing/router.ts";
export { AmqpError } from "./message/errors.ts";
export type { FieldTable, FieldValue } from "./message/field-value.ts";
export { Property } from "./message/properties.ts";
export type { RunningBroker } from "./server/running-broker.ts";
export type { BrokerOptions } from "./server/settings/options.ts";
export { startBroker } from "./server/start-broker.ts";
