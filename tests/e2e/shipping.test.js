// A signed pack's way through a real OCI registry that wants a password.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { newUser } from "./author.js";
import { freePort, ROOT, until } from "./gateway.js";

const [host, password] = [`127.0.0.1:${await freePort()}`, randomUUID()];
const login = {
  CREEL_REGISTRY: host,
  CREEL_REGISTRY_USERNAME: "author",
  CREEL_REGISTRY_PASSWORD: password,
};
const [author, operator] = [newUser(login), newUser(login)];
const FILE = "weather/weather.wasm";
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

function get(path) {
  const headers = {
    accept: "application/vnd.oci.image.manifest.v1+json",
    authorization: `Basic ${btoa(`author:${password}`)}`,
  };
  return fetch(`http://${host}/v2/${path}`, { headers });
}

let registry, publisher, pinned;

before(async () => {
  // The registry reads bcrypt alone, which the C library has and Node lacks.
  const bcrypt = ["-e", 'print crypt($ARGV[0], q($2b$04$) . "." x 22)', password];
  writeFileSync(author.path("htpasswd"), `author:${execFileSync("perl", bcrypt)}\n`);
  const config = {
    version: "0.1",
    storage: { filesystem: { rootdirectory: author.path("store") } },
    http: { addr: host },
    auth: { htpasswd: { realm: "test", path: author.path("htpasswd") } },
  };
  writeFileSync(author.path("registry.yml"), JSON.stringify(config));
  const program = execFileSync(join(ROOT, "tests/setup/registry.sh"), { encoding: "utf8" }).trim();
  registry = spawn(program, ["serve", author.path("registry.yml")], { stdio: "ignore", env: {} });
  await until("the registry", () => get("").then(({ ok }) => ok, () => false));

  await author.creel("new", "pack", "weather");
  await author.creel("build", "weather");
  publisher = (await author.creel("sign", FILE)).trim();
  pinned = (await author.creel("push", FILE, `${host}/team/weather:1`)).trim();
});

after(async () => {
  if (registry?.kill()) await once(registry, "exit");
});

test("the registry holds the file in the CNCF layout", async () => {
  const manifest = await (await get("team/weather/manifests/1")).text();
  assert.equal(pinned, `${host}/team/weather@sha256:${sha256(manifest)}`);
  const { config, layers } = JSON.parse(manifest);
  const digest = `sha256:${sha256(readFileSync(author.path(FILE)))}`;
  assert.equal(config.mediaType, "application/vnd.wasm.config.v0+json");
  assert.partialDeepStrictEqual(layers, [{ mediaType: "application/wasm", digest }]);
  assert.partialDeepStrictEqual(await (await get(`team/weather/blobs/${config.digest}`)).json(), {
    architecture: "wasm",
    os: "wasip2",
    layerDigests: [digest],
    component: { exports: ["creel:plugin/tools@0.1.1"] },
  });
});

test("an operator adds it by tag or by digest, and calls it", async () => {
  await operator.creel("add", `${host}/team/weather:1`, "--yes", "--publisher", publisher);
  assert.ok(operator.config().includes(`publisher = "${publisher}"`));
  assert.equal(await operator.call("echo", { text: "shipped" }), "shipped\n");
  assert.match(await operator.creel("add", `oci://${pinned}`), /Upgraded `weather`/);
});

test("a wrong password or a missing tag is explained", async () => {
  for (const stranger of [newUser(), newUser({ ...login, CREEL_REGISTRY_PASSWORD: randomUUID() })]) {
    await assert.rejects(stranger.creel("add", pinned, "--yes"), /refused access.*CREEL_REGISTRY=/);
    await assert.rejects(stranger.creel("push", author.path(FILE), `${host}/x:1`), /refused access/);
  }
  await assert.rejects(operator.creel("add", `${host}/team/weather:9`, "--yes"), /404/);
});

test("an upgrade from another publisher is refused", async () => {
  const before = operator.config();
  await author.creel("sign", FILE, "--key", "other.json");
  await author.creel("push", FILE, `${host}/team/weather:2`);
  const upgrade = operator.creel("add", `${host}/team/weather:2`, "--yes");
  await assert.rejects(upgrade, new RegExp(`not by the pinned publisher ${publisher}`));
  assert.equal(operator.config(), before);
});

test("a changed byte is refused, in the registry, in a file and once installed", async () => {
  function changeAByte(path) {
    const bytes = readFileSync(path);
    bytes[bytes.indexOf("Returns its text")] ^= 0x20;
    writeFileSync(path, bytes);
  }
  const digest = operator.config().match(/sha256 = "(.*)"/)[1];
  const blob = author.path("store/docker/registry/v2/blobs/sha256", digest.slice(0, 2), digest, "data");
  changeAByte(blob);
  await assert.rejects(operator.creel("add", pinned, "--yes"), /does not have the digest/);
  await assert.rejects(operator.creel("add", blob, "--yes"), /changed after it was signed/);

  changeAByte(operator.path("creel", operator.config().match(/source = "(.*)"/)[1]));
  await assert.rejects(operator.call("echo", { text: "shipped" }), /TOOL_NOT_ALLOWED/);
  assert.match(await operator.creel("list"), /weather +broken: .* not the pinned one/);
});
