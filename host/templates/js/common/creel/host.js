// What a policy can ask of the host. Outside a component these are stand-ins, for tests to replace.

/** @type {Map<string, string>} */
const kept = new Map();

/** What the call or request that is being judged touches, as in wit/facts.wit. */
export const facts = {
  /** Whether anything says what it touches. It costs far less than `current`. */
  isLabelled: () => false,

  /** @type {() => Record<string, any>} */
  current: () => ({}),

  /**
   * The arguments that the facts were found in, for `after`.
   * @type {() => Record<string, any>}
   */
  arguments: () => ({}),

  /**
   * A path as the facts would give it.
   * @type {(path: string) => string}
   */
  resolve: (path) => path,
};

/** State for the caller's conversation, as in wit/conversation.wit. It needs the `counters` grant. */
export const conversation = {
  /** Whether an agent's hooks report its prompts. */
  hearsPrompts: () => true,

  /** Whether nothing that was set has been lost. */
  isWhole: () => true,

  /** @type {(keys: string[]) => (string | undefined)[]} */
  get: (keys) => keys.map((key) => kept.get(key)),

  /** @type {(entries: Record<string, string>, lifetimeMs?: number) => void} */
  set: (entries) => Object.entries(entries).forEach(([key, value]) => kept.set(key, value)),
};
