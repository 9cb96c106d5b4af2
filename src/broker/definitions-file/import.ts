import type { Edit } from "../access/edit.ts";
import type { Cluster } from "../cluster.ts";
import { Pacer } from "../pacer.ts";
import type { Services } from "../services.ts";
import type { VirtualHost } from "../virtual-host.ts";
import { DirectoryImport } from "./import-directory.ts";
import { Report } from "./report.ts";
import { type Definitions, SECTIONS } from "./schema.ts";
import {
  assertNoProblems,
  type Findings,
  planTopology,
  type TopologyJob,
  type TopologyTarget,
  topologyJobsOf,
} from "./topology-jobs.ts";
import type { TopologyPlan } from "./topology-plan.ts";

const VHOST_SECTIONS = ["parameters", "policies", "exchanges", "queues", "bindings"] as const;
const BROKER_SECTIONS = ["users", "vhosts", "permissions", "topic_permissions", "global_parameters"] as const;

export interface ImportTarget extends TopologyTarget, Pick<Services, "directory" | "logger"> {
  readonly cluster?: Cluster | undefined;
}

export interface ImportOptions {
  /** Puts everything into this virtual host, whichever the file names. */
  readonly vhost?: string | undefined;
  /** A queue or exchange that exists with other settings is a warning, not a reason to refuse the file. */
  readonly keepsConflicts?: boolean;
}

export interface ImportResult {
  /** What was left out or has no effect, each with its place in the file. They are logged too. */
  readonly warnings: readonly string[];
  /** Their stores have yet to sync what was added. */
  readonly vhosts: readonly VirtualHost[];
}

function narrowTo(vhost: string, file: Definitions, report: Report): Definitions {
  const narrowed: Record<string, unknown> = {};
  for (const section of VHOST_SECTIONS) narrowed[section] = file[section].map((entry) => ({ ...entry, vhost }));
  for (const section of BROKER_SECTIONS) {
    if (file[section].length > 0) report.warn(section, "left out, since the import is into one vhost");
    narrowed[section] = [];
  }
  return narrowed as Definitions;
}

/** A misspelt section would otherwise be lost in silence. The other fields only say where the file is from. */
function warnOfUnknownSections(file: Definitions, report: Report): void {
  for (const [name, value] of Object.entries(file)) {
    if (Object.hasOwn(SECTIONS, name) || !Array.isArray(value) || value.length === 0) continue;
    report.warn(name, `no such section, so it was left out; there are ${Object.keys(SECTIONS).join(", ")}`);
  }
}

/** Puts the directory's part of the file into an edit, and returns the rest. */
type Stage = (edit: Edit) => Promise<{ jobs: TopologyJob[]; report: Report }>;

async function importHere(target: ImportTarget, stage: Stage): Promise<ImportResult> {
  const { plans, report } = await target.directory.edit(async (edit) => {
    const { jobs, report } = await stage(edit);
    const plans = new Map<string, TopologyPlan>();
    const pacer = new Pacer(target.clock);
    for (const job of jobs) plans.set(job.settings.name, await planTopology(target, job, report, pacer));
    assertNoProblems([report]);
    return { plans, report };
  });
  // Without a pause, so that it is one batch of the journal, and no new policy dead-letters to what is not there yet.
  const vhosts: VirtualHost[] = [];
  for (const [name, plan] of plans) {
    const vhost = target.vhost(name);
    if (vhost) {
      plan.apply(vhost);
      vhosts.push(vhost);
    } else report.warn(`vhost '${name}'`, "it is not served here, so its exchanges, queues and bindings were left out");
  }
  return { warnings: report.warnings, vhosts };
}

/** Other nodes are asked outside any edit, because to answer they may have to wait for an edit of their own. */
async function importAcross(cluster: Cluster, target: ImportTarget, stage: Stage): Promise<ImportResult> {
  const { directory } = target;
  const isNew = ({ settings }: TopologyJob): boolean => directory.records.get("vhost", settings.name) === undefined;
  const run = (jobs: readonly TopologyJob[], isTrial: boolean): Promise<Findings[]> =>
    Promise.all(jobs.map((job) => cluster.runTopologyJob(job, isTrial)));

  const trial = await directory.rehearse(stage);
  const existing = trial.jobs.filter((job) => !isNew(job));
  for (const job of trial.jobs.filter(isNew)) await planTopology(target, job, trial.report);
  assertNoProblems([trial.report, ...(await run(existing, true))]);

  // Before the directory, so that no new policy dead-letters to what is not there yet.
  const early = await run(existing, false);
  const { jobs, report } = await directory.edit(async (edit) => {
    const staged = await stage(edit);
    assertNoProblems([staged.report]);
    return staged;
  });
  const done = new Set(existing.map(({ settings }) => settings.id));
  const remaining = jobs.filter(({ settings }) => !done.has(settings.id));
  const leftOut = (problem: string): string => `${problem}; a change made during the import left it out`;
  const findings = [report, ...early, ...(await run(remaining, false))];
  return {
    warnings: findings.flatMap(({ warnings, problems }) => [...warnings, ...problems.map(leftOut)]),
    vhosts: [],
  };
}

/**
 * Adds what a file defines, replacing users, permissions and policies of the same names. All of it is checked before
 * any of it is applied, so a `DefinitionsError` means that nothing has changed.
 */
export async function importDefinitions(
  target: ImportTarget,
  definitions: Definitions,
  { vhost: onlyVhost, keepsConflicts = false }: ImportOptions = {},
): Promise<ImportResult> {
  const stage: Stage = async (edit) => {
    const report = new Report();
    warnOfUnknownSections(definitions, report);
    const file = onlyVhost === undefined ? definitions : narrowTo(onlyVhost, definitions, report);
    await new DirectoryImport(file, edit, report, new Pacer(target.clock)).run();
    return { jobs: topologyJobsOf(file, edit, report, keepsConflicts), report };
  };
  const { cluster, directory, logger } = target;
  const result = await (cluster ? importAcross(cluster, target, stage) : importHere(target, stage));
  for (const { name } of directory.records.list("vhost")) await target.vhost(name)?.policiesApplied;
  for (const warning of result.warnings) logger.warn({ detail: warning }, "part of the definitions has no effect");
  return result;
}
