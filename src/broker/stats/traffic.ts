/** The things that are counted, by their place in a `Traffic`. The names are those of RabbitMQ's API. */
export const Counter = {
  publish: 0,
  confirm: 1,
  return_unroutable: 2,
  drop_unroutable: 3,
  deliver: 4,
  deliver_no_ack: 5,
  get: 6,
  get_no_ack: 7,
  get_empty: 8,
  redeliver: 9,
  ack: 10,
  dead_letter: 11,
} as const;

export const COUNTER_COUNT = Object.keys(Counter).length;

/** Running totals of a queue, an exchange, a channel or a virtual host. Rates are worked out elsewhere. */
export type Traffic = number[];

export function newTraffic(): Traffic {
  return new Array<number>(COUNTER_COUNT).fill(0);
}

export function count(traffic: Traffic, counter: number, amount = 1): void {
  traffic[counter] = (traffic[counter] as number) + amount;
}

/** The publishes that had somewhere to go. It is worked out, to spare each of them a count. */
export function routedOf(traffic: readonly number[]): number {
  const of = (counter: number): number => traffic[counter] as number;
  return of(Counter.publish) - of(Counter.return_unroutable) - of(Counter.drop_unroutable);
}
