/** The RabbitMQ whose behaviour Leveret follows. Clients and tools switch features on by it. */
export const RABBITMQ_VERSION = "4.2.0";
