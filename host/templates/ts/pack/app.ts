// A Creel tool pack. `creel build` makes the .wasm, and `npm test` runs the test.
import * as z from "zod";

import { Pack } from "./creel/pack.js";

export const pack = new Pack();

pack.tool(
  "echo",
  {
    description: "Returns its text unchanged.",
    effect: "read",
    scopeFree: true,
    input: { text: z.string().describe("What to say back.") },
  },
  ({ text }) => text,
);
