import { stemmer } from "stemmer";

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`;
const WORD = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const CAMEL_HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu;
/** Longer runs are hashes or encoded data. */
const MAX_WORD_LENGTH = 48;

const STOP_WORDS = new Set(
  `a about after also am an and any are as at be because been before being both but by can could did
  do does e each eg etc for from g had has have he help her here his how i ie if in into is it its
  just let like ll m may me might mine must my need no not of on onto or our please re s shall she
  should so some such t than that the their them then there these they this those to too us ve very
  via want was we were what when where whether which while who whom whose why will wish with would
  you your`.split(/\s+/),
);

/** Runs of letters and digits, as written. Chinese, Japanese and Korean runs stand on their own. */
export function wordsOf(text: string): string[] {
  return text.normalize("NFKC").match(WORD) ?? [];
}

export function isUnspaced(word: string): boolean {
  return STARTS_UNSPACED.test(word);
}

/** A word in lower case and without accents, followed by its parts if it is in camelCase. */
export function spellingsOf(word: string): string[] {
  const parts = word.split(CAMEL_HUMP);
  return (parts.length > 1 ? [word, ...parts] : parts)
    .filter((part) => part.length <= MAX_WORD_LENGTH)
    .map((part) => part.toLowerCase().normalize("NFD").replace(LATIN_ACCENTS, ""));
}

export function isStopWord(spelling: string): boolean {
  return STOP_WORDS.has(spelling);
}

export function stem(spelling: string): string {
  // Porter's rules would make "news" the same as "new".
  return spelling === "news" ? spelling : stemmer(spelling);
}

/** Overlapping pairs of characters, which stand in for the words of a script without spaces. */
export function pairsOf(run: string): string[] {
  const characters = Array.from(run);
  return characters.length === 1
    ? characters
    : characters.slice(1).map((c, i) => characters[i] + c);
}

/** What a word is indexed under. */
export function termsOf(word: string): string[] {
  if (isUnspaced(word)) return pairsOf(word);
  return spellingsOf(word)
    .filter((spelling) => !isStopWord(spelling))
    .map(stem);
}
