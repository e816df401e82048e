// The event loop. An export must return its answer, and the engine runs its own promises only in
// between exports. So the build rewrites `async`, and promises are ones that this loop runs.
// The library looks for timers as it loads.
import { timers } from "./timers.js";

// @ts-expect-error It has no types of its own.
import polyfill from "promise-polyfill";
import { subscribeDuration } from "wasi:clocks/monotonic-clock@0.2.0";
import { poll } from "wasi:io/poll@0.2.0";

/** @import { Pollable } from "wasi:io/poll@0.2.0" */

/** @type {PromiseConstructor} */
const Promise = polyfill;

/** @type {(() => void)[]} */
let jobs = [];
/** @type {Map<Pollable, () => void>} */
const waits = new Map();
/** @type {Map<() => boolean, (value?: unknown) => void>} */
const conditions = new Map();

/** @type {(job: () => void) => void} */
const queueMicrotask = (job) => void jobs.push(job);

Object.assign(Promise, {
  _immediateFn: queueMicrotask,
  _unhandledRejectionFn: (/** @type {unknown} */ error) => console.error("A promise was rejected, and nothing caught it:", error),
  // The engine's own work with any class of promise, and take any iterable.
  all: globalThis.Promise.all,
  allSettled: globalThis.Promise.allSettled,
  any: globalThis.Promise.any,
  race: globalThis.Promise.race,
  withResolvers: globalThis.Promise.withResolvers,
  try: (/** @type {Function} */ run, /** @type {unknown[]} */ ...args) => new Promise((resolve) => resolve(run(...args))),
});
Object.defineProperty(Promise.prototype, Symbol.toStringTag, { value: "Promise" });
Object.assign(Array, {
  /**
   * @param {any} items
   * @param {(item: unknown, index: number) => unknown} map
   */
  async fromAsync(items, map = (item) => item) {
    const all = [];
    for await (const item of items) all.push(await map(item, all.length));
    return all;
  },
});
Object.assign(globalThis, { Promise, queueMicrotask });

/**
 * Waits for the host, or until the signal fires.
 * @type {(pollable: Pollable, signal?: AbortSignal) => Promise<void>}
 */
export async function ready(pollable, signal) {
  /** @type {PromiseWithResolvers<void>} */
  const { promise, resolve } = Promise.withResolvers();
  const wake = () => resolve();
  waits.set(pollable, wake);
  signal?.addEventListener("abort", wake);
  await promise;
  signal?.removeEventListener("abort", wake);
  waits.delete(pollable);
  drop(pollable);
  signal?.throwIfAborted();
}

/** @type {(...resources: any[]) => void} */
export const drop = (...resources) => resources.forEach((resource) => resource?.[Symbol.dispose]());

/**
 * Waits until something holds, or nothing is left that could make it hold.
 * @type {(holds: () => boolean) => Promise<unknown>}
 */
export const until = (holds) => new Promise((resolve) => conditions.set(holds, resolve));

/**
 * Runs `work`, and the loop until it has an answer.
 * @template T
 * @param {() => T} work
 * @returns {Awaited<T>}
 */
export function settle(work) {
  /** @type {(() => any) | undefined} */
  let answer;
  Promise.resolve(work()).then(
    (value) => (answer = () => value),
    (error) =>
      (answer = () => {
        throw error;
      }),
  );
  for (;;) {
    while (jobs.length) {
      const due = jobs;
      jobs = [];
      for (const job of due) job();
    }
    if (answer) return answer();
    turn();
  }
}

function turn() {
  const timer = [...timers].sort((a, b) => a.due - b.due).at(0);
  const isIdle = !waits.size && [...timers].every((it) => it.repeats);
  for (const [holds, resolve] of conditions) {
    if (isIdle || holds()) return conditions.delete(holds) && resolve();
  }
  if (!timer && !waits.size) throw new Error("It waits for a promise that nothing can settle.");
  const alarm = timer && subscribeDuration(BigInt(Math.ceil(Math.max(timer.due - performance.now(), 0) * 1e6)));
  const pollables = [...waits.keys(), ...(alarm ? [alarm] : [])];
  const woken = Array.from(poll(pollables), (index) => pollables[index]);
  drop(alarm);
  woken.forEach((pollable) => waits.get(pollable)?.());
  if (!timer || !alarm || !woken.includes(alarm)) return;
  timer.due = performance.now() + timer.delay;
  if (!timer.repeats) timers.delete(timer);
  timer.run();
}
