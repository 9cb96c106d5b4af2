import fc from "fast-check";

const EDGES = [0, 1, 0x7f, 0x80, 0xce, 0xff, ...Buffer.from("AFSx")];

/** Functions that change, drop or add a few bytes of their input. */
export const mutation = fc
  .array(
    fc.record({
      at: fc.noBias(fc.nat()),
      kind: fc.constantFrom("change", "change", "change", "drop", "add"),
      byte: fc.oneof(fc.nat(0xff), fc.constantFrom(...EDGES)),
    }),
    { minLength: 1, maxLength: 3 },
  )
  .map((edits) => (input: Buffer) => {
    const output = [...input];
    for (const { at, kind, byte } of edits) {
      output.splice(at % input.length, kind === "add" ? 0 : 1, ...(kind === "drop" ? [] : [byte]));
    }
    return Buffer.from(output);
  });
