"""`docker stop` on the example's image, read-only, as nobody and with no capabilities."""

import pytest
from harness.load import get

from .container import LOCKED_DOWN

# The hook holds the drain open for as long as the test needs, however slow the machine is.
HELD_DRAIN = [
    "--env=DRAINIT_PRE_STOP=sh -c 'until [ -e /work/drained ]; do sleep 0.05; done'",
    "--env=DRAINIT_DRAIN_TIMEOUT=190s",
    "--env=DRAINIT_GRACE=200s",
]
READY_PORT = ["--env=DRAINIT_READY_PORT=8081", "--env=DRAINIT_READY_CHECK=tcp://:8000"]
TWO_STEPS = ["sh", "-c", "gunicorn --bind :8000 --worker-tmp-dir /dev/shm app:app; echo second step"]
GUNICORN_SETTINGS = """\
import os, time

def on_exit(server):
    print("flushing", flush=True)
    while not os.path.exists("/work/may-flush"):
        time.sleep(0.02)
    with open("/work/data", "w") as data:
        data.write("saved")
    os._exit({code})
"""


@pytest.mark.parametrize(
    ("command", "server_code", "container_code"),
    [
        pytest.param([], 0, 0, id="clean stop"),
        pytest.param([], 3, 3, id="failed flush"),
        pytest.param(TWO_STEPS, 0, 143, id="a script that had more to do"),
    ],
)
def test_it_turns_unhealthy_while_serving_then_flushes(
    web_image, run_container, workdir, command, server_code, container_code
):
    (workdir / "settings.py").write_text(GUNICORN_SETTINGS.format(code=server_code))
    container = run_container(
        *LOCKED_DOWN,
        *HELD_DRAIN,
        *READY_PORT,
        "--env=GUNICORN_CMD_ARGS=--config /work/settings.py",
        f"--volume={workdir}:/work",
        "--publish=127.0.0.1::8000",
        "--publish=127.0.0.1::8081",
        web_image,
        *command,
    )
    container.wait_for_health("healthy")
    port, ready_port = container.published(8000), container.published(8081)
    status = container.exec("cat", "/proc/1/status")
    assert "Uid:\t65534\t" in status
    assert "CapBnd:\t0000000000000000" in status
    children = "for pid in $(cat /proc/1/task/1/children); do cat /proc/$pid/comm; done"
    assert "sh" in container.exec("sh", "-c", children).split()
    assert get(ready_port).ok

    container.begin_stop()
    assert "the container is draining" in container.wait_for_health("unhealthy")
    assert get(ready_port).outcome == "status 503"
    assert get(port).body.startswith("Hello")

    (workdir / "drained").touch()
    container.wait_for_output("flushing")
    assert container.running()
    (workdir / "may-flush").touch()
    assert container.finish_stop() == container_code
    assert (workdir / "data").read_text() == "saved"
