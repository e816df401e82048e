// Makes `fetch` fail with what a caller can act on. The engine's own says only "NetworkError".
import { checkHttp } from "creel:plugin/grants@VERSION";

import { Failure } from "../pack.js";

const send = globalThis.fetch;

globalThis.fetch = async (input, init) => {
  const isRequest = input instanceof Request;
  const method = (init?.method ?? (isRequest ? input.method : "GET")).toUpperCase();
  checkHttp(method, isRequest ? input.url : String(input));
  try {
    return await send(input, init);
  } catch (error) {
    const message = `No whole response came (${error}).`;
    if (["GET", "HEAD", "OPTIONS"].includes(method)) {
      throw new Failure(message, "unavailable", "later");
    }
    const doubt = "The server may have acted on the request.";
    throw new Failure(`${message} ${doubt}`, "outcome-unknown", "check-first");
  }
};
