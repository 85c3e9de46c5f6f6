"""The image that docker/build-image makes, and Dockerfiles that copy from it."""

import contextlib
import subprocess
import tarfile

import pytest
from harness import ROOT, built, images
from harness.commands import run
from harness.engine import docker, inspect, unique_name

from . import flusher

BUILD_IMAGE = ROOT / "docker/build-image"
SHELL_FORM_WARNING = "shell-form ENTRYPOINT"


@pytest.fixture
def adopt(drainit_image, shell_image, tmp_path):
    """Builds an image with the COPY line and the given ENTRYPOINT."""
    with contextlib.ExitStack() as stack:

        def adopt(entrypoint):
            lines = [
                f"FROM {shell_image}",
                "USER nobody",
                "COPY --from=drainit /drainit /drainit",
                f"ENTRYPOINT {entrypoint}",
            ]
            (tmp_path / "Dockerfile").write_text("\n".join(lines))
            return stack.enter_context(images.built(tmp_path))

        yield adopt


def test_the_image_holds_the_binary_and_nothing_else(drainit_image, tmp_path):
    docker("save", "--output", tmp_path / "image.tar", drainit_image)
    files = {}
    with tarfile.open(tmp_path / "image.tar") as image:
        for member in filter(tarfile.TarInfo.isfile, image):
            with contextlib.suppress(tarfile.ReadError):
                layer = tarfile.open(fileobj=image.extractfile(member))  # noqa: SIM115 (in memory)
                files |= {
                    entry.name: (entry.mode & 0o777, layer.extractfile(entry).read()) for entry in layer
                }
    assert files == {"drainit": (0o755, built("drainit").read_bytes())}


def test_the_image_runs_by_itself(drainit_image):
    assert docker("run", "--rm", "--network=none", "--user=65534", drainit_image, "--version").startswith(
        "drainit "
    )


def test_an_image_for_another_cpu_says_so():
    name = unique_name()
    run(BUILD_IMAGE, "--arch", "aarch64", "--binary", built("drainit"), "--tag", name)
    try:
        assert inspect(name)["Architecture"] == "arm64"
    finally:
        docker("rmi", name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tag"], "--tag needs a value"),
        (["--push"], "Unknown argument --push"),
        (["--arch", "vax"], "Cannot build for vax"),
        (["--binary", "/no/such/file"], "/no/such/file is not a file"),
        (["--tls", "--binary", "/bin/true"], "cannot go with --binary"),
    ],
)
def test_build_image_explains_a_wrong_argument(arguments, message):
    result = subprocess.run([BUILD_IMAGE, *arguments], capture_output=True, text=True)
    assert result.returncode == 1
    assert message in result.stderr


def test_two_dockerfile_lines_save_the_flush(adopt, run_container, workdir):
    container = run_container(*flusher.options(workdir), adopt('["/drainit", "--"]'), *flusher.COMMAND)
    container.wait_for_output("started")
    container.begin_stop()
    assert flusher.finish_stop(container, workdir) == 143
    assert SHELL_FORM_WARNING not in container.output()


def test_a_shell_form_entrypoint_gets_a_warning(adopt, run_container, workdir):
    container = run_container(*flusher.options(workdir), adopt("/drainit -- sh /work/flusher"))
    container.wait_for_output("started")
    container.wait_for_output(SHELL_FORM_WARNING)
