/** The server's control port, which takes the command MINI. */

import { connect } from "node:net";

export type Word = string | number | Uint8Array;
/** A reply in RESP2, with its strings read as UTF-8. */
export type Reply = string | number | null | Reply[];

/** The server has refused an order. The message is its error reply. */
export class ControlError extends Error {
  override name = "ControlError";
}

/** @internal */
export class Control {
  readonly #host: string;
  readonly #port: number;
  readonly #password: string;

  constructor(host: string, port: number, password: string) {
    this.#host = host;
    this.#port = port;
    this.#password = password;
  }

  /** Sends one order, on a connection of its own, so that none keeps the process alive. */
  async ask<T extends Reply = Reply>(...words: Word[]): Promise<T> {
    const socket = connect(this.#port, this.#host);
    const requests = [["AUTH", this.#password], ["MINI", ...words], ["QUIT"]];
    socket.write(Buffer.concat(requests.flatMap(encode)));
    const replies = new Reader(Buffer.concat(await socket.toArray()));
    replies.next();
    return replies.next() as T;
  }
}

function encode(words: Word[]): Buffer[] {
  const parts = words.flatMap((word) => {
    const bytes = word instanceof Uint8Array ? Buffer.from(word) : Buffer.from(String(word));
    return [Buffer.from(`$${bytes.length}\r\n`), bytes, Buffer.from("\r\n")];
  });
  return [Buffer.from(`*${words.length}\r\n`), ...parts];
}

class Reader {
  #rest: Buffer;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  next(): Reply {
    const line = this.#take(this.#rest.indexOf("\r\n"));
    const [text, number] = [line.slice(1), Number(line.slice(1))];
    switch (line[0]) {
      case "+":
        return text;
      case ":":
        return number;
      case "$":
        return number < 0 ? null : this.#take(number);
      case "*":
        return number < 0 ? null : Array.from({ length: number }, () => this.next());
      default:
        throw new ControlError(text || "the server has closed the connection");
    }
  }

  /** Takes so many bytes, and the line's end behind them. */
  #take(length: number): string {
    const text = this.#rest.toString("utf8", 0, length);
    this.#rest = this.#rest.subarray(length + 2);
    return text;
  }
}
