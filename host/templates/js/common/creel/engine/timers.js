// Timers, which loop.js runs.

/** @type {Set<Timer>} */
export const timers = new Set();

class Timer {
  /**
   * @param {() => void} run
   * @param {number} delay
   * @param {boolean} repeats
   */
  constructor(run, delay, repeats) {
    this.run = run;
    this.delay = Math.max(Number(delay) || 0, 0);
    this.repeats = repeats;
    this.due = performance.now() + this.delay;
    timers.add(this);
  }

  // As in Node. No timer keeps a call from ending.
  ref = () => this;
  unref = () => this;
}

/** @type {(repeats: boolean) => (run: Function, delay: number, ...args: unknown[]) => Timer} */
const setTimer = (repeats) => (run, delay, ...args) => new Timer(() => run(...args), delay, repeats);
/** @type {(timer: Timer) => void} */
const clearTimer = (timer) => void timers.delete(timer);

Object.assign(globalThis, {
  setTimeout: setTimer(false),
  setInterval: setTimer(true),
  setImmediate: (/** @type {Function} */ run, /** @type {unknown[]} */ ...args) => setTimer(false)(run, 0, ...args),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  clearImmediate: clearTimer,
});
