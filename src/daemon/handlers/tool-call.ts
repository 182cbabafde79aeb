import { UserError } from "../../common/errors.ts";
import type { RawJson } from "../../common/raw-json.ts";
import type { callMethods } from "../../ipc/methods/calls.ts";
import type { Params } from "../../ipc/methods/index.ts";
import type { Tool } from "../../ipc/shapes/server.ts";
import { toolOrigin } from "../../tasks/origin.ts";
import { NO_ARGUMENTS } from "../../tasks/record.ts";
import { callView } from "../../tasks/views.ts";
import { offerCredentials, outcomeOf } from "../calling.ts";
import type { HandlersOf, Services } from "../services.ts";
import type { Session } from "../session.ts";
import type { Target } from "../target.ts";

type Request = Params<"tools.call">;
type Outcome = RawJson | Promise<RawJson>;

export function toolCallHandlers(
  services: Services,
): HandlersOf<Pick<typeof callMethods, "tools.call">> {
  const { access, calls } = services;
  /** By session and server, the last call that is still finding its tool. Later ones stay behind it. */
  const preparing = new WeakMap<Session, Map<string, Promise<unknown>>>();

  const join = (request: Request, args: RawJson, session: Session): Outcome | undefined => {
    const call = calls.join(request.callId, request, session.caller, args);
    if (!call) return undefined;
    offerCredentials(services, session, call);
    return outcomeOf(services, session, call, request);
  };

  const start = (
    request: Request,
    args: RawJson,
    session: Session,
    target: Target,
    tool: Tool,
  ): Outcome => {
    const { instance, role } = target;
    let origin = target.origins.get(tool);
    if (!origin)
      target.origins.set(
        tool,
        (origin = calls.engine.journal.intern(toolOrigin(session.caller, target.resolved, tool))),
      );
    const { capabilities } = request;
    if (capabilities) origin = calls.engine.journal.intern({ ...origin.facts, capabilities });
    const { readOnly } = origin.facts;
    if (request.readOnly && !readOnly) {
      throw new UserError(
        "not_read_only",
        `${request.server}.${request.tool} is not marked read-only.`,
        {
          hint: "Call it as a tool that may change things.",
        },
      );
    }
    const needsApproval = role?.approval === "always" || (role?.approval === "risky" && !readOnly);
    const { call, repeated } = calls.start({
      callId: request.callId,
      origin,
      args,
      owner: session,
      instance,
      needsApproval,
    });
    return repeated ? callView(call, repeated) : outcomeOf(services, session, call, request);
  };

  const prepareAndStart = async (
    request: Request,
    args: RawJson,
    session: Session,
  ): Promise<RawJson> => {
    calls.halt.refuseIfActive();
    const lanes = preparing.get(session) ?? new Map<string, Promise<unknown>>();
    const ahead = lanes.get(request.server);
    const prepare = async (): Promise<{ outcome: Outcome }> => {
      const target = await access.target(session, request.server);
      const tool = await target.tool(request.tool, request.audience).finally(() => ahead);
      // The same call may have come in on another connection meanwhile.
      return {
        outcome: join(request, args, session) ?? start(request, args, session, target, tool),
      };
    };
    const prepared = prepare();
    const settled = Promise.allSettled([ahead, prepared]).then(() => {
      if (lanes.get(request.server) === settled) lanes.delete(request.server);
    });
    preparing.set(session, lanes.set(request.server, settled));
    return (await prepared).outcome;
  };

  return {
    "tools.call": (request, session, args = NO_ARGUMENTS) => {
      const joined = join(request, args, session);
      if (joined) return joined;
      const target = preparing.get(session)?.has(request.server)
        ? undefined
        : access.cached(session, request.server);
      const tool = target?.storedTool(request.tool, request.audience);
      return target && tool
        ? start(request, args, session, target, tool)
        : prepareAndStart(request, args, session);
    },
  };
}
