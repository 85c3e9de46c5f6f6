"""Restarts the example's replicas one after the other, under load."""

import time
from dataclasses import dataclass

from .engine import docker
from .example import REPLICAS, Example
from .load import Load, Request


@dataclass(frozen=True)
class Rollout:
    requests: list[Request]
    # When each replica was asked to stop, on the clock of Request.sent.
    stops: dict[str, float]

    @property
    def failed(self) -> list[Request]:
        return [request for request in self.requests if not request.ok]


def measure(example: Example, per_second: int) -> Rollout:
    containers = {replica: example.container(replica) for replica in REPLICAS}
    # The balancer's own start is no part of the rollout.
    with Load(example.port, per_second) as warm_up:
        for replica in REPLICAS:
            warm_up.wait_for(f"Hello from {replica}")

    stops = {}
    with Load(example.port, per_second) as load:
        # About two seconds of one replica's share: a quiet stretch before and after each restart.
        load.wait_for(f"Hello from {REPLICAS[0]}", times=per_second)
        for replica, container in containers.items():
            stops[replica] = time.monotonic()
            docker("restart", container)
            load.wait_for(f"Hello from {replica}", times=per_second)
    return Rollout(sorted(load.requests, key=lambda request: request.sent), stops)
