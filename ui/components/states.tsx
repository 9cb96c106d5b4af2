import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../api/api.ts";
import type { Reading } from "../api/use-read.ts";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

function Failure({ error }: { error: ApiError }): VNode {
  switch (error.status) {
    case 0:
      return <Empty title="The broker does not answer">Check that it is running. This page keeps trying.</Empty>;
    case 401:
    case 403:
      return <Empty title="You may not see this">{error.message}. An administrator can change your permissions.</Empty>;
    case 404:
      return (
        <Empty title="It is not there">
          It was deleted or closed, or the address is wrong. Choose a section from the menu.
        </Empty>
      );
    default:
      return <Empty title="The broker refused the request">{error.message}</Empty>;
  }
}

interface LoadedProps<Answer> {
  readonly reading: Reading<Answer>;
  children(data: Answer): ComponentChildren;
}

/** Shows an answer from the API, or why there is none yet. */
export function Loaded<Answer>({ reading: { data, error }, children }: LoadedProps<Answer>): VNode {
  if (data !== undefined) return <>{children(data)}</>;
  return error ? <Failure error={error} /> : <p class="empty loading">Loading…</p>;
}
