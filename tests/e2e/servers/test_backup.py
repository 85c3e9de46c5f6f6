"""A stopped `pg_dump | gzip | uploader` publishes nothing."""

import contextlib
import gzip
import os
import shlex
import signal
import tempfile
from pathlib import Path

import pytest
from harness import PidNamespace, wait_until

from .databases import Postgres
from .gate import Gate
from .workload import APPS

pytestmark = pytest.mark.xdist_group("pg_dump")

# Compressed, it is still far more than the pipes hold, so the gate holds pg_dump up too.
TABLE = "CREATE TABLE work AS SELECT md5(item::text) FROM generate_series(1, 100000) AS item"
LAST_LINE = b"PostgreSQL database dump complete"


@pytest.fixture(scope="module")
def database():
    with tempfile.TemporaryDirectory(prefix="drainit-e2e-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        server = Postgres(folder, lambda *command, env: PidNamespace(command, folder, env))
        try:
            server.launch_idle([])
            server.run(server.psql(TABLE), check=True)
            yield server
        finally:
            server.container.close()


@pytest.fixture
def gate(workdir):
    gate = Gate(workdir)
    yield gate
    gate.open()


@pytest.fixture
def back_up(database, start, gate):
    """Starts the pipeline under `init`, and returns once it is held in the middle of the dump."""

    def back_up(init, shell=("dash",), uploader_option="", env=None):
        dump = [*map(str, database.program("pg_dump")), "-h", "127.0.0.1", "-p", str(database.port)]
        uploader = shlex.join(["/usr/bin/python3", str(APPS / "uploader.py")])
        pipeline = f"{shlex.join(dump)} | gzip | {uploader} {uploader_option}"
        job = start(*init, "--", *shell, "-c", pipeline, env=env)
        gate.wait_for_reader()
        return job

    return back_up


def dump_of(job):
    """The id of the job's pg_dump, as seen from outside."""
    namespace = os.readlink(f"/proc/{job.pid}/ns/pid")
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (
                os.readlink(process / "ns/pid") == namespace
                and (process / "exe").readlink().name == "pg_dump"
            ):
                return int(process.name)
    raise AssertionError(f"pg_dump is not running:\n{job.output()}")


def stop(job, gate):
    """Lets the uploader go on only once the dump has been cut, and returns the exit code."""
    dump = dump_of(job)
    job.signal()
    wait_until(lambda: not Path(f"/proc/{dump}/exe").exists(), "pg_dump to end")
    gate.open()
    return job.wait()


@pytest.mark.parametrize("scope", ["app", "group", "child"])
@pytest.mark.parametrize("shell", [["dash"], ["bash", "-o", "pipefail"]], ids=["dash", "bash"])
def test_in_every_scope(drainit, back_up, gate, workdir, scope, shell):
    assert stop(back_up([drainit, "--stop-scope", scope], shell), gate) != 0
    assert not (workdir / "published").exists()


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["child", "group"])
def test_under_tinis_name_with_a_variable(drainit, back_up, gate, workdir, flags):
    (workdir / "tini").symlink_to(drainit)
    assert stop(back_up([workdir / "tini", *flags], env={"DRAINIT_GRACE": "50s"}), gate) != 0
    assert not (workdir / "published").exists()


def test_with_an_uploader_that_reads_on_after_its_signal(drainit, back_up, gate, workdir):
    init = [drainit, "--stop-scope", "app", "--leftover-timeout", "1s"]
    assert stop(back_up(init, uploader_option="--finish-on-term"), gate) != 0
    assert not (workdir / "published").exists()


def test_unstopped_it_publishes_the_whole_dump(drainit, back_up, gate, workdir):
    job = back_up([drainit, "--stop-scope", "app"])
    gate.open()
    assert job.wait() == 0
    assert LAST_LINE in gzip.decompress((workdir / "published").read_bytes())


def test_a_signal_to_the_dump_alone_publishes_a_part(drainit, back_up, gate, workdir):
    """The danger is real: this is what any end of file does."""
    job = back_up([drainit, "--stop-scope", "app"])
    os.kill(dump_of(job), signal.SIGTERM)
    gate.open()
    assert job.wait() == 0
    assert LAST_LINE not in gzip.decompress((workdir / "published").read_bytes())
