"""Makes images that last for a `with` block."""

import contextlib
import fcntl
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import rootfs
from .commands import ROOT, run
from .engine import docker, unique_name


@contextlib.contextmanager
def imported(files: rootfs.Files, *instructions: str) -> Iterator[str]:
    """An image of a shell, busybox's tools and `files`."""
    name = unique_name()
    with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
        Path(archive.name).write_bytes(rootfs.pack({**rootfs.shell_files(), **files}))
        changes = [f"--change={line}" for line in ["ENV PATH=/usr/bin:/bin", *instructions]]
        docker("import", *changes, archive.name, name)
    try:
        yield name
    finally:
        docker("rmi", name)


@contextlib.contextmanager
def built(context: Path, *options: str) -> Iterator[str]:
    name = unique_name()
    docker("build", "--force-rm", "--tag", name, *options, context)
    try:
        yield name
    finally:
        docker("rmi", name)


def python() -> contextlib.AbstractContextManager[str]:
    """Stands in for the public `python` image."""
    return imported({**rootfs.python_files(), **rootfs.pip_and_gunicorn_files()})


def haproxy() -> contextlib.AbstractContextManager[str]:
    """Stands in for the public `haproxy` image."""
    command = 'CMD ["haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]'
    return imported(rootfs.haproxy_files(), "USER nobody", command)


@contextlib.contextmanager
def drainit(binary: Path | None) -> Iterator[str]:
    """Runs docker/build-image, which compiles unless given a binary.

    The Dockerfiles under test ask for this image by its real name. So runs take turns, and an image
    that had the name before gets it back.
    """
    with open(Path(tempfile.gettempdir(), "drainit-image.lock"), "w") as lock, contextlib.ExitStack() as undo:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if docker("images", "--quiet", "drainit:latest"):
            kept = unique_name()
            docker("tag", "drainit", kept)
            undo.callback(docker, "rmi", kept)
            undo.callback(docker, "tag", kept, "drainit")
        run(ROOT / "docker/build-image", *(["--binary", str(binary)] if binary else []))
        undo.callback(docker, "rmi", "drainit")
        yield "drainit"
