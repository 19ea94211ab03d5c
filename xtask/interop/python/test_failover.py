"""redis-py's cluster and Sentinel clients, through failovers of the deployment at REDIS_URL."""

import os
import time
import unittest
from collections.abc import Callable

import redis
from redis.cluster import ClusterNode, RedisCluster
from redis.exceptions import RedisClusterException, RedisError
from redis.sentinel import Sentinel

PROTOCOL = int(os.environ["RESP"])
SCHEME, PLACE = os.environ["REDIS_URL"].split("://")
SEEDS, _, SERVICE = PLACE.partition("/")
ADDRESSES = [(seed.split(":")[0], int(seed.split(":")[1])) for seed in SEEDS.split(",")]


def connect() -> redis.Redis | RedisCluster:
    if SCHEME == "redis+cluster":
        nodes = [ClusterNode(host, port) for host, port in ADDRESSES]
        return RedisCluster(startup_nodes=nodes, protocol=PROTOCOL)
    primary: redis.Redis = Sentinel(ADDRESSES, protocol=PROTOCOL).master_for(SERVICE)
    return primary


def mini(*words: str) -> str:
    with redis.Redis.from_url(os.environ["CONTROL_URL"], decode_responses=True) as control:
        return str(control.execute_command("MINI", *words))


def patiently(call: Callable[[], object]) -> object:
    """A client may report the failover before it follows it."""
    for _ in range(100):
        try:
            return call()
        except (RedisError, RedisClusterException):
            time.sleep(0.1)
    return call()


class Failover(unittest.TestCase):
    def test_one_client_lives_through_a_crash_and_a_planned_failover(self) -> None:
        client = self.enterContext(connect())
        self.assertEqual(client.incr("count"), 1)

        first = mini("PRIMARY", "count")
        mini("NODE", first, "STOP")
        mini("CLOCK", "ADVANCE", "31000")
        self.assertEqual(patiently(lambda: client.incr("count")), 2)

        mini("NODE", first, "RESTART", "WITHOUT-DATA")
        mini("CLOCK", "ADVANCE", "11000")
        self.assertEqual(mini("NODE", first, "FAIL-OVER"), first)
        self.assertEqual(patiently(lambda: client.incr("count")), 3)
        self.assertEqual(mini("NODE", first, "RUN", "GET", "count"), "3")

    def test_a_new_client_can_clear_a_fault_that_silences_every_command(self) -> None:
        url = f"redis://{mini('PRIMARY')}?protocol={PROTOCOL}&socket_timeout=30"
        for order, reply in [("FAULT SILENCE", 0), ("CLEAR", b"OK")]:
            with redis.Redis.from_url(url) as client:
                self.assertEqual(client.execute_command("MINI", *order.split()), reply)
