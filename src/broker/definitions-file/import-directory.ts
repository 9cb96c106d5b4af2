import * as v from "valibot";
import { preconditionFailed } from "../../message/errors.ts";
import { CLUSTER_NAME_PARAMETER } from "../access/directory.ts";
import type { Edit } from "../access/edit.ts";
import type { PolicyKind } from "../access/entries.ts";
import {
  POLICY_FIELDS,
  passwordFrom,
  putPolicyFrom,
  VHOST_LIMITS_JSON,
  vhostSettingsFrom,
} from "../access/json-shapes.ts";
import { LIMITS_COMPONENT, OPERATOR_POLICY_COMPONENT } from "../access/parameters.ts";
import { inertKeysOf } from "../access/policy-keys.ts";
import type { Pacer } from "../pacer.ts";
import { problemOf } from "./read.ts";
import { placeOf, type Report, reasonOf } from "./report.ts";
import type { Definitions, SECTIONS } from "./schema.ts";

/** They describe the cluster that wrote the file, and RabbitMQ writes them into every one. */
const FOREIGN_GLOBALS = ["internal_cluster_id", "imported_definition_hash_value", "cluster_tags"];
const POLICY = v.object(POLICY_FIELDS);

type Section = keyof typeof SECTIONS;
type Entry<Name extends Section> = Definitions[Name][number];

/** The virtual host of an entry, which must exist once the file's own are made. */
export function vhostOf(edit: Edit, { vhost }: { readonly vhost?: string | undefined }): string {
  if (vhost === undefined) throw preconditionFailed("it names no vhost: add one, or import the file into one vhost");
  edit.assertExists("vhost", vhost);
  return vhost;
}

function parseValue<Schema extends v.GenericSchema>(schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw preconditionFailed(`${v.getDotPath(issue) ?? "value"}: ${problemOf(issue)}`);
}

/** Puts a file's users, virtual hosts, permissions, policies and parameters into an edit of the directory. */
export class DirectoryImport {
  readonly #file: Definitions;
  readonly #edit: Edit;
  readonly #report: Report;
  readonly #pacer: Pacer;
  #place = "";

  constructor(file: Definitions, edit: Edit, report: Report, pacer: Pacer) {
    this.#file = file;
    this.#edit = edit;
    this.#report = report;
    this.#pacer = pacer;
  }

  async run(): Promise<void> {
    const edit = this.#edit;
    await this.#each("users", (user) => this.#putUser(user));
    await this.#each("vhosts", ({ name, limits, ...json }) =>
      edit.putVhost(name, { ...vhostSettingsFrom(json), ...(limits && { limits }) }),
    );
    await this.#each("permissions", (permission) => edit.putPermission(permission));
    await this.#each("topic_permissions", (rule) => edit.putTopicRule(rule.vhost, rule.user, rule));
    await this.#each("global_parameters", (parameter) => this.#putGlobalParameter(parameter));
    await this.#each("parameters", (parameter) => this.#putParameter(parameter));
    await this.#each("policies", (policy) => this.#putPolicy("policy", policy));
  }

  async #each<Name extends Section>(section: Name, put: (entry: Entry<Name>) => unknown): Promise<void> {
    for (const [index, entry] of this.#file[section].entries()) {
      if (this.#pacer.isDue) await this.#pacer.pause();
      this.#place = placeOf(section, index, "name" in entry ? entry.name : undefined);
      try {
        await put(entry);
      } catch (error) {
        this.#report.refuse(this.#place, reasonOf(error));
      }
    }
  }

  async #putUser({ name, tags, limits, ...json }: Entry<"users">): Promise<void> {
    // RabbitMQ stores, and so exports, hashes that no password can match.
    const password = await passwordFrom(json).catch((error) => {
      if (json.password) throw error;
      this.#report.warn(this.#place, `${reasonOf(error)}, so the user has no password`);
      return undefined;
    });
    this.#edit.putUser(name, { password, tags, ...(limits && { limits }) });
  }

  #putGlobalParameter({ name, value }: Entry<"global_parameters">): void {
    if (FOREIGN_GLOBALS.includes(name)) return;
    if (name === CLUSTER_NAME_PARAMETER)
      this.#edit.put("globalParameter", { name, value: parseValue(v.string(), value) });
    else this.#report.warn(this.#place, "this global parameter is not supported, and was left out");
  }

  async #putParameter({ component, value, ...place }: Entry<"parameters">): Promise<void> {
    if (component === OPERATOR_POLICY_COMPONENT) {
      await this.#putPolicy("operatorPolicy", { ...place, ...parseValue(POLICY, value) });
    } else if (component === LIMITS_COMPONENT) {
      this.#edit.putVhost(vhostOf(this.#edit, place), { limits: parseValue(VHOST_LIMITS_JSON, value) });
    } else this.#report.warn(this.#place, `${component} is not supported, and was left out`);
  }

  async #putPolicy(kind: PolicyKind, policy: Entry<"policies">): Promise<void> {
    await putPolicyFrom(this.#edit, kind, { vhost: vhostOf(this.#edit, policy), name: policy.name }, policy);
    const inert = inertKeysOf(policy.definition);
    if (inert.length > 0) this.#report.warn(this.#place, `not supported, and without effect: ${inert.join(", ")}`);
  }
}
