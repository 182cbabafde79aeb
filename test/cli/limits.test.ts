import { truncateSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { ledger, mock } from "../fixtures/servers/index.ts";
import { Sandbox } from "../support/index.ts";

const MIB = 2 ** 20;
const box = new Sandbox();
const book = ledger(box);
box.define({ m: mock({ ledger: book.file }) });
for (const [name, mebibytes] of Object.entries({ small: 9, large: 120, huge: 4096 })) {
  truncateSync(box.write(`project/${name}`, ""), mebibytes * MIB);
}
afterAll(() => box.dispose());

test.each([
  ["call m.write tag=@huge", "huge: it is over 128 MiB"],
  ["call m.write tag=@small gate=@large", "large: with the values before it, it is over 128 MiB"],
  ["call m.write tag=@large", "over 128 MiB as JSON"],
  ["call m.write --args-json @huge", "huge: it is over 128 MiB"],
  ["call m.write tag=@- gate=@-", "stdin for a second value"],
  ["call m.write --args-json - tag=@-", "stdin for a second value"],
  ["call m.write tag=@.", "it is a folder"],
  ['call m.write --args-json {"a":[1e999]}', "a number that is too large"],
  ["call m.write tag=x --wait 30d", "at most 24d"],
  ["add other --from small", "small: it is over 8 MiB"],
  ["calls --limit 1001", "from 1 to 1000"],
  ["search sum --limit 201", "from 1 to 200"],
  ["list --workspace small/below", "is not a folder"],
])("`%s` is refused with its cause", async (line, cause) => {
  const refused = await box.cli(line.split(" "), { input: "{}" });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(book.entries("run")).toEqual([]);
});

test("a long setting is not taken for a path, nor repeated in an error", async () => {
  const { stderr } = await box.cli(["plugin", "update", "absent", `token=${"s".repeat(300)}`]);
  expect(stderr).toContain("absent");
  expect(stderr).not.toContain("sss");
});
