import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type ErrorInfo, errorInfo } from "../../../common/errors.ts";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/notice.tsx";

interface Props {
  /** The words on its submit button. */
  action: string;
  danger?: boolean;
  /** Buttons beside that one. */
  others?: ComponentChildren;
  onSubmit(this: void): Promise<unknown>;
  children?: ComponentChildren;
}

/** A form that shows why it failed, and keeps what was typed. */
export function Form({ action, danger, others, onSubmit, children }: Props): VNode {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ErrorInfo | undefined>(undefined);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit();
    } catch (failure) {
      setError(errorInfo(failure));
    }
    setBusy(false);
  };
  return (
    <form
      class="stack"
      onSubmit={submit}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
        if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.requestSubmit();
      }}
    >
      {children}
      <Failure error={error} />
      <div class="row">
        <button class={`button ${danger ? "danger" : "primary"}`} aria-busy={busy}>
          {busy && <Icon name="spinner" />}
          {action}
        </button>
        {others}
      </div>
    </form>
  );
}
