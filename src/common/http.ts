export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

let loading: Promise<Fetch> | undefined;

/** `fetch` that honours the proxy variables and never ends a slow call by itself. */
export const httpFetch: Fetch = async (url, init) => (await (loading ??= load()))(url, init);

// Loaded on first use: a daemon with only local servers never pays for undici.
async function load(): Promise<Fetch> {
  const { Agent, EnvHttpProxyAgent, fetch } = (await import("undici")).default;
  const patience = { headersTimeout: 0, bodyTimeout: 0 };
  const direct = new Agent(patience);
  const proxied = new EnvHttpProxyAgent(patience);
  return (url, init) => {
    const dispatcher = isLoopback(new URL(url)) ? direct : proxied;
    return fetch(url, { ...(init as object), dispatcher }) as Promise<unknown> as Promise<Response>;
  };
}

export function isLoopback({ hostname }: URL): boolean {
  return hostname === "localhost" || hostname === "[::1]" || /^127(\.\d+){3}$/.test(hostname);
}
