import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";
import { toastFailure } from "./toasts.tsx";

interface Props {
  look?: "primary" | "danger" | "quiet";
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
  pressed?: boolean;
  /** Makes it a link. */
  href?: string;
  /** While a promise that it returns is pending the button is busy. A failure becomes a toast. */
  onPress?(this: void): unknown;
  children?: ComponentChildren;
}

export function Button({ look, icon, label, pressed, href, onPress, children }: Props): VNode {
  const [busy, setBusy] = useState(false);
  const shown = busy ? "spinner" : icon;
  const common = {
    class: `button ${look ?? ""} ${children ? "" : "square"}`,
    title: label,
    "aria-label": label,
    children: [shown && <Icon name={shown} />, children],
  };
  if (href) {
    const outside = href.startsWith("#") ? {} : { target: "_blank", rel: "noreferrer" };
    return <a {...common} {...outside} href={href} onClick={onPress} />;
  }

  const press = ({ detail }: MouseEvent): void => {
    // The second half of a double click could land on the next call's "Approve".
    if (busy || (detail > 1 && look === "primary")) return;
    const work = onPress?.();
    if (!(work instanceof Promise)) return;
    setBusy(true);
    void work.catch(toastFailure).finally(() => setBusy(false));
  };
  return (
    <button {...common} type="button" aria-busy={busy} aria-pressed={pressed} onClick={press} />
  );
}
