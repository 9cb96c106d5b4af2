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

/** With its columns aligned, as Biome formats a table. */
function markdownTable([headings, ...rows]: string[][]) {
  const widths = headings.map((heading, at) => Math.max(heading.length, ...rows.map((cells) => cells[at].length)));
  const line = (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |\n`;
  return [headings, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("");
}

// `npx vitest run test/config/docs.test.ts --update` writes the table anew.
test("the table of settings in the docs is the schema's", async () => {
  const page = readFileSync(new URL(PAGE, import.meta.url), "utf8");
  const table = markdownTable([["Key, variable and flag", "Option", "Default", "Meaning"], ...NAMED_SETTINGS.map(row)]);
  expect(page).toMatch(TABLE);
  await expect(page.replace(TABLE, () => table)).toMatchFileSnapshot(PAGE);
});
