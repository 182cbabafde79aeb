import { UserError } from "../../common/errors.ts";
import { didYouMean } from "../../common/suggest.ts";
import { fieldsOf } from "../../config/fields.ts";
import type { authMethods } from "../../ipc/methods/auth.ts";
import type { HandlersOf, Services } from "../services.ts";

export function authHandlers(services: Services): HandlersOf<typeof authMethods> {
  const { access, supervisor } = services;
  const { secrets } = services.auth;

  // Here and not in the methods, because imports and plugins store secrets too.
  secrets.on("change", (name) => {
    access.forget();
    for (const instance of supervisor.instances) {
      const fields = fieldsOf(instance.entry.transport);
      if (fields.some(({ text }) => text.includes(`\${secret:${name}}`))) instance.retire();
    }
  });

  const pending = (): never => {
    throw new UserError("unsupported_request", "Logins are not available yet.", { hint: "" });
  };

  return {
    "secrets.set": async ({ name, value }) => {
      await secrets.set(name, value);
      return { name, store: secrets.store };
    },

    "secrets.list": () => ({ store: secrets.store, secrets: secrets.list() }),

    "secrets.remove": ({ name }) => {
      if (secrets.remove(name)) return { name };
      const names = secrets.list().map((secret) => secret.name);
      throw new UserError("unknown_secret", `There is no secret ${JSON.stringify(name)}.`, {
        hint: `${didYouMean(name, names)}Run \`mcpkeep secret list\` to see them.`,
      });
    },

    "secrets.status": () => secrets.status(),

    "secrets.useStore": async ({ store }) => ({
      ...(await secrets.useStore(store)),
      ...(await secrets.status()),
    }),

    "auth.login": pending,
    "auth.wait": pending,
    "auth.complete": pending,
    "auth.cancel": pending,
    "auth.logout": pending,
    "auth.status": pending,
  };
}
