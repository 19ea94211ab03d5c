// The installed package, as a user's tests meet it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Redis } from "ioredis";
import { ControlError, start } from "resp-server-mini";

/** @param {number} port */
async function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  const isOpen = await once(socket, "connect").then(Boolean, () => false);
  socket.destroy();
  return isOpen;
}

test("a fault counts its hits and takes its value", async () => {
  const server = await start({ user: ["default off", "app on >secret ~* +@all"] });
  const redis = new Redis(server.url, { username: "app", password: "secret" });
  const fault = await server.fault({ error: "ERR out of luck" }, { key: "cart:*", skip: 1 });
  assert.equal(await redis.get("cart:1"), null);
  await assert.rejects(redis.get("cart:1"), /out of luck/);
  assert.equal(await fault.hits(), 1);
  await server.reset();
  assert.equal(await redis.get("cart:1"), null);
  await assert.rejects(server.fault({ delay: 5 }, { commands: ["gte"] }), ControlError);
  redis.disconnect();
  await server.stop();
  assert.equal(await isListening(server.addresses[0].port), false);
});

test("sentinels name the new primary", async () => {
  const server = await start({ sentinels: 3, replicas: 1 });
  await server.run("SET", "cart", "füll");
  const primary = await (await server.primary()).failOver();
  const redis = new Redis({ sentinels: server.addresses, name: "mymaster" });
  assert.equal(await redis.get("cart"), "füll");
  assert.match(await redis.info("server"), new RegExp(`tcp_port:${primary.address.split(":")[1]}`));
  assert.equal(await primary.role(), "primary");
  redis.disconnect();
  await server.stop();
});

test("a refused setting is named", async () => {
  await assert.rejects(start({ maxmemoryPolicy: "hope" }), /maxmemory-policy: argument/);
});

for (const [ending, rest] of [
  ["ends by itself", ""],
  ["is killed", "process.kill(process.pid, 'SIGKILL')"],
]) {
  test(`a server does not outlive a test that ${ending}`, { timeout: 60_000 }, async () => {
    const script = `require("resp-server-mini").start().then((server) => {
      console.log(String(server.addresses[0].port));
      process.stdin.on("end", () => { ${rest} }).resume();
    })`;
    const child = spawn(process.execPath, ["--eval", script]);
    const port = Number(await once(child.stdout, "data"));
    assert.equal(await isListening(port), true);
    child.stdin.end();
    await once(child, "exit");
    while (await isListening(port)) await setTimeout(10);
  });
}
