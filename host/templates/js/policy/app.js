// A Creel policy. `creel build` makes the .wasm, and `npm test` runs the test.
import { allow, deny, Policy } from "./creel/policy.js";
import * as is from "./creel/schema.js";

/** Denies every destructive tool that the caller's profile does not name. */
export const policy = new Policy({
  settings: { allow: is.optional(is.array(is.string())) },

  before({ tool }, _args, settings) {
    if (tool.conduct.effect !== "destructive" || settings.allow?.includes(tool.name)) {
      return allow();
    }
    return deny("allow", `\`${tool.name}\` is destructive, and \`allow\` does not list it.`);
  },
});
