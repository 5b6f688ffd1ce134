import { remembered, Store } from "./store";

export const themeChoice = remembered<"light" | "dark" | "auto">("theme", (kept) =>
  kept === "light" || kept === "dark" ? kept : "auto",
);

/** The theme on the screen. Only a canvas needs it, to paint again; CSS uses the tokens. */
export const theme = new Store<"light" | "dark">("light");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function apply(): void {
  const preferred = prefersDark.matches ? "dark" : "light";
  document.documentElement.dataset.theme = themeChoice.value;
  theme.set(themeChoice.value === "auto" ? preferred : themeChoice.value);
}

apply();
themeChoice.subscribe(apply);
prefersDark.addEventListener("change", apply);

/** A token's colour in the present theme, as rgb(), for a canvas: `colour("--accent")`. */
export function colour(token: `--${string}`): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
