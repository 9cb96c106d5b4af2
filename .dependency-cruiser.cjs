const only = (layer, ...allowed) => ({
  name: `${layer}-imports`.replaceAll("/", "-"),
  severity: "error",
  from: { path: `^src/${layer}/` },
  to: { path: "^src/", pathNot: `^src/(${[layer, ...allowed].join("|")})(/|\\.ts$)` },
});

module.exports = {
  forbidden: [
    only("message"),
    only("broker", "message"),
    only("storage", "broker", "message"),
    only("protocols", "broker", "message"),
    only("client", "protocols/native/wire", "protocols/transport/heartbeat"),
    only("protocols/native/wire"),
    only("cluster", "protocols/transport", "storage", "broker", "message"),
    only("server", "cluster", "protocols", "storage", "broker", "message"),
    { name: "console-uses-only-the-http-api", severity: "error", from: { path: "^ui/" }, to: { path: "^src/" } },
    {
      name: "model-does-no-io",
      severity: "error",
      from: { path: "^src/(broker|message)/" },
      to: { dependencyTypes: ["core"], pathNot: "^(node:)?(crypto|buffer)$" },
    },
    {
      name: "no-run-time-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
    {
      name: "no-development-dependencies",
      severity: "error",
      from: { path: "^src/" },
      to: { dependencyTypes: ["npm-dev"], dependencyTypesNot: ["type-only"] },
    },
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
