import type { PanelOrigins } from "../ipc/methods/panels.ts";

/** One origin, perhaps with its subdomains, any port or a path. No keyword, bare scheme or lone `*`. */
const DECLARED =
  /^((https?|wss?):\/\/)?(\*\.)?[a-z\d-]+(\.[a-z\d-]+)*(:(\d{1,5}|\*))?(\/[\w./~-]*)?$/i;

/** The entries of a declared list that a panel is granted. */
export const grantedOrigins = (declared: unknown): string[] =>
  [declared]
    .flat()
    .filter((item): item is string => typeof item === "string" && DECLARED.test(item));

/** A panel's content policy: what it holds itself, and the origins that its server declared. */
export function panelDirectives(declared: Partial<PanelOrigins>): Record<string, string[]> {
  const embedded = ["data:", "blob:"];
  const resources = [...embedded, ...grantedOrigins(declared.resourceDomains)];
  return {
    "default-src": [],
    "script-src": ["'unsafe-inline'", "'unsafe-eval'", ...resources],
    "style-src": ["'unsafe-inline'", ...resources],
    "img-src": resources,
    "font-src": resources,
    "media-src": resources,
    "connect-src": [...embedded, ...grantedOrigins(declared.connectDomains)],
    "frame-src": grantedOrigins(declared.frameDomains),
    "base-uri": grantedOrigins(declared.baseUriDomains),
    "form-action": [],
  };
}

/**
 * The Connection-Allowlist header for a panel. It stops what a content policy does not: WebRTC, and
 * look-ups and connections made ahead of a request. It goes by host, and leaves the rest to the policy.
 */
export function panelConnections(declared: Partial<PanelOrigins>): string {
  const patterns = grantedOrigins(Object.values(declared).flat()).map(
    (origin) => `"*://${origin.replace(/^\w+:\/\/|[:/].*/g, "")}:*/*"`,
  );
  return `(${[...new Set(patterns)].join(" ")});redirects=allow;webrtc=block`;
}
