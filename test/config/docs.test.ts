import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { defaultText, NAMED_SETTINGS } from "../../src/cli/serve/serve-settings.ts";
import { SETTINGS } from "../../src/server/settings/schema.ts";

const PAGE = "../../docs/configuration.md";
const TABLE = /^\| Key, variable.*\n(\|.*\n)*/m;

const code = (text: string) => `\`${text}\``;

function row({ setting, key, variable, flag, option }) {
  const { kind, about, extras } = setting;
  const names = [key, variable, flag].map(code).join("<br>");
  const byDefault = defaultText(setting);
  const words = kind.placeholder?.includes("|") ? ` It is ${kind.expected}.` : "";
  const also = extras.rabbitVariable ? ` Also ${code(extras.rabbitVariable)}.` : "";
  const shownDefault = extras.defaultNote ?? (byDefault ? code(byDefault) : "");
  return [names, option.split(".")[0] in SETTINGS ? code(option) : "", shownDefault, about + words + also];
}

const HEADINGS = ["Key, variable and flag", "Option", "Default", "Meaning"];
const HOW_TO_UPDATE = "to write the table anew, run: npx vitest run test/config/docs.test.ts --update";

test("the table of settings in the docs is the schema's", async () => {
  const page = readFileSync(new URL(PAGE, import.meta.url), "utf8");
  const rows = [HEADINGS, HEADINGS.map(() => "---"), ...NAMED_SETTINGS.map(row)];
  const table = rows.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
  expect(page).toMatch(TABLE);
  const current = page.replace(TABLE, () => table);
  await expect(current, HOW_TO_UPDATE).toMatchFileSnapshot(PAGE);
});
