import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";

import { holds } from "../creel.js";
import { CURRENT } from "../gateway.js";

export function setUp({ call, fails, gateway }) {
  test("a gateway is saved and shown without its token", async () => {
    holds(await call("setup_show"), { configured: false });
    await call("setup", { instance: "work", gatewayUrl: gateway.url, gatewayToken: gateway.token });
    await call("setup_select_default", { instance: "work" });
    holds(await call("device_status"), { instance: "work", paired: true });
    holds(await call("setup_show"), {
      gatewayUrl: gateway.url,
      hasToken: true,
      hasDeviceToken: true,
    });
    holds(await call("setup_list"), { defaultInstance: "work", instances: [{ source: "store" }] });
    await fails("setup_show", { instance: "absent" }, /^PARAM_INVALID/);
  });

  test("every advertised method can be found, and those with no tool can be sent", async () => {
    const { methods, serverVersion } = await call("introspect");
    assert.deepEqual([serverVersion, methods.length], [CURRENT, 459]);
    const known = new Set();
    for (const effect of ["read", "write", "destructive"]) {
      for (const { method } of (await call("find", { effect, limit: 500 })).methods)
        known.add(method);
    }
    assert.deepEqual(
      methods.filter((method) => !known.has(method)),
      [],
    );

    const found = await call("find", { query: "sessions.groups.put", instance: "work" });
    holds(found.methods[0], {
      effect: "destructive",
      advertised: true,
      schema: { required: ["names"] },
    });
    await call("call", { method: "sessions.groups.put", params: { names: ["Errands"] } });
    holds(await call("read", { method: "sessions.groups.list" }), {
      groups: [{ name: "Errands" }],
    });
  });
}

export function tearDown({ call }) {
  test("repairing makes a new device, and clearing forgets the gateway", async () => {
    const before = await call("device_status");
    assert.ok(existsSync((await call("device_repair")).backupPath));
    const now = await call("device_status");
    assert.ok(now.paired && now.deviceId !== before.deviceId);
    holds(await call("setup_clear"), { cleared: ["work"] });
    holds(await call("setup_show"), { configured: false });
  });
}
