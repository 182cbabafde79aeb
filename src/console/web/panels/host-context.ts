import type { McpUiHostContext, McpUiStyles } from "@modelcontextprotocol/ext-apps/app-bridge";
import { theme } from "../data/theme.ts";

export const MAX_INLINE_HEIGHT = 1200;

/** The variables that MCP Apps names, by those of ours that they take their value from. */
const VARIABLES: Partial<McpUiStyles> = {
  "--color-background-primary": "--surface",
  "--color-background-secondary": "--sunken",
  "--color-text-primary": "--text",
  "--color-text-secondary": "--muted",
  "--color-border-primary": "--line-strong",
  "--color-border-secondary": "--line",
  "--color-ring-primary": "--accent",
  "--font-sans": "--sans",
  "--font-mono": "--mono",
};

/** What a panel is told of its surroundings. */
export function hostContext(frame: HTMLIFrameElement, full: boolean): McpUiHostContext {
  const style = getComputedStyle(frame);
  const variables = Object.entries(VARIABLES).map(([name, own]) => [
    name,
    style.getPropertyValue(own),
  ]);
  const { clientWidth: width, clientHeight: height } = frame;
  return {
    theme: theme.peek(),
    styles: { variables: Object.fromEntries(variables) as McpUiStyles },
    displayMode: full ? "fullscreen" : "inline",
    availableDisplayModes: ["inline", "fullscreen"],
    containerDimensions: full ? { width, height } : { width, maxHeight: MAX_INLINE_HEIGHT },
    locale: navigator.language,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    platform: "web",
  };
}
