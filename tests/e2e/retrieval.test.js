// How well search finds the answers to a model-labelled set of questions, beside plain stemmed
// BM25 (SQLite's FTS5 with the Porter stemmer), by keywords and with a real embedding model.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { holds, newHome, pluck, startCreel } from "./creel.js";
import { startEmbeddings } from "./memory/servers.js";

const rows = readFileSync(join(import.meta.dirname, "memory/questions.tsv"), "utf8")
  .split("\n")
  .filter((line) => line && !line.startsWith("#"))
  .map((line) => line.split("\t"));
const memories = rows.map(([memory]) => memory);
const questions = rows.flatMap(([answer, ...asked]) => asked.map((query) => ({ query, answer })));
const chinese = questions.filter(({ query }) => /\p{Script=Han}/u.test(query));
const english = questions.filter((question) => !chinese.includes(question));

/** The mean reciprocal rank of the answers among the first ten results. */
async function measure(t, name, asked, find) {
  const ranks = [];
  for (const { query, answer } of asked) ranks.push((await find(query)).indexOf(answer) + 1);
  const mrr = ranks.reduce((sum, rank) => sum + (rank && 1 / rank), 0) / ranks.length;
  const first = ranks.filter((rank) => rank === 1).length;
  t.diagnostic(`${name}: MRR@10 ${mrr.toFixed(3)}, first for ${first} of ${ranks.length}`);
  return mrr;
}

function plainBm25() {
  const database = new DatabaseSync(":memory:");
  database.exec("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')");
  for (const text of memories) database.prepare("INSERT INTO notes VALUES (?)").run(text);
  const select = "SELECT text FROM notes(?) ORDER BY rank LIMIT 10";
  const anyWord = (query) =>
    query
      .match(/[\p{L}\p{N}]+/gu)
      .map((word) => `"${word}"`)
      .join(" OR ");
  return (query) => pluck(database.prepare(select).all(anyWord(query)), "text");
}

async function startMemory(t, toml) {
  const { client, close } = await startCreel(newHome(toml));
  t.after(close);
  async function call(verb, args) {
    const { isError, content } = await client.callTool({
      name: `powercontext_memory_${verb}`,
      arguments: args,
    });
    assert.ok(!isError, content[0].text);
    return JSON.parse(content[0].text);
  }
  for (const text of memories) await call("store", { text });
  return { call, find: async (query) => pluck((await call("search", { query })).results, "text") };
}

test("keyword search beats plain stemmed BM25", async (t) => {
  const [{ find }, plain] = [await startMemory(t), plainBm25()];
  for (const [language, asked] of Object.entries({ english, chinese })) {
    const baseline = await measure(t, `BM25, ${language}`, asked, plain);
    assert.ok((await measure(t, `keywords, ${language}`, asked, find)) > baseline);
  }
});

test("hybrid search finds by meaning, falls back to keywords, and catches up", async (t) => {
  let model = await startEmbeddings();
  t.after(() => model.stop());
  const { call, find } = await startMemory(
    t,
    `[components.memory]
    config.embeddings = { url = "${model.url}/v1/embeddings", model = "all-MiniLM-L6-v2", timeout-ms = 15000 }
    grant.http = [{ origin = "${model.url}", read-methods = ["POST"] }]`,
  );
  const hybrid = await measure(t, "hybrid, english", english, find);
  assert.ok(hybrid > (await measure(t, "keywords, english", english, (await startMemory(t)).find)));
  await measure(t, "hybrid, chinese", chinese, find);
  holds(await call("search", { query: "tooth doctor", maxResults: 1 }), {
    mode: "hybrid",
    results: [{ text: "The dentist appointment is on Thursday at 15:30." }],
  });

  await model.stop();
  const fallback = await call("search", { query: "dentist" });
  holds(fallback, { mode: "keyword", count: 1 });
  assert.match(fallback.notice, /keywords alone, as the embeddings endpoint failed/);
  const text = "The user plays the cello in an orchestra.";
  const { citation } = await call("store", { text });

  model = await startEmbeddings(model.port);
  assert.equal((await find("cello"))[0], text);
  await call("store", { text: "The ferry leaves at six." });
  assert.equal((await find("musical instrument"))[0], text);
  await call("retire", { citation });
  assert.ok(!(await find("musical instrument")).includes(text));
});
