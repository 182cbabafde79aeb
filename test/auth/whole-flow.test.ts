import Provider from "oidc-provider";
import { expect, test } from "vitest";
import { atTerminal } from "../cli/terminal.ts";
import { keychainSandbox, lacksKeyring, startKeyring } from "./keyring.ts";
import { fakeBrowser, filesWith, guardedServer, outcome, serve } from "./support.ts";

/** oidc-provider, with tokens for one resource each. It ends a grant whose refresh token is reused. */
async function realIssuer() {
  const url = await serve((request, response) => provider.callback()(request, response));
  const provider = new Provider(url, {
    scopes: ["openid", "offline_access", "read"],
    rotateRefreshToken: true,
    clockTolerance: 0,
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: "read", accessTokenTTL: issuer.seconds }),
      },
    },
  });
  const issuer = { url, seconds: 3, grants: [], accessTokens: [], refreshTokens: [], provider };
  provider.on("grant.success", ({ oidc, body }) => {
    issuer.grants.push(oidc.params.grant_type);
    issuer.accessTokens.push(body.access_token);
    issuer.refreshTokens.push(body.refresh_token);
  });
  issuer.scopeOf = async (token) => (await provider.AccessToken.find(token))?.scope;
  return issuer;
}

/** Goes through the issuer's login and consent forms. Returns the last page. */
async function agree(url) {
  const cookies = new Map();
  for (let form; ;) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const init = { method: form ? "POST" : "GET", body: form, headers, redirect: "manual" };
    const response = await fetch(url, init);
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await response.text();
    const [, prompt] = /name="prompt" value="(\w+)"/.exec(page) ?? [];
    if (!prompt && !response.headers.has("location")) return page;
    form = prompt && new URLSearchParams({ prompt, login: "person", password: "any" });
    url = new URL(response.headers.get("location") ?? url, url);
  }
}

test.skipIf(lacksKeyring)(
  "login, expiry, refresh, restart and logout, with oidc-provider and gnome-keyring",
  async () => {
    const box = keychainSandbox();
    const keyring = await startKeyring(box);
    const browser = fakeBrowser(box);
    const issuer = await realIssuer();
    const server = await guardedServer(box, issuer);

    const terminal = atTerminal(box, ["add", "docs", server.url]);
    expect(await agree(await browser.next())).toContain("logged in to docs");
    expect(await terminal.code).toBe(0);
    expect(terminal.text).toMatch(/Added docs: \d+ tools/);
    expect(keyring.items()).toHaveLength(1);

    const client = await box.connect();
    expect(await outcome(client, "docs", "count")).toBe("completed");
    await expect.poll(() => issuer.scopeOf(issuer.accessTokens.at(-1))).toBeUndefined();
    issuer.seconds = 600;
    const before = issuer.grants.length;
    const five = await Promise.all([1, 2, 3, 4, 5].map(() => outcome(client, "docs")));
    expect(five).toEqual(Array(5).fill("completed"));
    expect(issuer.grants.slice(before)).toEqual(["refresh_token"]);

    await box.killDaemon();
    await (await issuer.provider.AccessToken.find(issuer.accessTokens.at(-1))).destroy();
    expect((await box.cli(["call", "docs.count"])).stdout).toBe("2\n");
    expect((await box.cli(["login"])).stdout).toMatch(`docs    logged in  ${issuer.url}`);
    expect(filesWith(box.root, ...issuer.accessTokens, ...issuer.refreshTokens)).toEqual([]);

    const isLive = async () =>
      !!(await issuer.provider.RefreshToken.find(issuer.refreshTokens.at(-1)));
    expect(await isLive()).toBe(true);
    expect(await box.json(["logout", "docs"])).toMatchObject({ wasLoggedIn: true, revoked: true });
    expect(await isLive()).toBe(false);
    expect(await outcome(client, "docs")).toBe("login_required");
    expect(browser.opened()).toEqual([]);

    const login = box.cli(["login", "docs"]);
    await agree(await browser.next());
    expect(await login).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Logged in/) });
    expect(await outcome(client, "docs")).toBe("completed");
  },
);
