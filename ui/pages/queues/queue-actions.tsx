import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { queuePath } from "../../api/paths.ts";
import type { Queue } from "../../api/shapes.ts";
import { useApi } from "../../api/use-read.ts";
import { Action } from "../../components/form.tsx";
import { Remove } from "../../components/remove.tsx";
import { plural } from "../../format.ts";

export function PauseOrResume({ queue }: { queue: Queue }): VNode {
  const api = useApi();
  // Held while the dialog is open, or someone else's change would turn its button into the opposite.
  const [resumes, setResumes] = useState(false);
  const [action, step, done] = resumes ? ["Resume", "resume", "Resumed"] : ["Pause", "pause", "Paused"];
  const change = (): Promise<string> => api.change("PUT", queuePath(queue, step)).then(() => `${done} ${queue.name}.`);
  return (
    <Action
      label={queue.paused ? "Resume" : "Pause"}
      action={action}
      title={`${action} ${queue.name}?`}
      onOpen={() => setResumes(queue.paused ?? false)}
      onSubmit={change}
    >
      <p>
        {resumes
          ? `Delivery starts again, with ${plural(queue.messages_ready ?? 0, "message")} waiting.`
          : "Nothing is delivered until you resume it. Consumers stay connected, and new messages are kept."}
      </p>
    </Action>
  );
}

export function Purge({ queue }: { queue: Queue }): VNode {
  const waiting = (queue.messages ?? 0) - (queue.messages_unacknowledged ?? 0);
  return (
    <Remove verb="Purge" path={queuePath(queue, "contents")} subject={queue.name}>
      <strong>{plural(waiting, "message")} will be lost for good</strong>, with any that arrive before you confirm. They
      are not dead-lettered. Messages that consumers hold unacked are kept.
    </Remove>
  );
}

export function DeleteQueue({ queue }: { queue: Queue }): VNode {
  return (
    <Remove path={queuePath(queue)} subject={`the queue ${queue.name}`} thenGoTo="queues">
      <strong>{plural(queue.messages ?? 0, "message")} will be lost for good</strong>, with the queue and its bindings.
      {queue.consumers > 0 && ` ${plural(queue.consumers, "consumer")} will be cancelled.`}
    </Remove>
  );
}
