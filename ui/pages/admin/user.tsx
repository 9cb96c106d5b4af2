import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { User } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { useSession } from "../../app/session.ts";
import { Flags, PageHeader } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Loaded } from "../../components/states.tsx";
import { Permissions } from "./permissions.tsx";
import { EditUser } from "./user-form.tsx";

export function UserPage({ name }: { name: string }): VNode {
  const isMe = useSession().user.name === name;
  const path = pathOf("users", name);
  return (
    <Loaded reading={useRead<User>(path)}>
      {(user) => (
        <>
          <PageHeader
            title={name}
            parent={{ title: "Users", path: "users" }}
            detail={user.tags.length > 0 ? <Flags flags={user.tags} /> : "Has no tags, so cannot use this console."}
          >
            <EditUser user={user} />
            <Remove path={path} subject={`the user ${name}`} thenGoTo="users">
              <strong>Their permissions will be lost, and their connections closed.</strong>
              {isMe && " This is you: you will be logged out, and cannot log in again."}
            </Remove>
          </PageHeader>
          <Permissions user={name} kind="permissions" />
          <Permissions user={name} kind="topic-permissions" />
        </>
      )}
    </Loaded>
  );
}
