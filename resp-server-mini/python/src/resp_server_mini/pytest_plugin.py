"""Fixtures that give each test a server of its own."""

from collections.abc import Iterator

import pytest

from ._server import Directive, Server, start


@pytest.fixture
def redis_options() -> dict[str, Directive]:
    """The keywords of `start` for the other fixtures. Override it to change them."""
    return {}


@pytest.fixture
def redis_server(redis_options: dict[str, Directive]) -> Iterator[Server]:
    """A new, empty server."""
    yield from _serve(redis_options)


@pytest.fixture
def redis_cluster(redis_options: dict[str, Directive]) -> Iterator[Server]:
    """A new Redis Cluster of three primaries, each with a replica."""
    yield from _serve({"cluster": 3, "replicas": 1, **redis_options})


@pytest.fixture
def redis_sentinel(redis_options: dict[str, Directive]) -> Iterator[Server]:
    """A new primary with a replica, and three sentinels that call it mymaster."""
    yield from _serve({"sentinels": 3, "replicas": 1, **redis_options})


def _serve(options: dict[str, Directive]) -> Iterator[Server]:
    file = options.get("config_file")
    directives = {name: value for name, value in options.items() if name != "config_file"}
    with start(None if file is None else str(file), **directives) as server:
        yield server
