// `localeCompare` in the order of English. The engine's own puts `Zoe` before `ada`.

/** These come before digits, in this order. */
const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/** @type {Record<string, string>} Letters whose accent is no character of its own. */
const VARIANTS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l" };

/** Numbers are padded to this length, so that they sort by their values. */
const DIGITS = 32;

/** @type {(a: string, b: string) => number} */
const compare = (a, b) => Number(a > b) - Number(a < b);

/** @type {(text: string) => string} */
const lettersOf = (text) =>
  text.toLowerCase().replace(/[^a-z0-9]/g, (it) => {
    const rank = PUNCTUATION.indexOf(it);
    return rank >= 0 ? String.fromCharCode(rank + 1) : (VARIANTS[it] ?? it.replace(/\p{Mn}/u, ""));
  });

/** @type {(text: string) => string} */
const accentsOf = (text) => text.toLowerCase().replace(/[\0-\x7f]/g, "0");

/** @type {(text: string) => string} */
const casesOf = (text) => text.replace(/\P{Lu}/gu, "0").replace(/\p{Lu}/gu, "1");

/** @type {Record<string, ((text: string) => string)[]>} */
const LEVELS = {
  base: [lettersOf],
  accent: [lettersOf, accentsOf],
  case: [lettersOf, casesOf],
  variant: [lettersOf, accentsOf, casesOf],
};

/**
 * @param {string} other
 * @param {unknown} [_locales]
 * @param {Intl.CollatorOptions} [options]
 */
String.prototype.localeCompare = function (other, _locales, { numeric = false, sensitivity = "variant" } = {}) {
  const [a, b] = [this, other].map((it) => {
    const text = String(it).normalize("NFD");
    return numeric ? text.replace(/\d+/g, (digits) => digits.padStart(DIGITS, "0")) : text;
  });
  return LEVELS[sensitivity].reduce((order, keyOf) => order || compare(keyOf(a), keyOf(b)), 0);
};
