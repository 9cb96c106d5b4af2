import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { describe, expect, test } from "vitest";
import { configure } from "../../src/cli/serve/configuration.ts";
import { addSettingFlags } from "../../src/cli/serve/from-flags.ts";
import { NAMED_SETTINGS } from "../../src/cli/serve/serve-settings.ts";
import { startBroker } from "../../src/index.ts";
import { tempFolder } from "../support/child-broker.ts";

function configFile(content: string | Buffer) {
  const file = join(tempFolder(), "leveret.toml");
  writeFileSync(file, content);
  return file;
}

async function settingsFrom({ flags = [], env = {}, toml = undefined }) {
  const command = new Command().exitOverride();
  const layer = addSettingFlags(command);
  command.parse(flags, { from: "user" });
  return configure(layer, env, toml === undefined ? undefined : configFile(toml));
}

test("the command's defaults are loopback, RabbitMQ's ports and a folder here", async () => {
  expect(await settingsFrom({})).toMatchObject({
    dataDir: "./leveret-data",
    inMemory: false,
    host: "127.0.0.1",
    port: 5672,
    httpPort: 15672,
    tls: { cert: undefined, port: 5671 },
  });
});

test.each(["key", "variable", "flag"])("no two settings share a %s", (name) => {
  expect(new Set(NAMED_SETTINGS.map((named) => named[name])).size).toBe(NAMED_SETTINGS.length);
});

test.each([
  { toml: '[limits]\nmessage_bytes = "2MiB"' },
  { toml: "limits.message_bytes = 2_097_152" },
  { env: { LEVERET_LIMITS_MESSAGE_BYTES: "2048 kib" } },
  { flags: ["--limits-message-bytes", "2097152"] },
])("a setting can be given as %j", async (sources) => {
  expect((await settingsFrom(sources)).limits.messageBytes).toBe(2 * 1024 * 1024);
});

test("flags win over variables, and variables over the file", async () => {
  const settings = await settingsFrom({
    toml: 'port = 1\nhttp_port = 1\nhost = "::1"',
    env: { LEVERET_PORT: "2", LEVERET_HTTP_PORT: "2" },
    flags: ["--port", "0"],
  });
  expect(settings).toMatchObject({ port: 0, httpPort: 2, host: "::1" });
});

test("a list is an array, a variable with commas, or a repeated flag", async () => {
  const vhostsFrom = async (sources) => (await settingsFrom(sources)).vhosts;
  expect(await vhostsFrom({ toml: 'vhosts = ["a", "b,c"]' })).toEqual(["a", "b,c"]);
  expect(await vhostsFrom({ env: { LEVERET_VHOSTS: "a, b" } })).toEqual(["a", "b"]);
  expect(await vhostsFrom({ flags: ["--vhost", "a", "--vhost", "b,c"] })).toEqual(["a", "b,c"]);
});

test("the last source to choose between disk and memory decides", async () => {
  const inMemory = await settingsFrom({ env: { LEVERET_DATA_DIR: "/data" }, flags: ["--in-memory"] });
  expect(inMemory).toMatchObject({ inMemory: true, dataDir: undefined });
  const onDisk = await settingsFrom({ env: { LEVERET_IN_MEMORY: "yes" }, flags: ["--data-dir", "/data"] });
  expect(onDisk).toMatchObject({ inMemory: false, dataDir: "/data" });
  await expect(settingsFrom({ flags: ["--in-memory", "--data-dir", "/data"] })).rejects.toThrow("cannot both");
});

describe("the environment", () => {
  test("RabbitMQ's variables count unless ours are set", async () => {
    const env = { RABBITMQ_DEFAULT_USER: "a", RABBITMQ_DEFAULT_PASS: "b", RABBITMQ_DEFAULT_VHOST: "c" };
    const settings = await settingsFrom({ env: { ...env, LEVERET_DEFAULT_USER: "ours" } });
    expect(settings).toMatchObject({ defaultUser: "ours", defaultPassword: "b", defaultVhost: "c" });
  });

  test("empty variables, the commands' own and Kubernetes's service links are passed over", async () => {
    const env = {
      LEVERET_HOST: "",
      LEVERET_URL: "http://mq",
      LEVERET_USER: "ops",
      LEVERET_PASSWORD: "secret",
      LEVERET_PORT: "tcp://10.0.0.1:5672",
      LEVERET_PORT_5672_TCP: "tcp://10.0.0.1:5672",
      LEVERET_SERVICE_HOST: "10.0.0.1",
      LEVERET_SERVICE_PORT: "5672",
    };
    expect(await settingsFrom({ env })).toEqual(await settingsFrom({}));
  });

  test("a carriage return from a file of variables is not part of the value", async () => {
    expect((await settingsFrom({ env: { RABBITMQ_DEFAULT_PASS: "secret\r" } })).defaultPassword).toBe("secret");
  });
});

