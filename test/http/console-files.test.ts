import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";

async function serving() {
  const broker = await startBroker({ inMemory: true, httpPort: 0 });
  onTestFinished(() => broker.close());
  return (path: string) => fetch(`http://127.0.0.1:${broker.httpPort}/${path}`);
}

test("the console's page, and all that it refers to, is served without a login and under a strict policy", async () => {
  const get = await serving();
  const page = await get("");
  const policy = page.headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'");
  expect(policy).toContain("require-trusted-types-for 'script'");
  expect(policy).not.toMatch(/unsafe|\*|data:/);

  const files = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => get(path));
  const types = (await Promise.all(files)).map(({ headers }) => headers.get("content-type").split(";")[0]);
  expect(types).toEqual(["image/svg+xml", "text/css", "text/javascript"]);
});

test.for(["missing.js", "..%2Fcli.js", "%2Fetc%2Fpasswd", "main.js%00"])("console/%s is not found", async (name) => {
  const get = await serving();
  expect((await get(`console/${name}`)).status).toBe(404);
});
