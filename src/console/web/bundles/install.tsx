import type { VNode } from "preact";
import type { Params } from "../../../ipc/methods/index.ts";
import type { Review } from "../../../ipc/shapes/plugin.ts";
import { request } from "../data/api.ts";
import { Check } from "../forms/choices.tsx";
import { useDraft } from "../forms/draft.ts";
import { DialogForm, openDialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/notice.tsx";
import { toast } from "../ui/toasts.tsx";
import { BundleFacts } from "./bundle-facts.tsx";
import { type Changes, SettingsFields } from "./settings-fields.tsx";

type Origin = Params<"plugins.inspect">;

/** Fetches and verifies a bundle, then puts it to the person. */
export async function reviewBundle(origin: Origin): Promise<void> {
  const review = await request("plugins.inspect", origin);
  const { name, version, sha256, installed } = review;
  if (sha256 === installed?.sha256) return toast(`${name} is up to date.`);
  const title = installed
    ? `Update ${name} from ${installed.version} to ${version}?`
    : `Install ${name} ${version}?`;
  openDialog(title, <Install origin={origin} review={review} />);
}

function Install({
  origin: { name: updated, ...origin },
  review,
}: {
  origin: Origin;
  review: Review;
}): VNode {
  const { name, version, description, signed, publisher, installed, keyChanged, sha256 } = review;
  const [draft, bind] = useDraft(() => ({
    settings: {} as Changes,
    allowUnsigned: false,
    trustsKey: false,
  }));
  const install = async (): Promise<void> => {
    const { trustsKey, ...given } = draft;
    // The hash makes the daemon refuse any other bundle than the one shown here.
    const consent = {
      ...origin,
      ...given,
      sha256,
      trustKey: trustsKey ? publisher?.key : undefined,
    };
    await (updated
      ? request("plugins.update", { name: updated, ...consent })
      : request("plugins.install", consent));
    toast(`Installed ${name} ${version}.`);
  };
  return (
    <DialogForm action={installed ? "Update" : "Install"} onSubmit={install}>
      <p class="prose">{description}</p>
      <BundleFacts bundle={review} />
      {!signed && (
        <Notice
          tone="warn"
          title="This bundle is not signed, so nothing shows who made or changed it."
        >
          <Check required {...bind("allowUnsigned")}>
            Install it unsigned
          </Check>
        </Notice>
      )}
      {keyChanged && publisher && (
        <Notice
          tone="bad"
          title="This update is signed by another key."
          hint={`The pinned key is \`${installed?.publisher?.key}\`. Go on only if its publisher has told you of the change.`}
        >
          <Check required {...bind("trustsKey")}>
            Trust the new key
          </Check>
        </Notice>
      )}
      <SettingsFields settings={review.settings} {...bind("settings")} />
    </DialogForm>
  );
}
