import type { Edit } from "../access/edit.ts";
import type { Vhost } from "../access/entries.ts";
import { Pacer } from "../pacer.ts";
import type { Services } from "../services.ts";
import type { VirtualHost } from "../virtual-host.ts";
import { vhostOf } from "./import-directory.ts";
import { DefinitionsError, placeOf, Report, reasonOf } from "./report.ts";
import type { Definitions } from "./schema.ts";
import { TopologyPlan } from "./topology-plan.ts";

const SECTIONS = ["exchanges", "queues", "bindings"] as const;

type Section = (typeof SECTIONS)[number];
type Placed<Entry> = readonly [place: string, entry: Entry];
type Entries = { readonly [Name in Section]: Placed<Definitions[Name][number]>[] };

/** A file's exchanges, queues and bindings for one virtual host. It is plain data, so another node can be given it. */
export interface TopologyJob extends Entries {
  readonly settings: Vhost;
  readonly keepsConflicts: boolean;
}

export type Findings = Pick<Report, "problems" | "warnings">;

export interface TopologyTarget extends Pick<Services, "clock" | "limits" | "exchangeTypes"> {
  vhost(name: string): VirtualHost | undefined;
}

function reporting(report: Report, place: string, step: () => void): void {
  try {
    step();
  } catch (error) {
    report.refuse(place, reasonOf(error));
  }
}

/** Jobs are checked apart, so their problems are put back into the order of the file, after the directory's. */
export function assertNoProblems(findings: readonly Findings[]): void {
  const placed = findings
    .flatMap(({ problems }) => problems)
    .map((problem) => {
      const [, name, index] = /^(\w+)\[(\d+)/.exec(problem) ?? [];
      const section = SECTIONS.indexOf(name as Section);
      return { problem, section, index: section < 0 ? 0 : Number(index) };
    });
  placed.sort((a, b) => a.section - b.section || a.index - b.index);
  if (placed.length > 0) throw new DefinitionsError(placed.map(({ problem }) => problem));
}

export function topologyJobsOf(file: Definitions, edit: Edit, report: Report, keepsConflicts: boolean): TopologyJob[] {
  const jobs = new Map<string, TopologyJob>();
  for (const section of SECTIONS) {
    for (const [index, entry] of file[section].entries()) {
      const place = placeOf(section, index, "name" in entry ? entry.name : undefined);
      reporting(report, place, () => {
        const settings = edit.get("vhost", vhostOf(edit, entry)) as Vhost;
        const job = jobs.get(settings.name) ?? { settings, keepsConflicts, exchanges: [], queues: [], bindings: [] };
        jobs.set(settings.name, job);
        (job[section] as Placed<typeof entry>[]).push([place, entry]);
      });
    }
  }
  return [...jobs.values()];
}

export async function planTopology(
  target: TopologyTarget,
  job: TopologyJob,
  report: Report,
  pacer = new Pacer(target.clock),
): Promise<TopologyPlan> {
  const { limits, exchangeTypes } = target;
  const { settings, keepsConflicts } = job;
  const live = target.vhost(settings.name);
  const plan = new TopologyPlan({ limits, exchangeTypes, settings, live, report, keepsConflicts });
  const each = async <Entry>(
    entries: readonly Placed<Entry>[],
    add: (...placed: Placed<Entry>) => void,
  ): Promise<void> => {
    for (const [place, entry] of entries) {
      if (pacer.isDue) await pacer.pause();
      reporting(report, place, () => add(place, entry));
    }
  };
  await each(job.exchanges, (place, exchange) => plan.addExchange(place, exchange));
  await each(job.queues, (place, queue) => plan.addQueue(place, queue));
  await each(job.bindings, (place, binding) => plan.addBinding(place, binding));
  return plan;
}

/** Checks a job. Unless it is a trial, what passes is added, and synced when it resolves. */
export async function runTopologyJob(target: TopologyTarget, job: TopologyJob, isTrial: boolean): Promise<Findings> {
  const report = new Report();
  const plan = await planTopology(target, job, report);
  const vhost = isTrial ? undefined : target.vhost(job.settings.name);
  if (vhost) {
    plan.apply(vhost);
    await new Promise<void>((resolve) => vhost.services.store.whenSynced(resolve));
  }
  return { problems: report.problems, warnings: report.warnings };
}
