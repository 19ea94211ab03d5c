"""A Redis server for integration tests, with a clock and faults that a test controls."""

from ._control import ControlError, Reply
from ._handles import Clock, Effect, Fault, Node
from ._server import Directive, Server, StartError, start

__all__ = [
    "Clock",
    "ControlError",
    "Directive",
    "Effect",
    "Fault",
    "Node",
    "Reply",
    "Server",
    "StartError",
    "start",
]
