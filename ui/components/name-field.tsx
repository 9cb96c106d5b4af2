import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { pathOf, type Resource, withQuery } from "../api/paths.ts";
import type { Page } from "../api/shapes.ts";
import { useRead } from "../api/use-read.ts";
import { TextField, type TextFieldProps } from "./fields.tsx";

const SUGGESTIONS_MAX = 20;

interface NameFieldProps extends TextFieldProps {
  readonly among: "queues" | "exchanges";
  readonly vhost: string;
}

/** Suggests the names that contain what has been typed. */
export function NameField({ among, vhost, ...field }: NameFieldProps): VNode {
  const listId = useId();
  const [typed, setTyped] = useState("");
  const query = { name: typed, page: 1, page_size: SUGGESTIONS_MAX, columns: "name" };
  const { data } = useRead<Page<Resource>>(withQuery(pathOf(among, vhost), query), { everyMs: Infinity });
  return (
    <>
      <TextField {...field} list={listId} onInput={(event) => setTyped(event.currentTarget.value)} />
      <datalist id={listId}>{data?.items.map(({ name }) => name && <option key={name} value={name} />)}</datalist>
    </>
  );
}
