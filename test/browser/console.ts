import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { type BrokerOptions, startBroker } from "../../src/index.ts";
import { sharedChromium } from "./chromium.ts";

const WAIT_MS = 20_000;

export const seen = (locator: Locator) => locator.first().waitFor();
export const gone = (locator: Locator) => locator.waitFor({ state: "detached" });
export const eventually = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: WAIT_MS });

export const pathOf = (...segments: string[]) => segments.map(encodeURIComponent).join("/");

export async function logIn(page: Page, name = "guest", password = "guest") {
  await page.getByLabel("User name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
}

/** Presses the button that opens a dialog, and fills in the fields that have these labels. */
export async function openDialog(within: Page | Locator, button: string, fields: Record<string, string> = {}) {
  await within.getByRole("button", { name: button, exact: true }).click();
  const dialog = within.getByRole("dialog");
  for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(text);
  return dialog;
}

export const submit = (dialog: Locator) => dialog.locator("[type=submit]").click();

export async function confirm(dialog: Locator) {
  await submit(dialog);
  await gone(dialog);
}

export async function act(within: Page | Locator, button: string, fields: Record<string, string> = {}) {
  await confirm(await openDialog(within, button, fields));
}

/** Any script error, breach of the content security policy or request to another site fails the test. */
function watch(page: Page, origin: string) {
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()));
  page.on("console", (message) => {
    // The API's refusals are logged too, and tests provoke those.
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  onTestFinished(() => expect(faults).toEqual([]));
}

/** Call it at the top level. It returns a function that gives a test a broker of its own, and a page. */
export function consoleLauncher() {
  const chromium = sharedChromium();
  return async (options: BrokerOptions = {}, browser: BrowserContextOptions = {}) => {
    const broker = await startBroker({ inMemory: true, httpPort: 0, ...options });
    onTestFinished(() => broker.close());
    const origin = `http://127.0.0.1:${broker.httpPort}`;
    const page = await chromium.newPage(browser);
    page.setDefaultTimeout(WAIT_MS);
    watch(page, origin);

    const visit = (address = "") => page.goto(`${origin}/#/${address}`);
    return {
      broker,
      page,
      origin,
      visit,
      async enter(address = "") {
        await visit(address);
        await logIn(page);
        await seen(page.getByRole("navigation", { name: "Sections" }));
      },
      /** Goes round the console, to set a scene or to see what really happened. */
      async api(method: string, path: string, body?: object) {
        const response = await fetch(`${origin}/api/${path}`, {
          method,
          headers: { authorization: `Basic ${btoa("guest:guest")}`, "content-type": "application/json" },
          body: JSON.stringify(body),
        });
        const text = await response.text();
        if (!response.ok) throw new Error(`${response.status} ${text}`);
        return text && JSON.parse(text);
      },
    };
  };
}
