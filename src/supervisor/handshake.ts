// The only part of a stdio server's life that needs the SDK, which loads when first used.
import { Client, SUPPORTED_PROTOCOL_VERSIONS, type Transport } from "@modelcontextprotocol/client";
import { messageOf, UserError } from "../common/errors.ts";
import { MAX_TIMER_MS } from "../common/limits.ts";
import type { ResolvedServer } from "../config/model.ts";
import { CLIENT_INFO, clientCapabilities } from "./client-info.ts";
import { seeLogs } from "./errors.ts";
import type { Handshake, Wire } from "./wire.ts";

export { HttpWire } from "./http-wire.ts";

const MODERN_VERSION = "2026-07-28";

/**
 * Settles the era and the protocol version. With `probeMs` it asks `server/discover` first, and
 * takes that much silence for an old server; without, it opens with `initialize`.
 */
export async function shakeHands(
  wire: Wire,
  server: ResolvedServer,
  probeMs: number | undefined,
): Promise<Handshake> {
  let firstRefusal: unknown;
  // An old server should answer with a version of its own, but some only refuse ours.
  for (const [index] of SUPPORTED_PROTOCOL_VERSIONS.entries()) {
    try {
      const older = index === 0 ? undefined : SUPPORTED_PROTOCOL_VERSIONS.slice(index);
      return await attempt(wire.lend(), server, older ? undefined : probeMs, older);
    } catch (error) {
      const cause = rootCause(error);
      if (cause instanceof UserError || !/version/i.test(messageOf(cause))) throw cause;
      if (messageOf(cause).startsWith("Version negotiation")) throw cause;
      firstRefusal ??= cause;
    }
  }
  const theirs = (firstRefusal as { data?: { supported?: unknown } }).data?.supported;
  const ours = [MODERN_VERSION, ...SUPPORTED_PROTOCOL_VERSIONS].join(", ");
  const said = Array.isArray(theirs) ? `it speaks ${theirs.join(", ")}` : messageOf(firstRefusal);
  throw new UserError(
    "unsupported_version",
    `${server.id} shares no protocol version with mcpkeep, which speaks ${ours}: ${said}`,
    { hint: `Upgrade whichever is older. ${seeLogs(server.id)}` },
  );
}

async function attempt(
  transport: Transport,
  server: ResolvedServer,
  probeMs: number | undefined,
  supportedProtocolVersions: string[] | undefined,
): Promise<Handshake> {
  const client = new Client(CLIENT_INFO, {
    capabilities: clientCapabilities(server),
    supportedProtocolVersions,
    versionNegotiation: probeMs ? { mode: "auto", probe: { timeoutMs: probeMs } } : undefined,
  });
  await client.connect(transport, { timeout: MAX_TIMER_MS });
  const info = client.getServerVersion();
  return {
    era: client.getProtocolEra() ?? "legacy",
    protocolVersion: client.getNegotiatedProtocolVersion() ?? "",
    capabilities: client.getServerCapabilities() ?? {},
    name: info?.name,
    version: info?.version,
    instructions: client.getInstructions(),
    sessionId: transport.sessionId,
  };
}

/** The SDK wraps what our own `fetch` threw. */
function rootCause(error: unknown): unknown {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof UserError) return cause;
  }
  return error;
}
