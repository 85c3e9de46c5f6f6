"""Nothing that a test starts may stay on the machine."""

import os
import select
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE, ROOT, wait_until

TEST_RUN = """
from harness import PidNamespace
container = PidNamespace(["sleep", "600"])
print(container.pid, flush=True)
container.wait()
"""


def test_a_container_ends_with_a_test_run_that_is_killed(tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e"), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", TEST_RUN], env=environment, stdout=subprocess.PIPE) as run:
        pid = int(run.stdout.readline())
        # unshare ties PID 1 to itself only just before it starts the command.
        wait_until(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n", "the command")
        with open(os.pidfd_open(pid)) as ended:
            run.kill()
            assert select.select([ended], [], [], PATIENCE)[0]
