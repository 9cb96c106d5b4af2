import { expect, test } from "vitest";
import { managedBroker } from "./api.ts";

const CAP = { pattern: "^q", "apply-to": "queues", definition: { "max-length": 1 }, priority: 0 };

test("limits and operator policies are listed as parameters, to those who may see the virtual host's policies", async () => {
  const { api, user } = await managedBroker({ vhosts: ["shop"] });
  expect(await api.get("parameters")).toEqual([]);
  await api.put("vhost-limits/shop/max-queues", { value: 5 });
  await api.put("operator-policies/%2F/cap", CAP);
  await api.put("policies/%2F/ordinary", CAP);
  const cap = { vhost: "/", component: "operator_policy", name: "cap", value: CAP };
  const limits = { vhost: "shop", component: "vhost-limits", name: "limits", value: { "max-queues": 5 } };

  expect(await api.get("parameters")).toEqual([cap, limits]);
  expect(await api.get("parameters/vhost-limits")).toEqual([limits]);
  expect(await api.get("parameters/vhost-limits/%2F")).toEqual([]);
  expect(await api.get("parameters/operator_policy/%2F/cap")).toEqual(cap);
  expect(await api.status("GET", "parameters/operator_policy/%2F/other")).toBe(404);
  expect(await api.status("GET", "parameters/operator_policy/nowhere")).toBe(404);

  const maker = await user("maker", "policymaker", {});
  expect(await maker.get("parameters")).toEqual([cap]);
  expect(await maker.status("GET", "parameters/vhost-limits/shop/limits")).toBe(401);
});

test.for([
  ["vhost-limits/%2F/limits", { "max-queues": 5 }, { "max-ponies": 5 }, "vhost-limits"],
  ["operator_policy/%2F/cap", CAP, { ...CAP, definition: { "max-length": -1 } }, "operator-policies"],
])("the parameter %s is set and removed", async ([name, value, wrong, ownPath]) => {
  const { api } = await managedBroker();
  const path = `parameters/${name}`;
  const statuses = [];
  for (const body of [{ value }, { value }, { value: wrong }, {}]) statuses.push(await api.status("PUT", path, body));
  expect(statuses).toEqual([201, 204, 400, 400]);
  expect((await api.get(path)).value).toEqual(value);
  expect(await api.get(ownPath)).toHaveLength(1);
  expect(await api.status("PUT", path.replace("%2F", "nowhere"), { value })).toBe(404);

  expect([await api.status("DELETE", path), await api.status("DELETE", path)]).toEqual([204, 404]);
  expect(await api.get(ownPath)).toEqual([]);
});

test("the cluster's name is the one global parameter", async () => {
  const { api } = await managedBroker();
  const path = "global-parameters/cluster_name";
  await api.put(path, { name: "cluster_name", value: "production" });
  expect(await api.get("cluster-name")).toEqual({ name: "production" });
  expect(await api.get("global-parameters")).toEqual([{ name: "cluster_name", value: "production" }]);
  expect(await api.status("PUT", path, { value: 7 })).toBe(400);
  await api.delete(path);
  expect(await api.get(path)).toEqual({ name: "cluster_name", value: "leveret" });
});

test.for([
  ["parameters/shovel/%2F/mover", "shovel"],
  ["parameters/vhost-limits/%2F/other", "other"],
  ["global-parameters/mqtt_port_to_vhost_mapping", "mqtt_port_to_vhost_mapping"],
])("%s is refused by name, and is not there", async ([path, name]) => {
  const { api } = await managedBroker();
  expect(await api.call("PUT", path, { value: {} })).toMatchObject({
    status: 400,
    body: { reason: expect.stringContaining(`'${name}'`) },
  });
  expect([await api.status("GET", path), await api.status("DELETE", path)]).toEqual([404, 404]);
  expect(await api.get("parameters/shovel")).toEqual([]);
});
