import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { IconName } from "../components/icon.tsx";
import { Empty } from "../components/states.tsx";
import { DefinitionsPage } from "../pages/admin/definitions.tsx";
import { PoliciesPage } from "../pages/admin/policies.tsx";
import { UserPage } from "../pages/admin/user.tsx";
import { UsersPage } from "../pages/admin/users.tsx";
import { VhostsPage } from "../pages/admin/vhosts.tsx";
import { ChannelsPage } from "../pages/connections/channels.tsx";
import { ConnectionPage } from "../pages/connections/connection.tsx";
import { ConnectionsPage } from "../pages/connections/connections.tsx";
import { ExchangePage } from "../pages/exchanges/exchange.tsx";
import { ExchangesPage } from "../pages/exchanges/exchanges.tsx";
import { OverviewPage } from "../pages/overview/overview.tsx";
import { QueuePage } from "../pages/queues/queue.tsx";
import { QueuesPage } from "../pages/queues/queues.tsx";
import { TopologyPage } from "../pages/topology/topology.tsx";
import { useAddress } from "./address.ts";
import { hasRole, type Role, useSession } from "./session.ts";

interface Section {
  readonly path: string;
  readonly title: string;
  readonly icon: IconName;
  readonly role?: Role;
  /** Is given the segments of the path that follow its own. */
  page(...segments: (string | undefined)[]): VNode;
}

export const SECTIONS: readonly Section[] = [
  { path: "", title: "Overview", icon: "pulse", page: () => <OverviewPage /> },
  {
    path: "queues",
    title: "Queues",
    icon: "queue",
    page: (vhost, name) => (vhost && name ? <QueuePage vhost={vhost} name={name} /> : <QueuesPage />),
  },
  {
    path: "exchanges",
    title: "Exchanges",
    icon: "exchange",
    page: (vhost, name) => (vhost && name ? <ExchangePage vhost={vhost} name={name} /> : <ExchangesPage />),
  },
  { path: "topology", title: "Topology", icon: "graph", page: () => <TopologyPage /> },
  {
    path: "connections",
    title: "Connections",
    icon: "plug",
    page: (name) => (name ? <ConnectionPage name={name} /> : <ConnectionsPage />),
  },
  { path: "channels", title: "Channels", icon: "channels", page: () => <ChannelsPage /> },
  { path: "policies", title: "Policies", icon: "sliders", role: "policymaker", page: () => <PoliciesPage /> },
  {
    path: "users",
    title: "Users",
    icon: "user",
    role: "administrator",
    page: (name) => (name ? <UserPage name={name} /> : <UsersPage />),
  },
  { path: "vhosts", title: "Virtual hosts", icon: "box", role: "administrator", page: () => <VhostsPage /> },
  { path: "definitions", title: "Definitions", icon: "file", role: "administrator", page: () => <DefinitionsPage /> },
];

function PageAt({ path }: { path: string }): VNode {
  const { user } = useSession();
  const [first, ...rest] = path.split("/").map(decodeURIComponent);
  const section = SECTIONS.find((candidate) => candidate.path === first);
  if (section === undefined) return <Empty title="There is no such page">Choose a section from the menu.</Empty>;
  if (hasRole(user, section.role)) return section.page(...rest);
  return (
    <Empty title="You may not see this page">
      It needs the {section.role} tag, which an administrator can give you.
    </Empty>
  );
}

function Boundary({ path }: { path: string }): VNode {
  const [error] = useErrorBoundary();
  if (error === undefined) return <PageAt path={path} />;
  return (
    <Empty title="This page cannot be shown">{`${error}`}. Check the address, or choose a section from the menu.</Empty>
  );
}

export function CurrentPage(): VNode {
  const { path } = useAddress();
  return <Boundary key={path} path={path} />;
}
