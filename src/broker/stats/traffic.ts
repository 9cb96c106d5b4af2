/** The things that are counted, by their place in a `Traffic`. The names are those of RabbitMQ's API. */
export const Counter = {
  publish: 0,
  publish_out: 1,
  confirm: 2,
  return_unroutable: 3,
  drop_unroutable: 4,
  deliver: 5,
  deliver_no_ack: 6,
  get: 7,
  get_no_ack: 8,
  get_empty: 9,
  redeliver: 10,
  ack: 11,
  dead_letter: 12,
} as const;

export const COUNTER_COUNT = Object.keys(Counter).length;

/** Running totals of a queue, an exchange, a channel or a virtual host. Rates are worked out elsewhere. */
export type Traffic = number[];

export function newTraffic(): Traffic {
  return new Array<number>(COUNTER_COUNT).fill(0);
}

export function count(traffic: Traffic, counter: number): void {
  traffic[counter] = (traffic[counter] as number) + 1;
}
