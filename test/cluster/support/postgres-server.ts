import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN_FOLDER = "/usr/lib/postgresql";

/** Debian keeps the server's programs off the path. */
function program(name: string): string {
  const versions = existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(DEBIAN_FOLDER, version, "bin", name)).find(existsSync) ?? name;
}

/** PostgreSQL refuses to run as root. */
function account(): { uid?: number; gid?: number } {
  const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : {};
}

const givenPorts = new Set<number>();

/** From below the range that outgoing connections draw on, so that none of them takes it before it is used. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  if (givenPorts.has(port)) return freePort();
  givenPorts.add(port);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch {
    return freePort();
  }
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function sql(url: string, text: string, values: unknown[] = []) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** A real PostgreSQL server on loopback, in a folder of its own. */
export class PostgresServer {
  port = 0;
  readonly #folder = mkdtempSync(join(tmpdir(), "leveret-postgres-"));
  readonly #options = { ...account(), cwd: this.#folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  #child: ChildProcess | undefined;

  private constructor() {
    this.#own(this.#folder);
  }

  static async create(...settings: string[]): Promise<PostgresServer> {
    const server = new PostgresServer();
    await server.#run("initdb", "--username=leveret", "--auth=trust", "--encoding=UTF8", "--no-sync");
    await server.#start(settings);
    return server;
  }

  get url(): string {
    return `postgres://leveret@127.0.0.1:${this.port}/postgres`;
  }

  /** Resolves to a new standby, once every commit here waits for it. It reaches this server by `url`. */
  async addStandby(url = this.url): Promise<PostgresServer> {
    const standby = new PostgresServer();
    await standby.#run("pg_basebackup", "-d", url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync");
    await this.requireStandby();
    await standby.#start([]);
    await this.#until("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'");
    return standby;
  }

  /** From now on commits wait for a standby, whether or not there is one. */
  async requireStandby(): Promise<void> {
    await this.#set("synchronous_standby_names", "*");
    // The setting takes effect for commits a moment after it shows.
    while (!(await this.#commitWaits()));
  }

  requireNoStandby(): Promise<void> {
    return this.#set("synchronous_standby_names", "");
  }

  /** From now on it offers TLS, and this role gets in only with that and a password. */
  async requireTlsOf(role: string, { cert, key }: { cert: string; key: string }): Promise<void> {
    const rules = `hostssl all ${role} 127.0.0.1/32 scram-sha-256\nhost all leveret 127.0.0.1/32 trust\n`;
    for (const [name, text] of Object.entries({ "server.crt": cert, "server.key": key, "pg_hba.conf": rules })) {
      const path = join(this.#folder, "data", name);
      writeFileSync(path, text, { mode: 0o600 });
      this.#own(path);
    }
    await this.#set("ssl", "on");
  }

  async promote(): Promise<void> {
    await sql(this.url, "SELECT pg_promote()");
  }

  /** Stops it as a crash would, and removes its files. */
  async destroy(): Promise<void> {
    if (this.#child?.kill("SIGQUIT")) await once(this.#child, "exit");
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #own(path: string): void {
    const { uid, gid } = this.#options;
    if (uid !== undefined && gid !== undefined) chownSync(path, uid, gid);
  }

  async #set(name: string, value: string): Promise<void> {
    await sql(this.url, `ALTER SYSTEM SET ${name} = '${value}'`);
    await sql(this.url, "SELECT pg_reload_conf()");
    await this.#until(`SELECT WHERE current_setting('${name}') = '${value}'`);
  }

  async #commitWaits(): Promise<boolean> {
    const probe = "SET synchronous_commit = on; SELECT pg_logical_emit_message(true, 'probe', '')";
    const cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query = $1";
    let [isDone, hasWaited] = [false, false];
    const done = sql(this.url, probe).finally(() => (isDone = true));
    while (!isDone && !hasWaited) hasWaited = (await sql(this.url, cancel, [probe])).length > 0;
    await done;
    return hasWaited;
  }

  async #run(name: string, ...args: string[]): Promise<void> {
    await promisify(execFile)(program(name), ["-D", join(this.#folder, "data"), ...args], this.#options);
  }

  async #start(settings: string[]): Promise<void> {
    this.port = await freePort();
    const all = [`port=${this.port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", ...settings];
    const args = ["-D", join(this.#folder, "data"), ...all.flatMap((setting) => ["-c", setting])];
    const child = spawn(program("postgres"), args, { ...this.#options, stdio: ["ignore", "ignore", "pipe"] });
    this.#child = child;
    const quit = () => child.kill("SIGQUIT");
    process.on("exit", quit);
    child.on("exit", () => process.off("exit", quit));
    let log = "";
    await new Promise<void>((resolve, reject) => {
      child.on("error", reject).on("exit", () => reject(new Error(`PostgreSQL ended:\n${log}`)));
      child.stderr.on("data", (text) => {
        log = log.slice(-4096) + text;
        if (/ready to accept (read.only )?connections/.test(log)) resolve();
      });
    });
  }

  async #until(query: string): Promise<void> {
    while ((await sql(this.url, query)).length === 0) await new Promise((resolve) => setTimeout(resolve, 50));
  }
}
