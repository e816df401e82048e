// Events, as far as AbortController needs them.

export class Event {
  /** @param {string} type */
  constructor(type) {
    this.type = type;
  }
}

export class EventTarget {
  /** @type {{ type: string, listener: (event: Event) => void, once: boolean }[]} */
  #listeners = [];

  /** @type {(type: string, listener: (event: Event) => void, options?: { once?: boolean }) => void} */
  addEventListener(type, listener, options) {
    this.removeEventListener(type, listener);
    this.#listeners.push({ type, listener, once: options?.once ?? false });
  }

  /** @type {(type: string, listener: (event: Event) => void) => void} */
  removeEventListener(type, listener) {
    this.#listeners = this.#listeners.filter((it) => it.type !== type || it.listener !== listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    Object.assign(event, { target: this });
    /** @type {any} */ (this)[`on${event.type}`]?.(event);
    for (const { type, listener, once } of this.#listeners.filter((it) => it.type === event.type)) {
      if (once) this.removeEventListener(type, listener);
      listener.call(this, event);
    }
    return true;
  }
}

export class AbortSignal extends EventTarget {
  aborted = false;
  /** @type {unknown} */
  reason;

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const controller = new AbortController();
    controller.abort(reason);
    return controller.signal;
  }

  /** @param {number} ms */
  static timeout(ms) {
    const controller = new AbortController();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => controller.abort(reason), ms);
    return controller.signal;
  }

  /** @param {AbortSignal[]} signals */
  static any(signals) {
    const controller = new AbortController();
    for (const signal of signals) {
      if (signal.aborted) controller.abort(signal.reason);
      signal.addEventListener("abort", () => controller.abort(signal.reason));
    }
    return controller.signal;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason = new DOMException("This operation was aborted", "AbortError")) {
    if (this.signal.aborted) return;
    Object.assign(this.signal, { aborted: true, reason }).dispatchEvent(new Event("abort"));
  }
}
