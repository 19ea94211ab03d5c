/** What a test holds of a running server: its clock, its nodes and their faults. */

import type { Control, Reply, Word } from "./control.js";

/** The time by which keys expire, waits end and nodes fail over. All nodes share it. */
export class Clock {
  readonly #control: Control;

  /** @internal */
  constructor(control: Control) {
    this.#control = control;
  }

  /** The Unix time in milliseconds. */
  now(): Promise<number> {
    return this.#control.ask<number>("CLOCK", "NOW");
  }

  /** Moves the time on. All that falls due has happened when this resolves. */
  async advance(milliseconds: number): Promise<void> {
    await this.#control.ask("CLOCK", "ADVANCE", Math.round(milliseconds));
  }

  /** Jumps to a date, or to a Unix time in milliseconds. */
  async set(time: Date | number): Promise<void> {
    await this.#control.ask("CLOCK", "SET", Math.round(Number(time)));
  }

  /** From now on it moves only when it is told to. */
  async freeze(): Promise<void> {
    await this.#control.ask("CLOCK", "FREEZE");
  }

  /** Lets it run again, from where it stands. */
  async resume(): Promise<void> {
    await this.#control.ask("CLOCK", "RESUME");
  }
}

/** What goes wrong. `delay` and `trickle` are milliseconds, and `cutReply` the bytes let through. */
export type Effect =
  | "busy"
  | "close-before-reply"
  | "close-before-running"
  | "loading"
  | "out-of-memory"
  | "read-only"
  | "silence"
  | { delay: number }
  | { trickle: number }
  | { cutReply: number }
  | { error: string };

/** Which commands a fault hits. */
export interface Aim {
  commands?: string | string[];
  /** A pattern. */
  key?: string;
  clientName?: string;
  /** So many matches are spared first. */
  skip?: number;
  /** It ends after so many hits. */
  times?: number;
}

/** A fault that has been injected. */
export interface Fault {
  /** How many commands it has hit. */
  hits(): Promise<number>;
}

export type Role = "primary" | "replica" | "sentinel";

/** @internal */
export function kebabCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** One server: a primary, a replica or a sentinel. */
export class Node {
  /** Its host and port. */
  readonly address: string;
  readonly #control: Control;

  /** @internal */
  constructor(control: Control, address: string) {
    this.#control = control;
    this.address = address;
  }

  async role(): Promise<Role> {
    const nodes = await this.#control.ask<string[][]>("NODES");
    return nodes.find(([address]) => address === this.address)?.[1] as Role;
  }

  /** Runs a command with every right, past any fault. */
  run(...command: Word[]): Promise<Reply> {
    return this.#order("RUN", ...command);
  }

  /** Makes the commands that match go wrong. */
  async fault(effect: Effect, { commands = [], ...limits }: Aim = {}): Promise<Fault> {
    const pairs = (options: object): Word[] =>
      Object.entries(options).flatMap(([name, value]) =>
        value === undefined ? [] : [kebabCase(name), value],
      );
    const id = await this.#order<number>(
      "FAULT",
      ...(typeof effect === "string" ? [effect] : pairs(effect)),
      ...[commands].flat().flatMap((command) => ["COMMAND", command]),
      ...pairs(limits),
    );
    return { hits: () => this.#order<number>("HITS", id) };
  }

  async clearFaults(): Promise<void> {
    await this.#order("CLEAR");
  }

  /** Closes every client's connection, and says how many there were. */
  disconnect(): Promise<number> {
    return this.#order<number>("DISCONNECT");
  }

  /** How many clients wait in a blocking command. */
  blockedClients(): Promise<number> {
    return this.#order<number>("BLOCKED");
  }

  /** The commands that have come since the last call. It needs the option `logCommands`. */
  takeLog(): Promise<string[]> {
    return this.#order<string[]>("LOG");
  }

  /** Closes its port and its connections. */
  async stop(): Promise<void> {
    await this.#order("STOP");
  }

  /** Starts it again on the same port. */
  async restart({ keepData = true }: { keepData?: boolean } = {}): Promise<void> {
    await this.#order("RESTART", ...(keepData ? [] : ["WITHOUT-DATA"]));
  }

  /** It keeps its connections, but answers nothing until `thaw`. */
  async freeze(): Promise<void> {
    await this.#order("FREEZE");
  }

  async thaw(): Promise<void> {
    await this.#order("THAW");
  }

  /** Clients still reach it, but other nodes do not until `rejoin`. */
  async cutOff(): Promise<void> {
    await this.#order("CUT-OFF");
  }

  async rejoin(): Promise<void> {
    await this.#order("REJOIN");
  }

  /** Replication stands still until `releaseReplication`, so a failover loses writes. */
  async holdReplication(): Promise<void> {
    await this.#order("HOLD-REPLICATION");
  }

  async releaseReplication(): Promise<void> {
    await this.#order("RELEASE-REPLICATION");
  }

  /** Makes a replica take over at once, and gives the new primary. */
  async failOver(): Promise<Node> {
    return new Node(this.#control, await this.#order<string>("FAIL-OVER"));
  }

  async addReplica(): Promise<Node> {
    return new Node(this.#control, await this.#order<string>("ADD-REPLICA"));
  }

  #order<T extends Reply = Reply>(...words: Word[]): Promise<T> {
    return this.#control.ask<T>("NODE", this.address, ...words);
  }
}
