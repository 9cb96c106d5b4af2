// Jobs are shared among workers, and one that fails is tried again later.
// Start a broker with `npx leveret serve`, then: node examples/work-queue.mjs [URL]
import { connect } from "leveret/client";

const connection = await connect(process.argv[2]);
const channel = await connection.createChannel();
await channel.queueDeclare("thumbnails");

const images = ["cat.png", "dog.png", "hare.png"];
// Once this resolves, the jobs are on disk.
await Promise.all(images.map((image) => channel.basicPublish("", "thumbnails", JSON.stringify({ image }))));

const pending = new Set(images);
let onAllDone;
const allDone = new Promise((resolve) => {
  onAllDone = resolve;
});

async function resize(message) {
  const { image } = message.json();
  if (image === "dog.png" && message.attempt === 1) throw new Error("the image store is busy");
  console.log(`resized ${image} at attempt ${message.attempt}`);
  pending.delete(image);
  if (pending.size === 0) onAllDone();
}

const worker = await channel.work("thumbnails", resize, {
  concurrency: 2,
  onError: (error) => console.log(`will retry: ${error.cause.message}`),
});

await allDone;
await worker.stop();
await connection.close();
