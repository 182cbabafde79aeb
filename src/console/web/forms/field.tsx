import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId } from "preact/hooks";
import { withCode } from "../ui/notice.tsx";

interface Labelling {
  id?: string;
  required?: boolean;
  "aria-describedby"?: string;
}

const Labelled = createContext<Labelling>({});

/** The attributes that tie an input to the field around it. */
export const useLabelling = (): Labelling => useContext(Labelled);

interface Props {
  label: string;
  /** Stands beside the label, such as a type. */
  note?: string;
  help?: string;
  required?: boolean;
  children: ComponentChildren;
}

/** One input with its label and help. */
export function Field({ label, note, help, required, children }: Props): VNode {
  const id = useId();
  return (
    <div class="field">
      <div class="caption">
        <label for={id}>{label}</label>
        <Traits note={note} required={required} />
      </div>
      <Labelled.Provider value={{ id, required, "aria-describedby": help && `${id}-help` }}>
        {children}
      </Labelled.Provider>
      {help && <small id={`${id}-help`}>{withCode(help)}</small>}
    </div>
  );
}

/** Several inputs under one label. */
export function Group({ label, note, help, required, children }: Props): VNode {
  return (
    <div class="field" role="group" aria-label={label}>
      <div class="caption">
        <span>{label}</span>
        <Traits note={note} required={required} />
      </div>
      {children}
      {help && <small>{withCode(help)}</small>}
    </div>
  );
}

function Traits({ note, required }: Pick<Props, "note" | "required">): VNode {
  return <small class="clip">{[note, required && "required"].filter(Boolean).join(" · ")}</small>;
}
