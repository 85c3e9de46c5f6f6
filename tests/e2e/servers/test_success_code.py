"""What `-e 143` does, and why the manual warns of it."""

import pytest

from .databases import Redis
from .scenario import BEHIND_A_SHELL, finish


def test_a_clean_stop_behind_a_shell_is_0(drainit, workload):
    server = workload(Redis)
    server.launch([drainit, "-e", "143", "--"], BEHIND_A_SHELL).signal()
    assert finish(server) == 0
    assert server.work_survived()


@pytest.mark.parametrize(("options", "code"), [([], 143), (["-e", "143"], 0)], ids=["without", "with"])
def test_it_makes_an_interrupted_job_look_complete(drainit, start, workdir, options, code):
    job = start(drainit, *options, "--", "sh", "-c", "sh -c 'echo step1; exec sleep infinity'; touch step2")
    job.wait_for_output("step1")
    job.signal()
    assert job.wait() == code
    assert not (workdir / "step2").exists()
