import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, onTestFinished } from "vitest";

/** A foreign site's name that leads to this machine, as it would after DNS rebinding. */
export const REBOUND_HOST = "rebound.test";

const ARGUMENTS = ["--disable-gpu", "--disable-quic", `--host-resolver-rules=MAP ${REBOUND_HOST} 127.0.0.1`];
const COMMANDS = ["chromium", "chromium-browser", "google-chrome"];

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = COMMANDS.flatMap((command) => folders.map((folder) => join(folder, command)));
  const path = process.env.CHROMIUM_PATH || candidates.find((candidate) => existsSync(candidate));
  if (path === undefined) throw new Error("Chromium is not on PATH: install it, or set CHROMIUM_PATH");
  return path;
}

/** One Chromium for all the tests of a file. Call it at the top level. Each page is closed when its test ends. */
export function sharedChromium(): { newPage(options?: BrowserContextOptions): Promise<Page> } {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: ARGUMENTS });
  });
  afterAll(() => browser?.close());
  return {
    async newPage(options) {
      const page = await browser.newPage(options);
      onTestFinished(() => page.close());
      return page;
    },
  };
}
