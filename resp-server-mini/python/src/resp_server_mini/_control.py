"""The server's control port, which takes the command MINI."""

import socket
from dataclasses import dataclass, field
from typing import BinaryIO, TypeAlias, cast

Word: TypeAlias = str | bytes | int | float
Reply: TypeAlias = "str | int | None | list[Reply]"
"""A reply in RESP2. Bytes that are not UTF-8 come as surrogate escapes, as in file names."""

TIMEOUT_SECONDS = 60


class ControlError(Exception):
    """The server has refused an order. The message is its error reply."""


@dataclass(frozen=True)
class Control:
    host: str
    port: int
    password: str = field(repr=False)

    def ask(self, *words: Word) -> Reply:
        """Sends one order, on a connection of its own, so that threads and forks can share this."""
        with socket.create_connection((self.host, self.port), TIMEOUT_SECONDS) as connection:
            connection.sendall(_encode("AUTH", self.password) + _encode("MINI", *words))
            with connection.makefile("rb") as replies:
                _read(replies)
                return _read(replies)

    def number(self, *words: Word) -> int:
        return cast(int, self.ask(*words))

    def text(self, *words: Word) -> str:
        return cast(str, self.ask(*words))


def _encode(*words: Word) -> bytes:
    parts = [
        word if isinstance(word, bytes) else str(word).encode(errors="surrogateescape")
        for word in words
    ]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(it), it) for it in parts)


def _read(replies: BinaryIO) -> Reply:
    line = replies.readline()
    kind, rest = line[:1], line[1:-2].decode(errors="surrogateescape")
    match kind:
        case b"+":
            return rest
        case b":":
            return int(rest)
        case b"$" | b"*" if rest == "-1":
            return None
        case b"$":
            return replies.read(int(rest) + 2)[:-2].decode(errors="surrogateescape")
        case b"*":
            return [_read(replies) for _ in range(int(rest))]
        case _:
            raise ControlError(rest or "the server has closed the connection")
