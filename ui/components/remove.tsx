import type { ComponentChildren, VNode } from "preact";
import { useApi } from "../api/use-read.ts";
import { goTo } from "../app/address.ts";
import { Action } from "./form.tsx";

interface RemoveProps {
  readonly path: string;
  /** What is removed, as in "the queue orders". */
  readonly subject: string;
  readonly verb?: keyof typeof DONE;
  /** The page to go to, when this one was about what is removed. */
  readonly thenGoTo?: string;
  readonly look?: "quiet";
  /** What will be lost. */
  readonly children: ComponentChildren;
}

const DONE = { Delete: "Deleted", Remove: "Removed", Purge: "Purged", Close: "Closed" };

export function Remove({ path, subject, verb = "Delete", thenGoTo, look, children }: RemoveProps): VNode {
  const api = useApi();
  async function remove(): Promise<string> {
    await api.change("DELETE", path);
    if (thenGoTo !== undefined) goTo(thenGoTo);
    return `${DONE[verb]} ${subject}.`;
  }
  return (
    <Action label={verb} look={look} title={`${verb} ${subject}?`} isDestructive onSubmit={remove}>
      <p>{children}</p>
    </Action>
  );
}
