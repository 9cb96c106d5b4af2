import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { User } from "../api/shapes.ts";
import { useAddress } from "./address.ts";

export type Role = "monitoring" | "policymaker" | "administrator";

export interface Session {
  readonly user: User;
  readonly vhosts: readonly string[];
  /** Says briefly that something was done. */
  notify(text: string): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = (): Session => useContext(SessionContext) as Session;

/** Only decides what is offered: the broker checks every request itself. */
export const hasRole = ({ tags }: User, role: Role | undefined): boolean =>
  role === undefined || tags.includes(role) || tags.includes("administrator");

/** The virtual host that the view is narrowed to, or "" for all of them. */
export const useVhostFilter = (): string => useAddress().query.vhost ?? "";

/** For what needs exactly one virtual host. */
export function useOneVhost(): string {
  const { vhosts } = useSession();
  return useVhostFilter() || (vhosts.includes("/") ? "/" : (vhosts[0] ?? "/"));
}
