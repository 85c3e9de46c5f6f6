"""Images and containers on the machine's Docker engine, all removed afterwards."""

import os
import shutil

import pytest
from harness import ROOT, built, example, images
from harness.engine import docker, unique_name

from .container import Container


@pytest.fixture(scope="package")
def drainit_image():
    with images.drainit(built("drainit") if "TEST_DIST" in os.environ else None) as name:
        yield name


@pytest.fixture(scope="package")
def shell_image():
    with images.imported({}) as name:
        yield name


@pytest.fixture(scope="package")
def python_image():
    with images.python() as name:
        yield name


@pytest.fixture(scope="package")
def haproxy_image():
    with images.haproxy() as name:
        yield name


@pytest.fixture(scope="package")
def web_image(drainit_image, python_image):
    """The image of the Compose example's replicas."""
    with images.built(example.FOLDER, f"--build-arg=PYTHON_IMAGE={python_image}") as name:
        yield name


@pytest.fixture(scope="package")
def no_handler_image(drainit_image, python_image, tmp_path_factory):
    """A server with no SIGTERM handler, behind a shell, adopted as docs/docker.md says."""
    context = tmp_path_factory.mktemp("no-handler")
    shutil.copy(ROOT / "tests/e2e/harness/no_handler_server.py", context / "server")
    adoption = (ROOT / "docs/docker.md").read_text().split("```dockerfile\n")[1].split("```")[0]
    (context / "Dockerfile").write_text(f"FROM {python_image}\nCOPY server /\n{adoption}CMD /server\n")
    with images.built(context) as name:
        yield name


@pytest.fixture
def run_container(docker_command):
    """Like `docker run --detach`."""
    containers = []

    def run_container(*arguments):
        name = unique_name()
        docker_command("create", "--name", name, *arguments)
        containers.append(Container(docker_command, name))
        docker_command("start", name)
        return containers[-1]

    yield run_container
    for container in containers:
        container.remove()


@pytest.fixture
def docker_command():
    """The engine that run_container uses. A test module overrides it to use another."""
    return docker
