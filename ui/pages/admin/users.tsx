import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Permission, User } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { hrefOf } from "../../app/address.ts";
import { Listing } from "../../components/listing.tsx";
import { Badge, Flags, PageHeader } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { NewUser } from "./user-form.tsx";

export function UsersPage(): VNode {
  const permissions = useRead<Permission[]>("permissions", { everyMs: 10_000 }).data;
  const byUser = permissions && Map.groupBy(permissions, ({ user }) => user);
  const vhostsOf = ({ name }: User): VNode | string | undefined =>
    byUser &&
    (byUser
      .get(name)
      ?.map(({ vhost }) => vhost)
      .join(", ") ?? <Badge tone="warning">no access</Badge>);
  const columns: Column<User>[] = [
    {
      title: "Name",
      kind: "text",
      sort: "name",
      cell: ({ name }) => <a href={hrefOf(pathOf("users", name))}>{name}</a>,
    },
    { title: "Tags", kind: "text", cell: ({ tags }) => <Flags flags={tags} /> },
    { title: "Virtual hosts", kind: "text", cell: vhostsOf },
  ];
  return (
    <>
      <PageHeader title="Users">
        <NewUser />
      </PageHeader>
      <Listing noun="users" path="users" isBrokerWide columns={columns} empty={<Empty title="No users" />} />
    </>
  );
}
