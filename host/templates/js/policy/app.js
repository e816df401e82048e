// A Creel policy. `creel build` makes the .wasm, and `npm test` runs the test.
import * as z from "zod";

import { allow, deny, Policy } from "./creel/policy.js";

/** Denies every destructive tool that the caller's profile does not name. */
export const policy = new Policy({
  settings: { allow: z.array(z.string()).default([]) },

  before({ tool }, _args, settings) {
    if (tool.conduct.effect !== "destructive" || settings.allow.includes(tool.name)) {
      return allow();
    }
    return deny("allow", `\`${tool.name}\` is destructive, and \`allow\` does not list it.`);
  },
});
