"""Brings the Compose example up, as shipped or with one of the setups that it is compared with."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, run
from .engine import docker, inspect, unique_name
from .network import free_port

FOLDER = ROOT / "docker/compose"
REPLICAS = ["web1", "web2"]
COMPOSE_V1 = "/usr/bin/docker-compose"
COMPOSE_V2 = "/var/tmp/drainit-compose-2/bin/docker-compose"  # tests/e2e/docker/install puts it there
# How the replicas stop.
TINI, FIXED_DELAY, SHIPPED = "tini -g", "--drain-delay 5s", "--drain-timeout 20s"
# Seconds from a replica's first failed check until HAProxy takes it out.
SHIPPED_LAG = 1


@dataclass(frozen=True)
class Example:
    command: list[str]
    environment: dict[str, str]
    port: int

    def compose(self, *arguments: str) -> str:
        return run(*self.command, *arguments, env=self.environment)

    def container(self, service: str) -> str:
        return self.compose("ps", "--all", "-q", service)


def replica_changes(setup: str) -> dict[str, object]:
    if setup == TINI:
        # tini at its best, with -g. It has no probe, so /bin/true answers the image's HEALTHCHECK.
        return {
            "entrypoint": ["/tini", "-g", "--"],
            "command": server_command(),
            "volumes": ["/usr/bin/tini-static:/tini:ro", "/bin/true:/drainit:ro"],
        }
    variables = {SHIPPED: {}, FIXED_DELAY: {"DRAINIT_DRAIN_DELAY": "5s", "DRAINIT_DRAIN_TIMEOUT": "0"}}
    return {"environment": variables[setup]}


def balancer_settings(setup: str, lag: int) -> str:
    """The example's, with a replica taken out `lag` seconds after its first failed check."""
    settings = (FOLDER / "haproxy.cfg").read_text()
    # tini has no readiness port, so the checks go to the application.
    changes = {"fall 2": f"fall {lag + 1}", "port 8081": "port 8000" if setup == TINI else "port 8081"}
    for old, new in changes.items():
        if settings.count(old) != 1:
            raise RuntimeError(f"haproxy.cfg no longer has {old!r} once")
        settings = settings.replace(old, new)
    return settings


def fair_weight() -> dict[str, object]:
    """Under cgroupfs, all of Docker's containers together weigh as much as one process.

    On a busy machine they then starve, and a rollout's length says nothing about its drain.
    """
    if docker("info", "--format={{.CgroupDriver}}") != "cgroupfs":
        return {}
    return {"cgroup_parent": "/", "cpu_shares": 8192}


def write_override(folder: Path, web: str, setup: str, lag: int) -> Path:
    """A second Compose file, which changes the example's."""
    settings, override = folder / "haproxy.cfg", folder / "override.yaml"
    settings.write_text(balancer_settings(setup, lag))
    settings.chmod(0o644)
    weight = fair_weight()
    balancer = {"volumes": [f"{settings}:/usr/local/etc/haproxy/haproxy.cfg:ro"], **weight}
    replica = {"image": web, **weight, **replica_changes(setup)}
    services = {"balancer": balancer, **dict.fromkeys(REPLICAS, replica)}
    override.write_text(json.dumps({"services": services}))
    return override


def server_command() -> list[str]:
    """The example's CMD, which Compose discards along with the ENTRYPOINT."""
    lines = (FOLDER / "Dockerfile").read_text().splitlines()
    return list(json.loads(next(line for line in lines if line.startswith("CMD ")).removeprefix("CMD ")))


@contextlib.contextmanager
def started(compose: str, images: dict[str, str], *overrides: Path) -> Iterator[Example]:
    port = free_port()
    files = [f"--file={file}" for file in [FOLDER / "compose.yaml", *overrides]]
    command = [compose, "--project-name", unique_name(), *files]
    example = Example(command, {**images, "WEB_PORT": str(port)}, port)
    try:
        example.compose("up", "--no-build" if overrides else "--build", "--detach")
        yield example
    except BaseException as error:
        error.add_note(example.compose("logs", "--no-color", "--tail", "40"))
        raise
    finally:
        example.compose("down", "--timeout", "0", "--rmi", "local")


def running(python: str, haproxy: str, compose: str) -> contextlib.AbstractContextManager[Example]:
    """The example as shipped, built on the given base images, with both replicas healthy."""
    return started(compose, {"PYTHON_IMAGE": python, "HAPROXY_IMAGE": haproxy})


@contextlib.contextmanager
def variant(web: str, haproxy: str, setup: str, lag: int = SHIPPED_LAG) -> Iterator[Example]:
    """The same with another setup or lag. `web` is the example's image, already built."""
    with tempfile.TemporaryDirectory() as folder:
        override = write_override(Path(folder), web, setup, lag)
        with started(COMPOSE_V2, {"HAPROXY_IMAGE": haproxy}, override) as example:
            init = "/tini" if setup == TINI else "/drainit"
            if (found := inspect(example.container(REPLICAS[0]))["Path"]) != init:
                raise RuntimeError(f"PID 1 is {found}, not {init}")
            yield example
