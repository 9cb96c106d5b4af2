#!/usr/bin/env node
import { Command } from "commander";
import { VERSION } from "../server/version.ts";
import { serveCommand } from "./serve.ts";

const program = new Command("leveret")
  .description("A fast, durable AMQP 0-9-1 message broker.")
  .version(VERSION)
  .addCommand(serveCommand());

try {
  await program.parseAsync();
} catch (error) {
  console.error(`leveret: ${(error as Error).message}`);
  process.exitCode = 1;
}