describe("the file", () => {
  const clean = '# Café\nvhosts = ["café", "订单"]\n\n[limits]\nhandshake_ms = "2s"\n';

  test.each([
    ["a byte-order mark", `\uFEFF${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["no last line break", clean.trimEnd()],
  ])("with %s gives the same settings", async (_, toml) => {
    expect(await settingsFrom({ toml })).toMatchObject({ vhosts: ["café", "订单"], limits: { handshakeMs: 2000 } });
  });

  test.each(["latin1", "utf16le"] as const)("in %s is refused, not misread", async (encoding) => {
    await expect(settingsFrom({ toml: Buffer.from('vhosts = ["café"]', encoding) })).rejects.toThrow(
      /save it as UTF-8/,
    );
  });

  test("has paths that are relative to itself", async () => {
    const file = configFile('data_dir = "data"');
    expect((await configure(new Map(), {}, file)).dataDir).toBe(join(dirname(file), "data"));
  });
});

describe("a mistake is named", () => {
  test.each([
    [{ toml: "http_prot = 1" }, /leveret\.toml: unknown key 'http_prot'; did you mean 'http_port'\?/],
    [{ toml: 'dataDir = "x"' }, "did you mean 'data_dir'?"],
    [{ toml: "message_bytes = 1" }, "did you mean 'limits.message_bytes'?"],
    [{ toml: '[tls]\ndata_dir = "x"' }, "unknown key 'tls.data_dir'; did you mean 'data_dir'?"],
    [{ toml: "[limit]\nqueues = 1" }, "unknown key 'limit'; did you mean 'limits"],
    [{ toml: "tls = true" }, "tls must be a group of keys: cert, key"],
    [{ toml: "\nport = " }, "line 2, column"],
    [{ toml: "port = 70000" }, "port must be a whole number from 0 to 65535, not 70000"],
    [{ toml: "port = 99999999999999999999" }, "line 1"],
    [{ env: { LEVERET_DATADIR: "x" } }, "unknown variable 'LEVERET_DATADIR'; did you mean 'LEVERET_DATA_DIR'?"],
    [{ env: { RABBITMQ_DEFAULT_USER: "ops", RABBITMQ_DEFAULT_PASS: "" } }, "the default user needs a password"],
    [{ env: { LEVERET_IN_MEMORY: "maybe" } }, 'LEVERET_IN_MEMORY must be true or false, not "maybe"'],
    [{ flags: ["--limits-message-bytes", "1GiB"] }, "--limits-message-bytes must be a size from 1B to 512MiB"],
    [{ flags: ["--limits-queues", "1.000"] }, "must be a whole number"],
    [{ flags: ["--allowed-origin", "https://mq.example.com/path"] }, "an origin such as"],
  ])("%j", async (sources, message) => {
    await expect(settingsFrom(sources)).rejects.toThrow(message);
  });

  test.each(['default_password = "hunter2', 'default_password = ["hunter2"]'])(
    "without the secret in %s",
    async (toml) => {
      const { message } = await settingsFrom({ toml }).catch((error) => error);
      expect(message).toContain("leveret.toml");
      expect(message).not.toContain("hunter2");
    },
  );

  test.each(["1/hunter2", "1?hunter2", "1#hunter2", "a@localhost:1/hunter2"])(
    "without the secret in a database URL whose password is %s, not percent-encoded",
    async (password) => {
      const postgres = `postgres://localhost:${password}@127.0.0.1:1/mq`;
      const { message } = await startBroker({ postgres, advertise: "127.0.0.1:1" }).catch((error) => error);
      expect(message).not.toContain("hunter2");
      expect(message).toContain("percent-encoded");
    },
  );

  test.each([
    [{}, "give either dataDir"],
    [{ inMemory: true, dataDir: "x" }, "give either dataDir"],
    [{ inmemory: true }, "unknown option 'inmemory'; did you mean 'inMemory'?"],
    [{ inMemory: true, loger: {} }, "did you mean 'logger'?"],
    [{ inMemory: true, limits: { queues: 0 } }, "limits.queues must be a whole number of 1 or more, not 0"],
    [{ inMemory: true, limits: { queues: 5n } }, "limits.queues must be a whole number"],
    [{ inMemory: true, vhosts: ["x".repeat(256)] }, "1 to 255 bytes"],
    [{ inMemory: true, tls: { key: "key.pem" } }, "needs both a certificate"],
    [{ inMemory: true, tls: { cert: "a", key: "b", requireClientCert: true } }, "tls.ca"],
    [{ dataDir: "x", clock: "manual" }, "needs inMemory"],
  ])("by startBroker(%o)", async (options, message) => {
    await expect(startBroker(options)).rejects.toThrow(message);
  });
});
