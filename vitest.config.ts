import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "examples/*.test.ts"],
    // These need more than Node, and have commands of their own.
    exclude: ["test/browser/**", "test/cluster/**"],
    // Brokers share no state, so test files can share a process.
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
