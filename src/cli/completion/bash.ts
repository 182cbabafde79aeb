// bash splits words at `=` and `:`, and inserts a reply as it is. So the line is read, and each
// reply is quoted, here.
const PIECE = /(\s+)|\\(.?)|'([^']*)('?)|"((?:\\.|[^"\\])*)\\?("?)|[^\s\\'"]+/gs;

const ESCAPES: Record<string, (text: string) => string> = {
  "": (text) => text.replace(/[^\p{L}\p{N}_@%+=:,./-]/gu, "\\$&"),
  "'": (text) => text.replaceAll("'", `'\\''`),
  '"': (text) => text.replace(/[\\"$`]/g, "\\$&").replaceAll("!", `"\\!"`),
};

/** The words as the shell would pass them, and the quote that the last one leaves open. */
export function readLine(line: string): { words: string[]; quote: string } {
  const words: string[] = [];
  let [word, quote] = ["", ""];
  for (const [piece, space, escaped, single, singleEnd, double, doubleEnd] of line.matchAll(
    PIECE,
  )) {
    quote = singleEnd === "" || doubleEnd === "" ? piece.charAt(0) : "";
    if (space) words.push(word);
    word = space
      ? ""
      : word + (escaped ?? single ?? double?.replace(/\\([\\"$`])/g, "$1") ?? piece);
  }
  return { words: [...words, word], quote };
}

/** `replaced` is the end of the line that bash will put the reply in place of. */
export function bashReplies(candidates: string[], line: string, replaced: string): string[] {
  const { quote } = readLine(line);
  const kept = readLine(line.slice(0, line.length - replaced.length)).words.at(-1) ?? "";
  return candidates.map((candidate) => {
    const ending = quote || /[.=]$/.test(candidate) ? "" : " ";
    return `${ESCAPES[quote]?.(candidate.slice(kept.length))}${ending}`;
  });
}
