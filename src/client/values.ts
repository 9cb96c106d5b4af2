/** AMQP's decimal: `units / 10 ** scale`. */
export class Decimal {
  readonly units: number;
  readonly scale: number;

  constructor(units: number, scale: number) {
    this.units = units;
    this.scale = scale;
  }

  valueOf(): number {
    return this.units / 10 ** this.scale;
  }
}

/**
 * What a header or an argument can hold. An integer is read as a `bigint` only if a `number` cannot hold it exactly.
 * A `Date` is kept to the second.
 */
export type FieldValue =
  string | number | bigint | boolean | null | Date | Decimal | Uint8Array | readonly FieldValue[] | Table;

/** Headers or arguments. An entry that is `undefined` is left out. */
export interface Table {
  readonly [name: string]: FieldValue | undefined;
}
