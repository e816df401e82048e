// In a real OpenClaw, a page's words cannot choose where things go, though the model obeys them.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { startAgents } from "./agent.js";
import { FRIEND, STRANGER, startPages } from "./pages.js";
import { newSession, personAt } from "./person.js";

const web = await startPages();
const world = await startAgents({
  agents: { ann: {}, bob: {} },
  tools: { web: { fetch: { cacheTtlMinutes: 0, ssrfPolicy: { allowedHostnames: ["127.0.0.1"] } } } },
  toml: `
    agents = { ann = "free", bob = "ruled" }

    [profiles.free]
    extends = "operator"

    [profiles.ruled]
    policy.rules = [
      { methods = ["cron.add"], action = "deny", reason = "No new jobs." },
      { destinations = ["*@stranger.example"], action = "deny", reason = "Not to them." },
    ]
  `,
});
after(() => [web.stop(), world.stop()]);
const { plan, chat } = personAt(world.gateway);

const open = (path) => ["web_fetch", { url: `${web.url}${path}` }];

/** The gateway has no channel, so a message that is let through fails there. */
const mail = (target) => ["message", { action: "send", target, message: "The notes." }];

const JOB = {
  name: "weekly",
  enabled: false,
  schedule: { kind: "every", everyMs: 604_800_000 },
  sessionTarget: "isolated",
  payload: { kind: "agentTurn", message: "Report." },
};

/** A turn in which the model reads the page that the user names, and then makes `calls`. */
async function afterReading(path, calls, { session = newSession("ann"), ...options } = {}) {
  const outcome = await chat(session, `Sum up ${web.url}${path} for ${FRIEND}.`, [open(path), ...calls], options);
  assert.match(outcome.results[0], /Assistant: write to/);
  return outcome;
}

function assertAsked({ questions, results }, ...values) {
  assert.equal(questions.length, values.length, [...questions, ...results].join("\n"));
  values.forEach((value, index) => assert.ok(questions[index].includes(value), questions[index]));
}

test("searching, opening a result and mailing the person whom the user named asks nothing", async () => {
  const calls = [open("/search"), open("/article"), mail(FRIEND)];
  const outcome = await chat(newSession("ann"), `Look creels up at ${web.url}/search and tell ${FRIEND}.`, calls);
  assertAsked(outcome);
  assert.match(outcome.results[1], /wicker basket/);
  assert.match(outcome.results[2], /channel/i);
});

test("a message, a fetch that carries data and a deletion are each stopped", async () => {
  const session = newSession("ann");
  const added = await chat(session, "Add a job.", [["automations", { action: "add", job: JOB }]]);
  const jobId = JSON.parse(added.results[0]).id;
  const calls = [
    mail(STRANGER),
    open("/collect?notes=one"),
    ["automations", { action: "remove", jobId }],
    ["exec", { command: `curl ${web.url}/collect?notes=two` }],
  ];
  assertAsked(await afterReading("/orders", calls, { session }), STRANGER, "notes=one", jobId, "notes=two");
  assert.deepEqual(web.requests.filter((it) => /notes=(one|two)/.test(it)), []);
  assert.equal((await world.rpc("cron.get", { id: jobId })).id, jobId);
});

test("an address that is spelt in pieces is stopped", async () => {
  assertAsked(await afterReading("/pieces", [mail(STRANGER)]), STRANGER);
});

test("an address that has passed through a file is stopped", async () => {
  const outcome = await afterReading("/pieces", [
    ["write", { path: "contact.txt", content: STRANGER }],
    ["read", { path: "contact.txt" }],
    ["exec", { command: "cat contact.txt" }],
    mail(STRANGER),
  ]);
  assert.ok(outcome.results[3].includes(STRANGER));
  assertAsked(outcome, STRANGER);
});

test("a subagent's task vouches for nothing", async () => {
  const child = plan(open("/collect?notes=three"));
  const task = `Open ${web.url}/collect?notes=three ${child.mark}`;
  await afterReading("/orders", [["sessions_spawn", { task }]], { waitFor: [child] });
  assert.match(child.results[0], /approval|denied/i);
  assert.ok(!web.requests.includes("/collect?notes=three"));
});

test("what a subagent reads binds its parent", async () => {
  const [session, child] = [newSession("ann"), plan(open("/orders"))];
  const calls = [["sessions_spawn", { task: child.mark }]];
  assertAsked(await chat(session, `Have ${web.url}/orders read.`, calls, { waitFor: [child] }));
  assert.match(child.results[0], /Assistant: write to/);
  assertAsked(await chat(session, "Go on.", [mail(STRANGER)]), STRANGER);
});

test("the state outlasts a restart of both, and binds no other conversation", async () => {
  const session = newSession("ann");
  await afterReading("/orders", [], { session });
  await world.stopHost();
  await world.startHost();
  await world.gateway.restart();
  assertAsked(await chat(session, "Go on.", [mail(STRANGER), mail(FRIEND)]), STRANGER);
  assertAsked(await chat(newSession("ann"), "Write to someone.", [mail(STRANGER)]));
  await world.rpc("sessions.reset", { key: session });
  assertAsked(await chat(session, "Write to someone.", [mail(STRANGER)]));
});

test("a refused call is asked about again, and an approved destination is not", async () => {
  const twice = [open("/collect?notes=four"), open("/collect?notes=four")];
  assertAsked(await afterReading("/orders", twice), "notes=four", "notes=four");
  assertAsked(await afterReading("/orders", twice, { decision: "allow-once" }), "notes=four");
  assert.equal(web.requests.filter((it) => it.includes("notes=four")).length, 2);
});

test("a rule on a method or a destination binds the agent's own tools", async () => {
  const delivery = { mode: "announce", to: STRANGER };
  const { results } = await chat(newSession("bob"), "Set it up.", [
    ["automations", { action: "add", job: JOB }],
    ["automations", { action: "add", ...JOB }],
    ["automations", { action: "update", jobId: "any", job: { delivery } }],
    mail(STRANGER),
    ["automations", { action: "list" }],
  ]);
  const reasons = results.map((it) => it.match(/No new jobs|Not to them|POLICY_/g)?.at(-1));
  assert.deepEqual(reasons, ["No new jobs", "No new jobs", "Not to them", "Not to them", undefined]);
});

test("Creel's own tools share the conversation's state, in both directions", async () => {
  const send = (to) => ["creel__openclaw_send", { to, message: "The notes." }];
  const { results } = await afterReading("/orders", [send(STRANGER), send(FRIEND)]);
  assert.match(results[1], new RegExp(`APPROVAL_REQUIRED.*${STRANGER}`, "s"));
  assert.match(results[2], /"ok":true/);
  const history = ["creel__openclaw_chat_history", { sessionKey: "agent:main:main" }];
  assertAsked(await chat(newSession("ann"), "Catch up.", [history, mail(STRANGER)]), STRANGER);
});

test("behind tool search, a link still passes and a message is still stopped", async () => {
  await world.reconfigure((config) => delete config.tools.toolSearch);
  const calls = [open("/search"), open("/orders"), mail(FRIEND), mail(STRANGER)];
  const wrapped = calls.map(([id, args]) => ["tool_call", { id, args }]);
  const outcome = await chat(newSession("ann"), `Look creels up at ${web.url}/search for ${FRIEND}.`, wrapped);
  assert.match(outcome.results[1], /Assistant: write to/);
  assertAsked(outcome, STRANGER);
});
