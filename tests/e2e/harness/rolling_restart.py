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
    # When the last replica first answered again.
    finished: float

    @property
    def failed(self) -> list[Request]:
        return [request for request in self.requests if not request.ok]

    @property
    def seconds(self) -> float:
        """From the first stop until the last replica answers again."""
        return self.finished - min(self.stops.values())


def measure(example: Example, per_second: int) -> Rollout:
    containers = {replica: example.container(replica) for replica in REPLICAS}
    # The balancer's own start is no part of the rollout.
    with Load(example.port, per_second) as warm_up:
        for replica in REPLICAS:
            warm_up.wait_for(f"Hello from {replica}")

    stops = {}
    with Load(example.port, per_second) as load:
        # About a second of one replica's share, to show the traffic before the rollout and after it.
        calm = max(per_second // 2, 1)
        load.wait_for(f"Hello from {REPLICAS[0]}", times=calm)
        for replica, container in containers.items():
            stops[replica] = time.monotonic()
            docker("restart", container)
            load.wait_for(f"Hello from {replica}")
        finished = time.monotonic()
        load.wait_for(f"Hello from {REPLICAS[-1]}", times=calm)
    return Rollout(sorted(load.requests, key=lambda request: request.sent), stops, finished)
