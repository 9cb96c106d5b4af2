import { BROWSER } from "./browser-platform.ts";
import { type Connect, connectOn } from "./connection.ts";

export * from "./exports.ts";

export const connect: Connect = connectOn(BROWSER);
