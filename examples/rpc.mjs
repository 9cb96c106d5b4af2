// A request and its reply. The two sides would usually be separate programs.
// Start a broker with `npx leveret serve`, then: node examples/rpc.mjs [URL]
import { connect } from "leveret/client";

const PRICES = { apple: 40, pear: 55 };

const server = await connect(process.argv[2]);
const serving = await server.createChannel();
await serving.queueDeclare("prices");
const worker = await serving.work("prices", (request) =>
  serving.reply(request, JSON.stringify({ cents: PRICES[request.text()] })),
);

const client = await connect(process.argv[2]);
const asking = await client.createChannel();
for (const item of ["apple", "pear"]) {
  const reply = await asking.request("", "prices", item, { timeoutMs: 10_000 });
  console.log(`${item}: ${reply.json().cents} cents`);
}

await worker.stop();
await Promise.all([client.close(), server.close()]);
