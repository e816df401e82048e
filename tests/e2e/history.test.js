// How well the history finds what was said, and how well recall keeps quiet, on model-labelled sets.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";

import { pluck } from "./creel.js";
import { startHost } from "./memory/host.js";

const linesOf = (name) =>
  readFileSync(join(import.meta.dirname, "memory", name), "utf8")
    .split("\n")
    .filter((line) => line && !line.startsWith("#"));

function readChat() {
  const [messages, questions, labelled] = [[], [], {}];
  let time;
  for (const line of linesOf("chat.txt")) {
    const [said, ...labels] = line.split(" @");
    const [, author, text] = said.match(/^(\S+?):? (.*)/);
    if (author === "=") time = text;
    else if (author === "?") questions.push({ query: text, evidence: labels.map((it) => labelled[it]) });
    else {
      messages.push({ kind: "message", text, time, conversation: time, author });
      for (const label of labels) labelled[label] = text;
    }
  }
  return { messages, questions };
}

const { messages, questions } = readChat();
const entries = linesOf("questions.tsv").map((line) => line.split("\t"));
const host = await startHost(`hooks.timeout = "15s"\npolicy.defaults.rate = "off"`);
after(host.stop);
const lines = [...messages, ...entries.map(([text]) => ({ text }))].map((it) => JSON.stringify(it));
host.operate("memory_import", { agent: "reader", lines: lines.join("\n") });
const { call, recall } = host.agent("reader");

/** The mean share of each question's evidence that `find` gives. */
async function measure(t, name, asked, find) {
  let [sum, missed] = [0, []];
  for (const { query, evidence } of asked) {
    const found = await find(query);
    const share = evidence.filter((text) => found.includes(text)).length / evidence.length;
    [sum, missed] = [sum + share, share ? missed : [...missed, query]];
  }
  t.diagnostic(`${name}: ${(sum / asked.length).toFixed(3)} of ${asked.length} questions`);
  if (process.env.SHOW_MISSES) t.diagnostic(missed.join("\n"));
  return sum / asked.length;
}

/** SQLite's FTS5 with the Porter stemmer. It is spared the names and small words, which mislead it. */
function plainBm25(limit) {
  const database = new DatabaseSync(":memory:");
  database.exec("CREATE VIRTUAL TABLE said USING fts5(text, tokenize = 'porter unicode61')");
  for (const { text } of messages) database.prepare("INSERT INTO said VALUES (?)").run(text);
  const select = database.prepare(`SELECT text FROM said(?) ORDER BY rank LIMIT ${limit}`);
  const small = /^(noor|tomas|s|wh(at|en|ere|ich|o|y)|how|did|do|does|has|have|is|are|was|a|the|of|to|in|on|for|with|his|her)$/i;
  const words = (query) => query.match(/\w+/g).filter((word) => !small.test(word));
  return (query) => pluck(select.all(words(query).map((word) => `"${word}"`).join(" OR ")), "text");
}

test("context finds more of the evidence than plain BM25, and a search fills its limit", async (t) => {
  // The chat is short, so the first three results are the harder test.
  for (const maxResults of [3, 10]) {
    const baseline = await measure(t, `BM25, recall@${maxResults}`, questions, plainBm25(maxResults));
    const found = await measure(t, `history, recall@${maxResults}`, questions, async (query) => {
      const { results } = await call("search", { query, corpus: "sessions", maxResults });
      assert.equal(results.length, maxResults, query);
      return pluck(results, "text");
    });
    assert.ok(found > baseline + 0.1 && (maxResults < 10 || found >= 0.75));
  }
});

test("recall adds nothing to nine unrelated prompts in ten", async (t) => {
  const [prompts, noisy] = [linesOf("unrelated.txt"), []];
  for (const prompt of prompts) {
    const recalled = await recall(prompt);
    if (recalled) noisy.push(`${prompt} ${recalled.split("\n")[2]}`);
  }
  t.diagnostic(`silent on ${prompts.length - noisy.length} of ${prompts.length}`);
  if (process.env.SHOW_MISSES) t.diagnostic(noisy.join("\n"));
  assert.ok(noisy.length <= prompts.length / 10, noisy.join("\n"));
});

test("recall still has most of what a question is about", async (t) => {
  const recalled = async (prompt) =>
    pluck((await recall(prompt)).split("\n").slice(2, -1).map(JSON.parse), "text");
  const ofEntries = entries.flatMap(([text, ...asked]) => asked.map((query) => ({ query, evidence: [text] })));
  assert.ok((await measure(t, "recall of entries", ofEntries, recalled)) >= 0.75);
  assert.ok((await measure(t, "recall of messages", questions, recalled)) >= 0.5);
});
