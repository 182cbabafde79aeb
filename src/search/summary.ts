const MAX_LENGTH = 240;
/** A first sentence shorter than this is joined by the second. */
const SHORT_LENGTH = 80;
const PARAGRAPH_END = /\n\s*(?:\n|[-*•#] |\d+\. |(?:Args|Arguments|Parameters|Returns):)/;
const SENTENCE_END = /(?<=[.!?])(?<!\b(?:e\.g|i\.e|vs)\.)(?= \P{Ll})|(?<=[。！？])/u;

/** The opening sentence or two of a description, on one line. */
export function summarize(description: string): string {
  const [paragraph = ""] = description
    .trimStart()
    .slice(0, MAX_LENGTH * 8)
    .split(PARAGRAPH_END, 1);
  const [first = "", second = ""] = paragraph
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .split(SENTENCE_END, 2);
  if (first.length > MAX_LENGTH) return shorten(first);
  const both = first + second;
  return first.length < SHORT_LENGTH && both.length <= MAX_LENGTH && !both.endsWith(":")
    ? both
    : first;
}

function shorten(sentence: string): string {
  const start = sentence.slice(0, MAX_LENGTH - 1);
  // Drops the word, or the half of a surrogate pair, that the cut went through.
  return `${start.replace(/ \S{0,30}$|\p{Cs}$/u, "")}…`;
}
