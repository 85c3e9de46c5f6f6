"""Brings the Compose example up, as shipped or with one of the setups that it is compared with."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .commands import ROOT, run
from .engine import inspect, unique_name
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


def write_override(folder: Path, setup: str, lag: int) -> Path:
    """A second Compose file, which changes the example's."""
    settings, override = folder / "haproxy.cfg", folder / "override.yaml"
    settings.write_text(balancer_settings(setup, lag))
    settings.chmod(0o644)
    balancer = {"volumes": [f"{settings}:/usr/local/etc/haproxy/haproxy.cfg:ro"]}
    services = {"balancer": balancer, **dict.fromkeys(REPLICAS, replica_changes(setup))}
    override.write_text(json.dumps({"services": services}))
    return override


def server_command() -> list[str]:
    """The example's CMD, which Compose discards along with the ENTRYPOINT."""
    lines = (FOLDER / "Dockerfile").read_text().splitlines()
    return list(json.loads(next(line for line in lines if line.startswith("CMD ")).removeprefix("CMD ")))


@contextlib.contextmanager
def running(
    python: str, haproxy: str, setup: str = SHIPPED, lag: int = SHIPPED_LAG, compose: str = COMPOSE_V2
) -> Iterator[Example]:
    """The example on the given base images, with both replicas healthy."""
    port = free_port()
    init = "tini" if setup == TINI else "drainit"
    command = [compose, "--project-name", unique_name(), "--file", str(FOLDER / "compose.yaml")]
    with tempfile.TemporaryDirectory() as folder:
        if (setup, lag) != (SHIPPED, SHIPPED_LAG):
            command += ["--file", str(write_override(Path(folder), setup, lag))]
        environment = {"PYTHON_IMAGE": python, "HAPROXY_IMAGE": haproxy, "WEB_PORT": str(port)}
        example = Example(command, environment, port)
        try:
            example.compose("up", "--build", "--detach")
            if (found := inspect(example.container(REPLICAS[0]))["Path"]) != f"/{init}":
                raise RuntimeError(f"PID 1 is {found}, not {init}")
            yield example
        except BaseException as error:
            error.add_note(example.compose("logs", "--no-color", "--tail", "40"))
            raise
        finally:
            example.compose("down", "--timeout", "0", "--rmi", "local")
