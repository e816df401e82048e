// A Creel tool pack. `creel build` makes the .wasm, and `npm test` runs the test.
import { Pack } from "./creel/pack.js";
import * as is from "./creel/schema.js";

export const pack = new Pack({ config: {}, capabilities: [] });

pack.tool(
  "echo",
  {
    description: "Returns its text unchanged.",
    effect: "read",
    scopeFree: true,
    input: { text: is.string("What to say back.") },
  },
  ({ text }) => text,
);
