import type { Site } from "../../auth/model.ts";
import { siteOf } from "../../auth/oauth.ts";
import { errorInfo } from "../../common/errors.ts";
import type { ConfiguredServer } from "../../config/model.ts";
import { httpUrl } from "../../config/normalise.ts";
import type { Definition } from "../../config/readings.ts";
import type { Found } from "../../config/writer.ts";
import type { Result } from "../../ipc/methods/index.ts";
import type { Entry } from "../../ipc/shapes/entry.ts";
import type { Services } from "../services.ts";
import type { Session } from "../session.ts";

export const httpServers = ({ access }: Services, session: Session): ConfiguredServer[] =>
  access.servers(session).filter(({ entry }) => entry.transport.type === "http");

export async function logOut(
  services: Services,
  session: Session,
  site: Site,
): Promise<Omit<Result<"auth.logout">, "id">> {
  await endSessions(services, session, site);
  return services.auth.oauth.logout(site);
}

/** Ends the login of an entry that is gone, unless another entry may use it. It never throws. */
export async function logOutRemoved(
  services: Services,
  session: Session,
  { value: entry, ...removed }: Found<"server">,
): Promise<Pick<Result<"servers.remove">, "login" | "loginError">> {
  if (entry?.transport.type !== "http" || !removed.trusted) return {};
  const { resolver, auth, redactor } = services;
  // Only these say whose login it is, and a header's variable may be unset by now.
  const transport = {
    ...entry.transport,
    headers: {},
    headersFromEnv: {},
    bearerTokenEnv: undefined,
  };
  const server = { ...removed, entry: { ...entry, transport }, launchDigest: "" };
  const site = await resolver.resolve(server, session).then(siteOf, () => undefined);
  try {
    if (!site || !(await auth.oauth.logins.find(site))) return {};
    if (allEntries(services, session).some((other) => mayUse(other, site)))
      return { login: "kept" };
    await logOut(services, session, site);
    return { login: "ended" };
  } catch (error) {
    return { login: "kept", loginError: redactor.redactValue(errorInfo(error)) };
  }
}

/** A login serves every workspace, and only one that has been trusted can have used it. */
function allEntries({ config }: Services, { workspace }: Session): Definition<Entry>[] {
  const layers = config.trustedSpaces().map(({ layer }) => layer);
  return [...config.layers(workspace), ...layers].flatMap(({ servers }) => servers);
}

function mayUse({ id, value }: Definition<Entry>, site: Site): boolean {
  if (value?.transport.type !== "http") return false;
  const { url, oauth } = value.transport;
  const store = typeof oauth === "object" ? oauth.credentialStoreId : undefined;
  if (store !== undefined) return store === site.oauth.credentialStoreId || store.includes("${");
  if (id !== site.id || site.oauth.credentialStoreId !== undefined) return false;
  return url.includes("${") || httpUrl(url)?.href === site.url;
}

/** The next login may be another account's. Done first, so that the goodbye has a token. */
async function endSessions(services: Services, session: Session, site: Site): Promise<void> {
  const { resolver, supervisor } = services;
  const { logins } = services.auth.oauth;
  const login = await logins.find(site);
  if (!login) return;
  // A session that the last daemon left has no instance yet.
  const configured = await Promise.all(
    httpServers(services, session).map((server) =>
      resolver.resolve(server, session).catch(() => []),
    ),
  );
  for (const server of [...supervisor.instances.map((each) => each.server), ...configured.flat()]) {
    const other = siteOf(server);
    if (!other || (await logins.find(other)) !== login) continue;
    const instance = supervisor.find(server.identity);
    if (instance?.busy) instance.retire();
    else await instance?.stop();
    supervisor.connector.forgetSession(server);
  }
}
