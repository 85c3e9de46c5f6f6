"""Brings the Compose example up, as shipped or with tini in drainit's place."""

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


@dataclass(frozen=True)
class Example:
    command: list[str]
    environment: dict[str, str]
    port: int

    def compose(self, *arguments: str) -> str:
        return run(*self.command, *arguments, env=self.environment)

    def container(self, service: str) -> str:
        return self.compose("ps", "--all", "-q", service)


def tini_override(server: list[str]) -> dict[str, object]:
    """tini at its best, with -g. It has no readiness, so /ready passes whenever the server answers."""
    replica = {
        "entrypoint": ["/tini", "-g", "--"],
        "command": server,
        "volumes": ["/usr/bin/tini-static:/tini:ro", "/bin/true:/drainit:ro"],
    }
    return {"services": dict.fromkeys(REPLICAS, replica)}


def server_command() -> list[str]:
    """The example's CMD, which Compose discards along with the ENTRYPOINT."""
    lines = (FOLDER / "Dockerfile").read_text().splitlines()
    return list(json.loads(next(line for line in lines if line.startswith("CMD ")).removeprefix("CMD ")))


@contextlib.contextmanager
def running(python: str, haproxy: str, init: str = "drainit", compose: str = COMPOSE_V2) -> Iterator[Example]:
    """The example on the given base images, with both replicas healthy and `init` as their PID 1."""
    port = free_port()
    command = [compose, "--project-name", unique_name(), "--file", str(FOLDER / "compose.yaml")]
    with tempfile.TemporaryDirectory() as folder:
        if init == "tini":
            override = Path(folder, "tini.yaml")
            override.write_text(json.dumps(tini_override(server_command())))
            command += ["--file", str(override)]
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
