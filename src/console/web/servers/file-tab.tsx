import type { VNode } from "preact";
import { after, useQuery } from "../data/query.ts";
import { Code } from "../ui/code.tsx";
import { Loaded } from "../ui/page.tsx";

export function FileTab({ id }: { id: string }): VNode {
  return (
    <Loaded query={useQuery("config.source", { id }, after("config"))}>
      {({ file, text }) => (
        <figure class="card padded whole">
          <figcaption>{file} · secrets are masked</figcaption>
          <Code text={text} as="json" />
        </figure>
      )}
    </Loaded>
  );
}
