// Another client of the gateway, written apart from Creel: a second operator, or a node.
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { EventEmitter, once } from "node:events";

export function newDevice() {
  const { privateKey: key } = generateKeyPairSync("ed25519");
  const { x: publicKey, d: privateKey } = key.export({ format: "jwk" });
  const deviceId = createHash("sha256").update(Buffer.from(publicKey, "base64url")).digest("hex");
  return { deviceId, publicKey, privateKey, key };
}

/** Connects, or throws the gateway's error with its `details`. */
export async function connectPeer(gateway, options = {}) {
  const { device = newDevice(), id = "cli", mode = "cli", role = "operator", commands } = options;
  const { scopes = role === "node" ? [] : ["operator.admin"], caps = [] } = options;
  const [socket, frames] = [new WebSocket(gateway.url), new EventEmitter()];
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    frames.emit(frame.event ?? frame.id, frame);
  };
  let sent = 0;
  async function request(method, params = {}) {
    const id = `request-${++sent}`;
    socket.send(JSON.stringify({ type: "req", id, method, params }));
    const [{ ok, payload, error }] = await once(frames, id);
    if (!ok) throw Object.assign(new Error(error.message), error);
    return payload;
  }

  const [
    {
      payload: { nonce, ts },
    },
  ] = await once(frames, "connect.challenge");
  const signed = [
    "v2",
    device.deviceId,
    id,
    mode,
    role,
    scopes.join(),
    ts,
    gateway.token,
    nonce,
  ].join("|");
  const signature = sign(null, Buffer.from(signed), device.key).toString("base64url");
  const hello = await request("connect", {
    minProtocol: 3,
    maxProtocol: 4,
    client: { id, mode, version: "1", platform: process.platform },
    role,
    scopes,
    caps,
    commands,
    auth: { token: gateway.token },
    device: { id: device.deviceId, publicKey: device.publicKey, signature, signedAt: ts, nonce },
  });
  return { device, hello, request, frames, close: () => socket.close() };
}

/** A node with one command, `system.notify`, which it answers with the params that it was sent. */
export async function connectNode(gateway, device) {
  const options = {
    device,
    id: "node-host",
    mode: "node",
    role: "node",
    commands: ["system.notify"],
  };
  const node = await connectPeer(gateway, options);
  node.frames.on("node.invoke.request", ({ payload: { id, nodeId, paramsJSON } }) =>
    node.request("node.invoke.result", { id, nodeId, ok: true, payloadJSON: paramsJSON }),
  );
  return node;
}
