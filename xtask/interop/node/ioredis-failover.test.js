// The cluster and Sentinel clients of ioredis, through failovers of the deployment at REDIS_URL.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Cluster, Redis } from "ioredis";

const { REDIS_URL, CONTROL_URL } = process.env;
assert(REDIS_URL && CONTROL_URL, "REDIS_URL and CONTROL_URL are not set");
const [scheme, place] = REDIS_URL.split("://");
const [seeds, name] = place.split("/");
const nodes = seeds.split(",").map((seed) => {
  const [host, port] = seed.split(":");
  return { host, port: Number(port) };
});

const redis =
  scheme === "redis+cluster" ? new Cluster(nodes) : new Redis({ sentinels: nodes, name });
// Without a listener, each lost connection would be printed.
redis.on("error", () => {});
const control = new Redis(CONTROL_URL);
after(() => {
  redis.disconnect();
  control.disconnect();
});

/** @param {string[]} words */
const mini = async (...words) => String(await control.call("MINI", ...words));

test("one client lives through a crash and a planned failover", async () => {
  assert.equal(await redis.incr("count"), 1);

  const first = await mini("PRIMARY", "count");
  await mini("NODE", first, "STOP");
  await mini("CLOCK", "ADVANCE", "31000");
  assert.equal(await redis.incr("count"), 2);

  await mini("NODE", first, "RESTART", "WITHOUT-DATA");
  await mini("CLOCK", "ADVANCE", "11000");
  assert.equal(await mini("NODE", first, "FAIL-OVER"), first);
  assert.equal(await redis.incr("count"), 3);
  assert.equal(await mini("NODE", first, "RUN", "GET", "count"), "3");
});
