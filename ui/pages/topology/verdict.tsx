import type { VNode } from "preact";
import type { Binding, ExplainStep, Explanation } from "../../api/shapes.ts";
import { Icon } from "../../components/icon.tsx";
import { ExchangeLink, InlineFields, Key } from "../../components/values.tsx";
import { formatCount, plural } from "../../format.ts";
import { Destination } from "../exchanges/bindings.tsx";

const MATCHES_SHOWN = 8;

function BindingInWords({ binding, vhost }: { binding: Binding; vhost: string }): VNode {
  const hasArguments = Object.keys(binding.arguments).length > 0;
  if (!hasArguments && binding.routing_key === "") return <Destination {...binding} vhost={vhost} />;
  return (
    <>
      <Destination {...binding} vhost={vhost} /> by{" "}
      {hasArguments ? <InlineFields fields={binding.arguments} /> : <Key value={binding.routing_key} />}
    </>
  );
}

function Step({ step, vhost }: { step: ExplainStep; vhost: string }): VNode {
  const { matched, alternate } = step;
  const exchange = <ExchangeLink vhost={vhost} name={step.exchange} />;
  return (
    <>
      {matched.slice(0, MATCHES_SHOWN).map((binding, at) => (
        <li key={at}>
          {exchange} sends it to <BindingInWords binding={binding} vhost={vhost} />.
        </li>
      ))}
      {matched.length > MATCHES_SHOWN && <li>And by {formatCount(matched.length - MATCHES_SHOWN)} more bindings.</li>}
      {matched.length === 0 && (
        <li>
          No binding of {exchange} matches
          {alternate && (
            <>
              , so it goes to the alternate exchange <ExchangeLink vhost={vhost} name={alternate} />
            </>
          )}
          .
        </li>
      )}
      {step.notes.map((note) => (
        <li key={note}>
          {exchange}: {note}
        </li>
      ))}
    </>
  );
}

export function Verdict({ explanation: { queues, steps }, vhost }: { explanation: Explanation; vhost: string }): VNode {
  const isRouted = queues.length > 0;
  const misses = steps.flatMap(({ near_misses }) => near_misses);
  return (
    <section class={`verdict ${isRouted ? "good" : "danger"}`} aria-label="Where it would go" aria-live="polite">
      <strong>
        <Icon name={isRouted ? "check" : "warning"} />
        {isRouted ? `It reaches ${plural(queues.length, "queue")}` : "It reaches no queue"}
      </strong>
      <ul>
        {steps.map((step) => (
          <Step key={step.exchange} step={step} vhost={vhost} />
        ))}
      </ul>
      {misses.length > 0 && (
        <details open={!isRouted}>
          <summary>{plural(misses.length, "binding")} that it comes close to</summary>
          <ul>
            {misses.map((binding, at) => (
              <li key={at} class="near-miss">
                It misses <BindingInWords binding={binding} vhost={vhost} />: {binding.reason}.
              </li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}
