"""Images and containers on the machine's Docker engine, all removed afterwards."""

import os

import pytest
from harness import built, example, images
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
