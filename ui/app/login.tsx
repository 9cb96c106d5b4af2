import type { VNode } from "preact";
import { useApi } from "../api/use-read.ts";
import { TextField } from "../components/fields.tsx";
import { Form } from "../components/form.tsx";
import { useTitle } from "../components/page.tsx";

export function Login(): VNode {
  const api = useApi();
  useTitle("Log in");
  return (
    <main class="login">
      <h1 class="brand">
        <img src="console/logo.svg" alt="" /> Leveret
      </h1>
      <div class="card padded">
        <Form
          action="Log in"
          onSubmit={(values) =>
            api.change("POST", "login", { username: values.text("username"), password: values.text("password") })
          }
        >
          <TextField label="User name" name="username" autocomplete="username" required autofocus />
          <TextField label="Password" name="password" type="password" autocomplete="current-password" required />
        </Form>
      </div>
      <p class="hint">
        A new broker has the user <code>guest</code> with the password <code>guest</code>, who can log in only from the
        machine it runs on.
      </p>
    </main>
  );
}
