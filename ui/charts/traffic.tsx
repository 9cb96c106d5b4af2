import type { VNode } from "preact";
import type { Details, Lengths, MessageStats } from "../api/shapes.ts";
import { Chart, type Line } from "./chart.tsx";
import { levelsOf, ratesOf } from "./series.ts";

export function rateLine(label: string, colour: Line["colour"], counter: Details | undefined): Line {
  return { label, colour, points: ratesOf(counter), now: counter?.rate };
}

export function levelLine(label: string, colour: Line["colour"], now: number | undefined, history?: Details): Line {
  return { label, colour, points: levelsOf(history), now };
}

/** The two charts that a queue and the whole broker have in common. */
export function TrafficCharts({ stats = {}, lengths = {} }: { stats?: MessageStats; lengths?: Lengths }): VNode {
  const rates = [
    rateLine("Published", "teal", stats.publish_details),
    rateLine("Delivered", "blue", stats.deliver_get_details),
    { ...rateLine("Acked", "violet", stats.ack_details), isDashed: true },
    rateLine("Redelivered", "amber", stats.redeliver_details),
  ];
  const backlog = [
    levelLine("Ready", "teal", lengths.messages_ready, lengths.messages_ready_details),
    levelLine("Unacked", "blue", lengths.messages_unacknowledged, lengths.messages_unacknowledged_details),
  ];
  return (
    <>
      <Chart title="Message rates" unit="rate" lines={rates} />
      <Chart title="Backlog" unit="count" lines={backlog} />
    </>
  );
}
