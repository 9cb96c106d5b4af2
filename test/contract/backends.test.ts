import { describe } from "vitest";
import { SILENT_LOGGER } from "../../src/broker/logger.ts";
import { DEFAULT_BUDGETS } from "../../src/storage/budgets.ts";
import { openDataFolder } from "../../src/storage/local/data-folder.ts";
import { memoryBackend } from "../../src/storage/memory/memory-backend.ts";
import { tempFolder } from "../support/child-broker.ts";
import { describeBackend, describeLastingBackend } from "./backend-contract.ts";

// The same suite runs on PostgreSQL in test/cluster/backend.test.ts.

describe("the memory backend", () => {
  describeBackend(async () => async () => memoryBackend());
});

describe("the local backend", () => {
  const newPlace = async () => {
    const folder = tempFolder();
    return () => openDataFolder(folder, SILENT_LOGGER, DEFAULT_BUDGETS);
  };
  describeBackend(newPlace);
  describeLastingBackend(newPlace);
});
