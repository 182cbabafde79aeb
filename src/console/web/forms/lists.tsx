import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Button } from "../ui/button.tsx";
import { Group } from "./field.tsx";
import { type Control, TextInput } from "./inputs.tsx";

type ListProps<T> = Control<T[]> & {
  label: string;
  note?: string;
  help?: string;
  required?: boolean;
};

interface RowsProps<T> extends ListProps<T> {
  blank: T;
  row(this: void, item: T, change: (item: T) => void, name: string): ComponentChildren;
}

function Rows<T>({ value, onChange, blank, row, ...group }: RowsProps<T>): VNode {
  const list = useRef<HTMLDivElement>(null);
  const added = useRef(false);
  useEffect(() => {
    const last = list.current?.children[value.length - 1];
    if (added.current) last?.querySelector<HTMLElement>("input, textarea")?.focus();
    added.current = false;
  });
  const add = (): void => {
    added.current = true;
    onChange([...value, blank]);
  };
  return (
    <Group {...group}>
      <div class="rows" ref={list}>
        {value.map((item, at) => (
          <div>
            {row(item, (changed) => onChange(value.with(at, changed)), `${group.label} ${at + 1}`)}
            <Button
              look="quiet"
              icon="close"
              label="Remove"
              onPress={() => onChange(value.toSpliced(at, 1))}
            />
          </div>
        ))}
        <Button look="quiet" icon="plus" onPress={add}>
          Add
        </Button>
      </div>
    </Group>
  );
}

export function TextList({ secret, ...list }: ListProps<string> & { secret?: boolean }): VNode {
  return (
    <Rows
      {...list}
      blank=""
      row={(text, change, name) => (
        <TextInput long={!secret} secret={secret} label={name} value={text} onChange={change} />
      )}
    />
  );
}

export type Pair = [name: string, value: string];

export function PairList({
  second = "Value",
  ...list
}: ListProps<Pair> & { second?: string }): VNode {
  return (
    <Rows<Pair>
      {...list}
      blank={["", ""]}
      row={([key, text], change, name) => [
        <TextInput
          label={`${name} name`}
          placeholder="Name"
          value={key}
          onChange={(to) => change([to, text])}
        />,
        <TextInput
          long
          label={`${name} value`}
          placeholder={second}
          value={text}
          onChange={(to) => change([key, to])}
        />,
      ]}
    />
  );
}
