import type { Edit } from "../access/edit.ts";
import type { Vhost } from "../access/entries.ts";
import { Pacer } from "../pacer.ts";
import type { Services } from "../services.ts";
import type { VirtualHost } from "../virtual-host.ts";
import { DirectoryImport, vhostOf } from "./import-directory.ts";
import { placeOf, Report, reasonOf } from "./report.ts";
import { type Definitions, SECTIONS } from "./schema.ts";
import { TopologyPlan } from "./topology-plan.ts";

const VHOST_SECTIONS = ["parameters", "policies", "exchanges", "queues", "bindings"] as const;
const BROKER_SECTIONS = ["users", "vhosts", "permissions", "topic_permissions", "global_parameters"] as const;

export interface ImportTarget extends Pick<Services, "clock" | "directory" | "limits" | "exchangeTypes" | "logger"> {
  vhost(name: string): VirtualHost | undefined;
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

async function planTopology(
  file: Definitions,
  edit: Edit,
  report: Report,
  pacer: Pacer,
  newPlan: (vhost: Vhost) => TopologyPlan,
): Promise<Map<string, TopologyPlan>> {
  const plans = new Map<string, TopologyPlan>();
  const each = async <Entry extends { vhost?: string | undefined; name?: string }>(
    section: string,
    entries: readonly Entry[],
    add: (plan: TopologyPlan, place: string, entry: Entry) => void,
  ): Promise<void> => {
    for (const [index, entry] of entries.entries()) {
      if (pacer.isDue) await pacer.pause();
      const place = placeOf(section, index, entry.name);
      try {
        const vhost = vhostOf(edit, entry);
        const plan = plans.get(vhost) ?? newPlan(edit.get("vhost", vhost) as Vhost);
        plans.set(vhost, plan);
        add(plan, place, entry);
      } catch (error) {
        report.refuse(place, reasonOf(error));
      }
    }
  };
  await each("exchanges", file.exchanges, (plan, place, exchange) => plan.addExchange(place, exchange));
  await each("queues", file.queues, (plan, place, queue) => plan.addQueue(place, queue));
  await each("bindings", file.bindings, (plan, place, binding) => plan.addBinding(place, binding));
  return plans;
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
  const { directory, limits, exchangeTypes, logger } = target;
  const { plans, report } = await directory.edit(async (edit) => {
    const report = new Report();
    warnOfUnknownSections(definitions, report);
    const file = onlyVhost === undefined ? definitions : narrowTo(onlyVhost, definitions, report);
    const pacer = new Pacer(target.clock);
    await new DirectoryImport(file, edit, report, pacer).run();
    const plans = await planTopology(file, edit, report, pacer, (settings) => {
      const live = target.vhost(settings.name);
      return new TopologyPlan({ limits, exchangeTypes, settings, live, report, keepsConflicts });
    });
    report.assertClean();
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
  for (const { name } of directory.records.list("vhost")) await target.vhost(name)?.policiesApplied;
  for (const warning of report.warnings) logger.warn({ detail: warning }, "part of the definitions has no effect");
  return { warnings: report.warnings, vhosts };
}
