import assert = require("node:assert/strict");
import leveret = require("leveret");
import client = require("leveret/client");

async function main(): Promise<void> {
  const broker: leveret.RunningBroker = await leveret.startBroker({ inMemory: true, httpPort: 0 });
  assert.ok((await fetch(`http://127.0.0.1:${broker.httpPort}/health`)).ok);
  const connection: client.Connection = await client.connect(broker.url);
  assert.equal((await (await connection.createChannel()).queueDeclare("orders")).name, "orders");
  await connection.close();
  await broker.close();
}

void main();
