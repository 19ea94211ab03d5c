"""What a test holds of a running server: its clock, its nodes and their faults."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, TypeAlias, cast

from ._control import Control, Reply, Word

Effect: TypeAlias = Literal[
    "busy",
    "close-before-reply",
    "close-before-running",
    "cut-reply",
    "delay",
    "error",
    "loading",
    "out-of-memory",
    "read-only",
    "silence",
    "trickle",
]


def _millis(seconds: float | timedelta) -> int:
    return round(1000 * (seconds.total_seconds() if isinstance(seconds, timedelta) else seconds))


@dataclass(frozen=True)
class Clock:
    """The time by which keys expire, waits end and nodes fail over. All nodes share it."""

    _control: Control = field(repr=False)

    def now(self) -> float:
        """The Unix time."""
        return self._control.number("CLOCK", "NOW") / 1000

    def advance(self, seconds: float | timedelta) -> None:
        """Moves the time on. All that falls due has happened when this returns."""
        self._control.ask("CLOCK", "ADVANCE", _millis(seconds))

    def set(self, time: float | datetime) -> None:
        """Jumps to a Unix time."""
        seconds = time.timestamp() if isinstance(time, datetime) else time
        self._control.ask("CLOCK", "SET", _millis(seconds))

    def freeze(self) -> None:
        """From now on it moves only when it is told to."""
        self._control.ask("CLOCK", "FREEZE")

    def resume(self) -> None:
        """Lets it run again, from where it stands."""
        self._control.ask("CLOCK", "RESUME")


@dataclass(frozen=True)
class Fault:
    """A fault that has been injected."""

    _injections: "Sequence[tuple[Node, int]]" = field(repr=False)

    @property
    def hits(self) -> int:
        """How many commands it has hit."""
        return sum(cast(int, node._order("HITS", number)) for node, number in self._injections)


@dataclass(frozen=True)
class Node:
    """One server: a primary, a replica or a sentinel."""

    _control: Control = field(repr=False)
    address: str
    """Its host and port."""

    @property
    def role(self) -> Literal["primary", "replica", "sentinel"]:
        nodes = cast(list[list[str]], self._control.ask("NODES"))
        role = next(role for address, role, _ in nodes if address == self.address)
        return cast(Literal["primary", "replica", "sentinel"], role)

    def run(self, *command: Word) -> Reply:
        """Runs a command with every right, past any fault."""
        return self._order("RUN", *command)

    def fault(
        self,
        effect: Effect,
        value: str | float | timedelta | None = None,
        *,
        commands: str | Sequence[str] = (),
        key: str | None = None,
        client_name: str | None = None,
        skip: int | None = None,
        times: int | None = None,
    ) -> Fault:
        """Makes the commands that match go wrong.

        `value` is the seconds of "delay" and "trickle", the text of "error", or the bytes that
        "cut-reply" lets through. `key` is a pattern. The first `skip` matches are spared, and
        after `times` hits the fault ends.
        """
        words: list[Word] = [effect]
        if isinstance(value, str):
            words.append(value)
        elif value is not None:
            words.append(str(value) if effect == "cut-reply" else _millis(value))
        for command in [commands] if isinstance(commands, str) else commands:
            words += ["COMMAND", command]
        for name, given in (
            ("KEY", key),
            ("CLIENT-NAME", client_name),
            ("SKIP", skip),
            ("TIMES", times),
        ):
            words += [] if given is None else [name, given]
        return Fault([(self, cast(int, self._order("FAULT", *words)))])

    def clear_faults(self) -> None:
        self._order("CLEAR")

    def disconnect(self) -> int:
        """Closes every client's connection, and says how many there were."""
        return cast(int, self._order("DISCONNECT"))

    def blocked_clients(self) -> int:
        """How many clients wait in a blocking command."""
        return cast(int, self._order("BLOCKED"))

    def take_log(self) -> list[str]:
        """The commands that have come since the last call. It needs `log_commands`."""
        return cast(list[str], self._order("LOG"))

    def stop(self) -> None:
        """Closes its port and its connections."""
        self._order("STOP")

    def restart(self, *, keep_data: bool = True) -> None:
        """Starts it again on the same port."""
        self._order("RESTART", *([] if keep_data else ["WITHOUT-DATA"]))

    def freeze(self) -> None:
        """It keeps its connections, but answers nothing until `thaw`."""
        self._order("FREEZE")

    def thaw(self) -> None:
        self._order("THAW")

    def cut_off(self) -> None:
        """Clients still reach it, but other nodes do not until `rejoin`."""
        self._order("CUT-OFF")

    def rejoin(self) -> None:
        self._order("REJOIN")

    def hold_replication(self) -> None:
        """Replication stands still until `release_replication`, so a failover loses writes."""
        self._order("HOLD-REPLICATION")

    def release_replication(self) -> None:
        self._order("RELEASE-REPLICATION")

    def fail_over(self) -> "Node":
        """Makes a replica take over at once, and gives the new primary."""
        return Node(self._control, cast(str, self._order("FAIL-OVER")))

    def add_replica(self) -> "Node":
        return Node(self._control, cast(str, self._order("ADD-REPLICA")))

    def _order(self, *words: Word) -> Reply:
        return self._control.ask("NODE", self.address, *words)
