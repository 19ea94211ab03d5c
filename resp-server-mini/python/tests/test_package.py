"""The installed package, as a user's tests meet it."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import redis

from resp_server_mini import ControlError, Server, StartError, start


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("turn", range(2))
def test_each_test_starts_clean(redis_server: Server, turn: int) -> None:
    client = redis.Redis.from_url(redis_server.url)
    assert (client.dbsize(), client.acl_users()) == (0, ["default"])
    assert abs(redis_server.clock.now() - time.time()) < 60
    client.set("left", turn)
    client.acl_setuser("left")
    redis_server.clock.advance(86400)
    redis_server.fault("loading")


def test_a_fault_counts_its_hits_and_takes_its_value(redis_server: Server) -> None:
    client = redis.Redis.from_url(redis_server.url)
    fault = redis_server.fault("error", "ERR out of luck", key="cart:*", skip=1)
    assert client.get("cart:1") is None
    with pytest.raises(redis.ResponseError, match="out of luck"):
        client.get("cart:1")
    assert (client.get("other"), fault.hits) == (None, 1)
    redis_server.clear_faults()
    assert client.get("cart:1") is None
    with pytest.raises(ControlError, match="unknown command"):
        redis_server.fault("delay", 0.5, commands=["get", "gte"])


def test_sentinels_name_the_new_primary(redis_sentinel: Server) -> None:
    sentinel = redis.Sentinel(redis_sentinel.addresses)
    old = redis_sentinel.primary()
    new = old.fail_over()
    assert "{}:{}".format(*sentinel.discover_master("mymaster")) == new.address
    assert (new.role, redis_sentinel.primary()) == ("primary", new)


def test_a_slot_moves_step_by_step(redis_cluster: Server) -> None:
    source = redis_cluster.primary("cart")
    target = next(it for it in redis_cluster.nodes if it.role == "primary" and it != source)
    source.run("SET", "cart", b"\xff")
    redis_cluster.begin_migration("cart", target)
    redis_cluster.migrate_key("cart")
    redis_cluster.finish_migration("cart")
    assert redis_cluster.primary("cart").run("GET", "cart") == "\udcff"
    assert redis_cluster.primary("cart") == target


def test_controls_work_whatever_the_users_may_do(tmp_path: Path) -> None:
    (tmp_path / "redis.conf").write_text("daemonize yes\nport 1\nuser default off\nhz 20\n")
    with pytest.warns(UserWarning, match="hz"):
        server = start(tmp_path / "redis.conf")
    with server:
        with pytest.raises(redis.AuthenticationError):
            redis.Redis.from_url(server.url).ping()
        server.primary().restart()
        assert server.run("PING") == "PONG"


def test_a_refused_setting_is_named() -> None:
    with pytest.raises(StartError, match="maxmemory: argument must be a memory value"):
        start(maxmemory="plenty")


# The fork holds the server's input open, so only the loss of its parent can end the server.
@pytest.mark.parametrize("forks", [False, True])
def test_a_server_does_not_outlive_a_killed_test(forks: bool) -> None:
    script = f"""
import os, sys, resp_server_mini
server = resp_server_mini.start()
if not {forks} or os.fork():
    print(server.addresses[0][1], flush=True)
sys.stdin.read()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as test:
        assert test.stdout
        port = int(test.stdout.readline())
        assert is_listening(port)
        os.kill(test.pid, signal.SIGKILL)
        deadline = time.monotonic() + 60
        while is_listening(port):
            assert time.monotonic() < deadline
            time.sleep(0.01)
