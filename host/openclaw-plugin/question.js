// Words a question for OpenClaw's approval prompt, which rejects one that is too long.

const MAX_TITLE = 80;

/** OpenClaw takes 512 characters, counted after its own masks, which can be longer than a secret. */
const MAX_DESCRIPTION = 480;

/** A long reason leaves the call at least this much. */
const MIN_CALL = 320;

/** OpenClaw would spell these out itself, and so lengthen text that had been made to fit. */
const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** @param {string} text */
const visible = (text) => text.replace(INVISIBLE, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * @param {string} text
 * @param {number} room
 */
function fit(text, room) {
  if (text.length <= room) return text;
  const mark = (/** @type {number} */ missing) => `… [cut: ${missing} more characters]`;
  const kept = room - mark(text.length).length;
  return text.slice(0, kept).toWellFormed() + mark(text.length - kept);
}

/**
 * The shortest arguments come first, so that a file's content does not push its path out of view.
 * @param {object | string} args
 */
function spell(args) {
  if (typeof args === "string") return args;
  const members = Object.entries(args).map((pair) => pair.map((it) => JSON.stringify(it)).join(":"));
  return `{${members.sort((a, b) => a.length - b.length).join(",")}}`;
}

/**
 * @param {string} tool
 * @param {object | string} args As the tool will get them, but redacted.
 * @param {string} reason
 */
export function question(tool, args, reason) {
  const call = visible(`${tool} ${spell(args)}`);
  const why = fit(visible(reason), MAX_DESCRIPTION - Math.min(call.length, MIN_CALL) - 1);
  return {
    title: fit(visible(tool), MAX_TITLE),
    description: `${why}\n${fit(call, MAX_DESCRIPTION - why.length - 1)}`,
    allowedDecisions: ["allow-once", "deny"],
  };
}
