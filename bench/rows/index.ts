import type { Row } from "../row.ts";
import { CLIENT_ROWS } from "./client.ts";
import { COMMAND_LINE_ROWS } from "./command-line.ts";
import { CORE_ROWS } from "./core.ts";
import { FEATURE_ROWS } from "./features.ts";
import { FLOOR_ROWS } from "./floors.ts";
import { HTTP_ROWS } from "./http.ts";
import { POSTGRES_ROWS } from "./postgres.ts";
import { ROUND_TRIP_ROWS } from "./round-trips.ts";
import { WIDE_ROWS } from "./wide.ts";

export const ROWS: readonly Row[] = [
  ...CORE_ROWS,
  ...FEATURE_ROWS,
  ...WIDE_ROWS,
  ...FLOOR_ROWS,
  ...ROUND_TRIP_ROWS,
  ...CLIENT_ROWS,
  ...HTTP_ROWS,
  ...COMMAND_LINE_ROWS,
  ...POSTGRES_ROWS,
];
