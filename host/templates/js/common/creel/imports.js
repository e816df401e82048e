// The host's interfaces, by their names in wit/. The engine provides them in a component, and
// testing.js outside one.

const KEY = Symbol.for("creel.imports");

/** @type {Record<string, any>} */
export const imports = /** @type {any} */ (globalThis)[KEY] ?? {};

/** @type {(name: string) => any} */
export function need(name) {
  if (imports[name]) return imports[name];
  throw new Error("There is no host here. In a test, call `fakeHost()` from creel/testing.js first.");
}
