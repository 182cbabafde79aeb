import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Field } from "../forms/field.tsx";
import { TextInput } from "../forms/inputs.tsx";
import { DialogForm } from "../ui/dialog.tsx";

interface Props {
  action: string;
  help: string;
  /** With one, the field may also be emptied. */
  initial?: string;
  onSubmit(this: void, address: string): Promise<unknown>;
}

export function AddressForm({ action, help, initial, onSubmit }: Props): VNode {
  const [address, setAddress] = useState(initial ?? "");
  return (
    <DialogForm action={action} onSubmit={() => onSubmit(address.trim())}>
      <Field label="Path or URL" help={help} required={initial === undefined}>
        <TextInput value={address} onChange={setAddress} />
      </Field>
    </DialogForm>
  );
}
