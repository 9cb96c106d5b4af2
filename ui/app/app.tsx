import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Api } from "../api/api.ts";
import type { User } from "../api/shapes.ts";
import { ApiContext, useApi, useRead } from "../api/use-read.ts";
import { Loaded } from "../components/states.tsx";
import { AddressContext, useBrowserAddress } from "./address.ts";
import { Login } from "./login.tsx";
import { Shell } from "./shell.tsx";
import { ThemeContext, useThemeChoice } from "./theme.ts";

function Gate({ toggleTheme }: { toggleTheme(): void }): VNode {
  const api = useApi();
  const [refusals, setRefusals] = useState(0);
  const me = useRead<User>("whoami", { everyMs: Infinity, reloadKey: refusals });
  const isLoggedIn = me.data !== undefined;
  // The API answers 401 both when a login has ended and when one request is forbidden; asking again tells which.
  useEffect(
    () => (isLoggedIn ? api.on("unauthorised", () => setRefusals((count) => count + 1)) : undefined),
    [api, isLoggedIn],
  );

  if (me.error?.status === 401) return <Login />;
  return <Loaded reading={me}>{(user) => <Shell key={user.name} user={user} toggleTheme={toggleTheme} />}</Loaded>;
}

export function App({ api }: { api: Api }): VNode {
  const [theme, toggleTheme] = useThemeChoice();
  return (
    <ApiContext.Provider value={api}>
      <ThemeContext.Provider value={theme}>
        <AddressContext.Provider value={useBrowserAddress()}>
          <Gate toggleTheme={toggleTheme} />
        </AddressContext.Provider>
      </ThemeContext.Provider>
    </ApiContext.Provider>
  );
}
