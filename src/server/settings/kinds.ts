/** What a setting can hold. Every kind reads text as well, because a variable or a flag can give nothing else. */
export interface Kind<Value, Given = Value> {
  /** Completes "... must be". */
  readonly expected: string;
  /** Stands for the value in help. A switch has none. */
  readonly placeholder?: string;
  readonly isList?: boolean;
  readonly isPath?: boolean;
  /** Returns undefined if the value is not of this kind. */
  read(given: unknown): Value | undefined;
  /** Writes a value as a person would. */
  show?(value: Value): string;
  /** Carries the type that `startBroker` accepts. It is never set. */
  readonly given?: Given;
}

type Units = Readonly<Record<string, number>>;

const BYTE_UNITS: Units = {
  B: 1,
  kB: 1e3,
  MB: 1e6,
  GB: 1e9,
  TB: 1e12,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  TiB: 2 ** 40,
};
const TIME_UNITS: Units = { ms: 1, s: 1000, min: 60_000, h: 3_600_000 };
const SWITCH_WORDS = new Map([
  ...["true", "yes", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "off", "0"].map((word) => [word, false] as const),
]);

export function text(placeholder: string): Kind<string> {
  return {
    expected: "text that is not empty",
    placeholder,
    read: (given) => (typeof given === "string" && given !== "" ? given : undefined),
  };
}

export const FILE: Kind<string> = { ...text("file"), expected: "the path of a file", isPath: true };
export const FOLDER: Kind<string> = { ...text("folder"), expected: "the path of a folder", isPath: true };

export const NAME: Kind<string> = {
  expected: "a name of 1 to 255 bytes",
  placeholder: "name",
  read: (given) => (typeof given === "string" && given !== "" && Buffer.byteLength(given) <= 0xff ? given : undefined),
};

export const ORIGIN: Kind<string> = {
  expected: "an origin such as https://mq.example.com",
  placeholder: "origin",
  read: (given) => {
    const url = typeof given === "string" ? URL.parse(given) : null;
    return url?.href === `${url?.origin}/` ? url.origin : undefined;
  },
};

export const POSTGRES_URL: Kind<string> = {
  expected: "a URL such as postgres://user:password@host:5432/database, with the password percent-encoded",
  placeholder: "url",
  read: (given) => {
    const url = URL.parse(String(given));
    if (url === null || !/^postgres(ql)?:$/.test(url.protocol)) return undefined;
    // A bare / ? or # in a password makes its pieces the host and the database, which errors and DNS would then show.
    const isSplit = [url.pathname, url.hash, ...url.searchParams.keys()].some((part) => part.includes("@"));
    return isSplit ? undefined : String(given);
  },
};

export const HOST_AND_PORT: Kind<string> = {
  expected: "a host and a port that other machines can reach, such as 10.0.0.1:5680",
  placeholder: "host:port",
  read: (given) => {
    const url = URL.parse(`link://${given}`);
    const isUsable = url && Number(url.port) > 0 && !["0.0.0.0", "[::]"].includes(url.hostname);
    return isUsable && url.href === `link://${url.host}` ? url.host : undefined;
  },
};

/** A path, or for `startBroker` also what the file would hold. */
export const FILE_OR_OBJECT: Kind<string | object> = {
  ...FILE,
  read: (given) => (typeof given === "object" && given !== null ? given : FILE.read(given)),
};

export const SWITCH: Kind<boolean> = {
  expected: "true or false",
  read: (given) => SWITCH_WORDS.get(String(given).toLowerCase()),
};

export function choice<const Word extends string>(...words: Word[]): Kind<Word> {
  return {
    expected: `one of ${words.join(", ")}`,
    placeholder: words.join("|"),
    read: (given) => words.find((word) => word === String(given).toLowerCase()),
  };
}

/** As text, the items are separated by commas. */
export function listOf<Item>(item: Kind<Item>): Kind<readonly Item[]> {
  return {
    placeholder: item.placeholder,
    isList: true,
    expected: `a list, each item ${item.expected}`,
    read(given) {
      const items = typeof given === "string" ? given.split(",").map((part) => part.trim()) : given;
      const values = Array.isArray(items) ? items.map(item.read) : [undefined];
      return values.includes(undefined) ? undefined : (values as Item[]);
    },
    show: (values) => values.join(", "),
  };
}

function quantity(placeholder: string, units: Units, min: number, max: number): Kind<number, number | string> {
  const show = (value: number): string => {
    const [unit = "", size = 1] =
      Object.entries(units).findLast(([, each]) => value >= each && value % each === 0) ?? [];
    return `${value / size}${unit}`;
  };
  const fromText = (given: string): number => {
    const [, digits, unit] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(given.trim()) ?? [];
    const size = Object.entries(units).find(([name]) => name.toLowerCase() === unit?.toLowerCase())?.[1];
    // Without a unit, 1.000 may have been meant as a thousand.
    return unit === "" && !given.includes(".") ? Number(digits) : Math.round(Number(digits) * (size ?? Number.NaN));
  };
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${show(min)} or more` : `from ${show(min)} to ${show(max)}`;
  const unitNames = Object.keys(units).join(", ");
  return {
    expected: unitNames ? `a ${placeholder} ${range} (in ${unitNames})` : `a whole number ${range}`,
    placeholder,
    read(given) {
      const value = typeof given === "string" ? fromText(given) : given;
      return typeof value === "number" && Number.isInteger(value) && value >= min && value <= max ? value : undefined;
    },
    show,
  };
}

export function count(max = Number.MAX_SAFE_INTEGER): Kind<number> {
  return quantity("number", {}, 1, max) as Kind<number>;
}

export function size(min: number, max = Number.MAX_SAFE_INTEGER): Kind<number, number | string> {
  return quantity("size", BYTE_UNITS, min, max);
}

/** Up to the longest delay that Node's timers can hold. */
export const DURATION = quantity("duration", TIME_UNITS, 1, 2 ** 31 - 1);

export const PORT = quantity("port", {}, 0, 0xffff) as Kind<number>;
