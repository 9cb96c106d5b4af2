import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const STORAGE_KEY = "leveret-theme";
const DARK_QUERY = "(prefers-color-scheme: dark)";

export const ThemeContext = createContext<Theme>("light");

const systemTheme = (): Theme => (matchMedia(DARK_QUERY).matches ? "dark" : "light");

/** Follows the system, unless the user has chosen the other theme. */
export function useThemeChoice(): [theme: Theme, toggle: () => void] {
  const [system, setSystem] = useState(systemTheme);
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORAGE_KEY) as Theme | null);
  const theme = chosen ?? system;
  // Set before the children render, because charts read their colours from the page.
  document.documentElement.dataset.theme = theme;

  useEffect(() => {
    const media = matchMedia(DARK_QUERY);
    const follow = (): void => setSystem(systemTheme());
    media.addEventListener("change", follow);
    return () => media.removeEventListener("change", follow);
  }, []);

  function toggle(): void {
    const next = theme === "dark" ? "light" : "dark";
    if (next === system) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, next);
    setChosen(next === system ? null : next);
  }
  return [theme, toggle];
}
