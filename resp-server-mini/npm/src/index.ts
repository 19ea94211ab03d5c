/** A Redis server for integration tests, with a clock and faults that a test controls. */

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { Control, type Reply, type Word } from "./control.js";
import { type Aim, Clock, type Effect, type Fault, kebabCase, Node } from "./handles.js";

export { ControlError, type Reply, type Word } from "./control.js";
export { type Aim, Clock, type Effect, type Fault, Node, type Role } from "./handles.js";

const PROGRAM = join(__dirname, "..", "bin", "resp-server-mini");
const CONTROL_LINE = "Control: ";

type Value = string | number | boolean;

/**
 * Any other key is a directive of redis.conf, as `maxmemoryPolicy` or `"maxmemory-policy"`. One that
 * can be repeated, such as `user`, takes an array.
 */
export interface Options {
  /** A redis.conf. The other options win over it. */
  configFile?: string;
  /** The server to stand in for. */
  compat?: "6.2" | "7.2" | "7.4" | "8.8" | "valkey-9.1";
  /** So many primaries form a Redis Cluster. */
  cluster?: number;
  /** Each primary has so many. */
  replicas?: number;
  /** So many watch the primary, which they call mymaster. */
  sentinels?: number;
  /** Makes every random choice the same in each run. */
  seed?: number;
  /** How many commands `takeLog` can give. */
  logCommands?: number;
  [directive: string]: Value | Value[] | undefined;
}

export interface Address {
  host: string;
  port: number;
}

/** A lone server or a whole deployment, in a process of its own. */
export class Server {
  /** For a client. That of a cluster or of sentinels lists their addresses. */
  readonly url: string;
  /** The hosts and ports in `url`, for a client that takes no such URL. */
  readonly addresses: Address[];
  readonly clock: Clock;
  /** Ends the process, without saving. */
  readonly stop: () => Promise<void>;
  readonly #control: Control;

  /** @internal */
  constructor(url: string, control: Control, stop: () => Promise<void>) {
    this.url = url;
    this.addresses = addressesIn(url);
    this.clock = new Clock(control);
    this.stop = stop;
    this.#control = control;
  }

  /** The first primaries, then their replicas, then the sentinels. */
  nodes(): Promise<Node[]> {
    return this.#nodesWhere(() => true);
  }

  /** The node that takes writes now. In a cluster, those to `key`. */
  async primary(key: Word = ""): Promise<Node> {
    return new Node(this.#control, await this.#control.ask<string>("PRIMARY", key));
  }

  /** Runs a command on the primary, with every right and past any fault. */
  async run(...command: Word[]): Promise<Reply> {
    return (await this.primary()).run(...command);
  }

  /** Injects a fault into every node that holds data. Each counts for itself. */
  async fault(effect: Effect, aim?: Aim): Promise<Fault> {
    const nodes = await this.#nodesWhere((role) => role !== "sentinel");
    const faults = await Promise.all(nodes.map((node) => node.fault(effect, aim)));
    return { hits: () => sum(faults.map((fault) => fault.hits())) };
  }

  async clearFaults(): Promise<void> {
    await Promise.all((await this.nodes()).map((node) => node.clearFaults()));
  }

  /** Closes every client's connection to any node, and says how many there were. */
  async disconnect(): Promise<number> {
    return sum((await this.nodes()).map((node) => node.disconnect()));
  }

  /** Starts to move the slot of `key` to another primary of the cluster. */
  async beginMigration(key: Word, to: Node): Promise<void> {
    await this.#control.ask("MIGRATE", "BEGIN", key, to.address);
  }

  async migrateKey(key: Word): Promise<void> {
    await this.#control.ask("MIGRATE", "KEY", key);
  }

  async finishMigration(key: Word): Promise<void> {
    await this.#control.ask("MIGRATE", "FINISH", key);
  }

  /** Makes the data, the scripts, the clock and the faults as new, and runs every node. */
  async reset(): Promise<void> {
    await this.#control.ask("RESET");
  }

  async #nodesWhere(hasRole: (role: string) => boolean): Promise<Node[]> {
    const nodes = await this.#control.ask<[string, string, string][]>("NODES");
    const chosen = nodes.filter(([, role]) => hasRole(role));
    return chosen.map(([address]) => new Node(this.#control, address));
  }
}

/**
 * Starts a server on free ports of loopback. It does not keep this process alive, and ends with it
 * at the latest.
 */
export async function start({ configFile, ...directives }: Options = {}): Promise<Server> {
  const controlPassword = randomUUID();
  const own = { enableControlCommand: true, controlPassword, parentPid: process.pid };
  const settings = { port: 0, dir: "", daemonize: false, ...directives, ...own };
  const options = Object.entries(settings).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => {
      const text = typeof value === "boolean" ? (value ? "yes" : "no") : value;
      return `--${kebabCase(name)}=${text}`;
    }),
  );
  // The server ends when its input does, which the system sees to if this process is killed.
  const child = spawn(PROGRAM, configFile ? [resolve(configFile), ...options] : options);
  const handles = [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  let complaints = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaints += text;
  });
  child.on("error", (error) => {
    complaints += error.message;
  });
  const ended = new Promise((done) => child.once("close", done));
  const stop = async (): Promise<void> => {
    for (const handle of handles) handle.ref();
    child.kill("SIGKILL");
    await ended;
  };

  let url: string | undefined;
  for await (const line of createInterface(child.stdout)) {
    url ??= line;
    const [control] = line.startsWith(CONTROL_LINE) ? addressesIn(line) : [];
    if (control) {
      // Warnings come through a pipe of their own, and so may be read before this line or after.
      const warn = (text: string): void => process.emitWarning(text.trim());
      if (complaints) warn(complaints);
      child.stderr.on("data", warn);
      child.stdout.resume();
      for (const handle of handles) handle.unref();
      return new Server(url, new Control(control.host, control.port, controlPassword), stop);
    }
  }
  await ended;
  throw new Error(complaints.trim());
}

function addressesIn(url: string): Address[] {
  const addresses = url.split("/")[2]?.split(",").filter(Boolean) ?? [];
  return addresses.map((address) => {
    const { hostname, port } = new URL(`redis://${address}`);
    return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
  });
}

async function sum(numbers: Promise<number>[]): Promise<number> {
  return (await Promise.all(numbers)).reduce((total, number) => total + number, 0);
}
