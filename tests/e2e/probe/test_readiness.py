"""`--ready` across a real drain, from inside the PID namespace, as another user, on a read-only root."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import accepts, free_port, wait_until

from .verdict import Probe

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]
NO_INIT = "no drainit init"

# It serves until the file "flushed" exists, whatever it is sent.
APPLICATION = """
import http.server, os, signal, sys, threading, time
signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"got TERM"))
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
while not os.path.exists("flushed"):
    time.sleep(0.02)
"""
# The drain lasts until the file "drained" exists.
DRAIN = ["--grace", "5m", "--pre-stop", "sh -c 'echo hook runs; until [ -e drained ]; do sleep 0.02; done'"]
IDLE = ["sh", "-c", "echo started; exec sleep 600"]


def child_of(pid):
    def first():
        found = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True)
        return found.stdout.split()

    return int(wait_until(first, f"a child of {pid}")[0])


@pytest.mark.parametrize("parent", [[], ["tini", "--"]], ids=["as PID 1", "below another init"])
def test_readiness_follows_the_phase_and_liveness_does_not(start, drainit, workdir, parent):
    port = free_port()
    container = start(*parent, drainit, *DRAIN, sys.executable, "-c", APPLICATION, port)
    wait_until(lambda: accepts(port), "the application")
    read_only = ["unshare", "--mount", "sh", "-c", 'mount -o remount,bind,ro / && exec "$@"', "-"]
    probe = Probe(*container.enter(), *read_only, *NOBODY, drainit)
    url = f"http://:{port}/"
    probe.fails("--", "touch", "/unwritable", saying="Read-only file system")

    probe.passes("--ready")
    probe.passes("--ready", url)
    probe.fails("--ready", f"{url}missing", saying="status 404")

    container.signal()
    container.wait_for_output("hook runs")
    probe.fails("--ready", url, saying="draining")
    probe.fails("--ready", "--wait", "1h", saying="draining")
    probe.passes(url)

    (workdir / "drained").touch()
    container.wait_for_output("got TERM")
    probe.fails("--ready", url, saying="stopping")
    probe.passes(url)

    (workdir / "flushed").touch()
    assert container.wait() == 0


def test_without_an_init_it_says_so(start, drainit):
    container = start(*IDLE)
    container.wait_for_output("started")
    Probe(*container.enter(), *NOBODY, drainit).fails("--ready", saying=NO_INIT)


def test_a_dead_init_that_nobody_reaped_does_not_count(start, drainit):
    container = start("sh", "-c", '"$@" & exec sleep 600', "-", drainit, *IDLE)
    container.wait_for_output("started")
    probe = Probe(*container.enter(), *NOBODY, drainit)
    probe.passes("--ready")
    init = child_of(container.pid)
    os.kill(init, signal.SIGKILL)
    wait_until(lambda: ") Z " in Path(f"/proc/{init}/stat").read_text(), "a zombie")
    probe.fails("--ready", saying=NO_INIT)


def test_of_nested_inits_the_later_phase_wins(start, drainit):
    container = start(drainit, drainit, *DRAIN, *IDLE)
    container.wait_for_output("started")
    os.kill(child_of(container.pid), signal.SIGTERM)
    container.wait_for_output("hook runs")
    Probe(*container.enter(), *NOBODY, drainit).fails("--ready", saying="draining")


@pytest.fixture
def in_new_cgroup():
    """Makes a cgroup v2 below our own, and returns the words that run a command in it."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [path for _, path, kind, *_ in mounts if kind == "cgroup2"]
    assert roots, "this test needs a mounted, writable cgroup v2 hierarchy"
    own = Path(roots[0] + Path("/proc/self/cgroup").read_text().partition("0::")[2].strip())
    made = []

    def in_new_cgroup():
        made.append(own / f"drainit-test-{os.getpid()}-{len(made)}")
        made[-1].mkdir()
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', made[-1]]

    yield in_new_cgroup
    for cgroup in made:
        wait_until(lambda cgroup=cgroup: not (cgroup / "cgroup.procs").read_text(), "an empty cgroup")
        cgroup.rmdir()


VIEWS = pytest.mark.parametrize(
    "view", [[], ["unshare", "--cgroup"]], ids=["host cgroups", "private cgroups"]
)


@VIEWS
@pytest.mark.parametrize("parent", [[], ["tini", "--"]], ids=["as PID 1", "below another init"])
def test_it_finds_its_init_from_another_cgroup(in_new_cgroup, start, drainit, view, parent):
    container = start(*in_new_cgroup(), *parent, drainit, *DRAIN, *IDLE)
    container.wait_for_output("started")
    probe = Probe(*in_new_cgroup(), *container.enter(), *view, *NOBODY, drainit)
    probe.passes("--ready")
    container.signal()
    container.wait_for_output("hook runs")
    probe.fails("--ready", saying="draining")


@pytest.fixture
def pod(start, drainit):
    """Containers that share a PID namespace, each with its own mounts. PID 1 drains, and one runs."""
    neighbours = []

    def pod(draining_cgroup, running_cgroup):
        first = start(*draining_cgroup, drainit, *DRAIN, *IDLE)
        first.wait_for_output("started")
        # The second init must not be among the oldest processes.
        crowd = "for _ in $(seq 20); do sleep 600 >&- & done"
        subprocess.run([*first.enter(), "sh", "-c", crowd], stderr=subprocess.DEVNULL, check=True)
        command = [*running_cgroup, *first.enter(), "unshare", "--mount", drainit, *IDLE]
        second = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        neighbours.append((first, second))
        assert second.stdout.readline() == "started\n"
        first.signal()
        first.wait_for_output("hook runs")
        in_second = ["nsenter", f"--target={child_of(second.pid)}", "--pid", "--mount"]
        return first.enter(), in_second, [*first.enter(), "unshare", "--mount"]

    yield pod
    for first, second in neighbours:
        first.signal(signal.SIGKILL)
        second.communicate()


@VIEWS
@pytest.mark.parametrize("probes_move", [False, True], ids=["in their cgroups", "in another cgroup"])
def test_it_never_answers_for_a_neighbour(in_new_cgroup, pod, drainit, view, probes_move):
    """Three containers share a PID namespace: one drains, one runs, and one has no init."""
    cgroups = [in_new_cgroup() for _ in range(3)]
    containers = pod(*cgroups[:2])
    if probes_move:
        cgroups = [in_new_cgroup()] * 3
    draining, running, bare = (
        Probe(*cgroup, *container, *view, *NOBODY, drainit)
        for cgroup, container in zip(cgroups, containers, strict=True)
    )
    draining.fails("--ready", saying="draining")
    running.passes("--ready")
    bare.fails("--ready", saying=NO_INIT)


def test_neighbours_in_one_cgroup_are_told_apart_by_their_mounts(pod, drainit):
    draining, running, _ = pod([], [])
    Probe(*draining, *NOBODY, drainit).fails("--ready", saying="draining")
    Probe(*running, *NOBODY, drainit).passes("--ready")


def test_under_pid_1_it_reads_no_more_files_for_more_processes(start, drainit, workdir):
    def files_opened(processes):
        crowd = f"for _ in $(seq {processes}); do sleep 600 & done; echo started; wait"
        container = start(drainit, "sh", "-c", crowd)
        container.wait_for_output("started")
        trace = ["strace", "--output", workdir / "trace", "--trace", "%file,getdents64"]
        Probe(*container.enter(), *trace, drainit).passes("--ready")
        return len((workdir / "trace").read_text().splitlines())

    assert files_opened(400) == files_opened(20)
