"""Starting and ending the program."""

import atexit
import os
import secrets
import subprocess
import warnings
from collections.abc import Sequence
from datetime import timedelta
from importlib import metadata
from typing import Self, TypeAlias, cast
from urllib.parse import urlsplit

from ._control import Control, Reply, Word
from ._handles import Clock, Effect, Fault, Node

Value: TypeAlias = str | int | float | bool | os.PathLike[str]
Directive: TypeAlias = Value | list[Value]
"""A directive's value, or a list of them for one that can be repeated, such as `user`."""

PROGRAM = "resp-server-mini"
CONTROL_LINE = "Control: "


class StartError(Exception):
    """The server has not started. The message names the cause."""


class Server:
    """A lone server or a whole deployment, in a process of its own. `start` makes one."""

    def __init__(self, process: "subprocess.Popen[str]", url: str, control: Control) -> None:
        self.url = url
        """For a client. That of a cluster or of sentinels lists their addresses."""
        self.clock = Clock(control)
        self.pid = process.pid
        self._control = control
        self._process = process
        self._owner = os.getpid()
        atexit.register(self.stop)

    @property
    def addresses(self) -> list[tuple[str, int]]:
        """The hosts and ports in `url`, for a client that takes no such URL."""
        return [_split(address) for address in self.url.split("/")[2].split(",") if address]

    @property
    def nodes(self) -> list[Node]:
        """The first primaries, then their replicas, then the sentinels."""
        nodes = cast(list[list[str]], self._control.ask("NODES"))
        return [Node(self._control, address) for address, *_ in nodes]

    def primary(self, key: str | bytes = "") -> Node:
        """The node that takes writes now. In a cluster, those to `key`."""
        return Node(self._control, self._control.text("PRIMARY", key))

    def run(self, *command: Word) -> Reply:
        """Runs a command on the primary, with every right and past any fault."""
        return self.primary().run(*command)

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
        """Does `Node.fault` on every node that holds data. Each counts for itself."""
        faults = [
            node.fault(
                effect,
                value,
                commands=commands,
                key=key,
                client_name=client_name,
                skip=skip,
                times=times,
            )
            for node in self.nodes
            if node.role != "sentinel"
        ]
        return Fault([injection for fault in faults for injection in fault._injections])

    def clear_faults(self) -> None:
        for node in self.nodes:
            node.clear_faults()

    def disconnect(self) -> int:
        """Closes every client's connection to any node, and says how many there were."""
        return sum(node.disconnect() for node in self.nodes)

    def begin_migration(self, key: str | bytes, to: Node) -> None:
        """Starts to move the slot of `key` to another primary of the cluster."""
        self._control.ask("MIGRATE", "BEGIN", key, to.address)

    def migrate_key(self, key: str | bytes) -> None:
        self._control.ask("MIGRATE", "KEY", key)

    def finish_migration(self, key: str | bytes) -> None:
        self._control.ask("MIGRATE", "FINISH", key)

    def reset(self) -> None:
        """Makes the data, the scripts, the clock and the faults as new, and runs every node."""
        self._control.ask("RESET")

    def stop(self) -> None:
        """Ends the process, without saving."""
        atexit.unregister(self.stop)
        # A forked child has a copy of this object, and must leave the server to its parent.
        if os.getpid() == self._owner:
            _end(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def start(config_file: str | os.PathLike[str] | None = None, **directives: Directive) -> Server:
    """Starts a server on free ports of loopback. It ends with this process at the latest.

    A keyword is a directive of redis.conf with `_` for `-`, as in `maxmemory_policy`, or one of
    `compat`, `cluster`, `replicas`, `sentinels`, `seed` and `log_commands`. They win over the file.
    """
    password = secrets.token_hex()
    settings: dict[str, Directive] = {"port": 0, "dir": "", "daemonize": False, **directives}
    settings.update(enable_control_command=True, control_password=password, parent_pid=os.getpid())
    arguments = [_program(), *([] if config_file is None else [os.path.abspath(config_file)])]
    for name, values in settings.items():
        for value in values if isinstance(values, list) else [values]:
            text = ("yes" if value else "no") if isinstance(value, bool) else value
            arguments.append(f"--{name.replace('_', '-')}={text}")
    # The server ends when its input does, which the system sees to if this process is killed.
    process = subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    complaints: list[str] = []
    lines: list[str] = []
    for line in process.stdout or ():
        (complaints if line.startswith(f"{PROGRAM}: ") else lines).append(line.strip())
        if line.startswith(CONTROL_LINE):
            host, port = _split(lines[-1].rpartition("/")[2])
            server = Server(process, lines[0], Control(host, port, password))
            for complaint in complaints:
                warnings.warn(complaint, stacklevel=2)
            return server
    _end(process)
    raise StartError("\n".join(complaints + lines))


def _program() -> str:
    files = metadata.files(PROGRAM) or []
    return next(str(file.locate()) for file in files if file.name in (PROGRAM, f"{PROGRAM}.exe"))


def _split(address: str) -> tuple[str, int]:
    parts = urlsplit(f"//{address}")
    return parts.hostname or "", parts.port or 0


def _end(process: "subprocess.Popen[str]") -> None:
    # On the way out it closes the pipes and waits.
    with process:
        process.kill()
