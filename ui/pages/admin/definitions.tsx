import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { collectionPath } from "../../api/paths.ts";
import { useApi } from "../../api/use-read.ts";
import { useVhostFilter } from "../../app/session.ts";
import { TextField } from "../../components/fields.tsx";
import { VhostFilter } from "../../components/filters.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Card, PageHeader } from "../../components/page.tsx";

export function DefinitionsPage(): VNode {
  const api = useApi();
  const vhost = useVhostFilter();
  const path = collectionPath("definitions", vhost);
  const scope = vhost === "" ? "the whole broker" : `the virtual host ${vhost}`;
  const [warnings, setWarnings] = useState<readonly string[]>([]);

  async function load(values: FormValues): Promise<string> {
    const file = values.file("file");
    const answer = await api.change<{ warnings?: string[] } | undefined>("POST", path, file);
    setWarnings(answer?.warnings ?? []);
    return `Imported ${file.name}.`;
  }
  return (
    <>
      <PageHeader
        title="Definitions"
        detail="Everything but the messages, in the JSON format that RabbitMQ reads and writes."
      >
        <VhostFilter />
      </PageHeader>
      <div class="columns">
        <Card title="Export">
          <div class="padded form">
            <p>
              Saves the queues, exchanges, bindings and policies of {scope}.
              {vhost === "" && " The file also holds users' password hashes, so keep it as you would a secret."}
            </p>
            <a class="button" href={`api/${path}`} download="definitions.json">
              Download
            </a>
          </div>
        </Card>
        <Card title="Import">
          <div class="padded form">
            <p>Adds what a file defines to {scope}. If any part of it is wrong, nothing changes.</p>
            <Action label="Import a file" action="Import" title={`Import into ${scope}`} onSubmit={load}>
              <p>
                Nothing is deleted, but{" "}
                <strong>users, passwords, permissions and policies of the same name are replaced.</strong>
              </p>
              <TextField label="Definitions file" name="file" type="file" required />
            </Action>
          </div>
        </Card>
      </div>
      {warnings.length > 0 && (
        <Card title="Not imported">
          <ul class="padded">
            {warnings.map((warning) => (
              <li key={warning}>{warning}</li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}
