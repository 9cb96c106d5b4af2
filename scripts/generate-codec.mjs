// Turns leveret.proto into static protobufjs code, unless that is up to date.
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";

export const CODEC_FOLDER = "src/protocols/native/wire/generated";

const SOURCES = ["leveret.proto", "package-lock.json", "scripts/generate-codec.mjs"];
const UNUSED = ["create", "verify", "convert", "delimited", "typeurl", "service"];

const changedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedMs(`${CODEC_FOLDER}/leveret.d.ts`) < Math.max(...SOURCES.map(changedMs))) {
  mkdirSync(CODEC_FOLDER, { recursive: true });
  const pbjs = createRequire(import.meta.url).resolve("protobufjs-cli/bin/pbjs");
  const options = [
    ...["--target", "static-module", "--wrap", "esm", "--dts", "--null-semantics"],
    ...["--root", "leveret", "--dependency", "protobufjs/minimal.js", "--out", `${CODEC_FOLDER}/leveret.js`],
    ...UNUSED.map((part) => `--no-${part}`),
  ];
  execFileSync(process.execPath, [pbjs, ...options, "leveret.proto"], { stdio: "inherit" });
}
