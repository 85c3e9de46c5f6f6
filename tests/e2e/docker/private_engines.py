"""A dockerd and a podman of the test's own, each with drainit as its init."""

import contextlib
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import PidNamespace, require, rootfs, wait_until
from harness.commands import run
from harness.engine import unique_name

# A shell and busybox's tools, and no drainit.
IMAGE = "localhost/shell"


def remove_cgroups(name):
    cgroups = Path("/sys/fs/cgroup")
    for top in [*cgroups.glob(name), *cgroups.glob(f"*/{name}")]:
        for folder in sorted(top.glob("**/"), reverse=True):
            folder.rmdir()


@contextlib.contextmanager
def sandbox():
    """Yields the prefix that runs a command in private namespaces, a folder, and a cgroup to use."""
    cgroup = unique_name()
    with tempfile.TemporaryDirectory(prefix="drainit-engine-") as folder:
        Path(folder, "rootfs.tar").write_bytes(rootfs.pack(rootfs.shell_files()))
        namespace = PidNamespace([Path(__file__).with_name("sandbox")], also=["net", "ipc", "uts"])
        try:
            namespace.wait_for_output("sandbox ready")
            yield namespace.enter(), Path(folder), f"/{cgroup}"
        finally:
            namespace.close()
            remove_cgroups(cgroup)


def import_image(engine, folder):
    engine("import", "--change=ENV PATH=/bin", folder / "rootfs.tar", IMAGE)


@contextlib.contextmanager
def dockerd(drainit):
    """Yields a function that runs `docker` against the daemon."""
    with contextlib.ExitStack() as outlives_sandbox, sandbox() as (inside, folder, cgroup):
        socket = f"--host=unix://{folder}/docker.sock"
        # /run is empty here, so the daemon finds no containerd and starts its own.
        command = [
            require("dockerd"),
            socket,
            f"--init-path={shutil.copy(drainit, folder / 'docker-init')}",
            f"--pidfile={folder}/docker.pid",
            "--data-root=/var/lib/private-docker",
            "--exec-root=/run/private-docker",
            "--storage-driver=vfs",
            "--exec-opt=native.cgroupdriver=cgroupfs",
            f"--cgroup-parent={cgroup}",
            "--bridge=none",
            "--iptables=false",
            "--ip6tables=false",
            "--ip-forward=false",
            "--ip-masq=false",
        ]
        log = folder / "dockerd.log"
        with log.open("w") as output:
            daemon = subprocess.Popen([*inside, *command], stdout=output, stderr=output)
        outlives_sandbox.callback(daemon.wait)

        def listening():
            assert daemon.poll() is None, log.read_text()
            return "API listen on" in log.read_text()

        wait_until(listening, "dockerd to start")
        engine = partial(run, "docker", socket)
        import_image(engine, folder)
        yield engine


@contextlib.contextmanager
def podman():
    """Yields a function that runs `podman`, and the cgroup that its containers belong in."""
    with sandbox() as (inside, folder, cgroup):
        engine = partial(
            run,
            *inside,
            require("podman"),
            "--root=/var/lib/private-podman",
            "--runroot=/run/private-podman",
            "--storage-driver=vfs",
            "--cgroup-manager=cgroupfs",
            "--events-backend=file",
        )
        import_image(engine, folder)
        yield engine, cgroup
