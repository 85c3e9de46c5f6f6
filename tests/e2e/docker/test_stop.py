"""`docker stop` on the example's image, read-only, as nobody and with no capabilities."""

import pytest
from harness.load import get

LOCKED_DOWN = ["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
# The hook holds the drain open for as long as the test needs, however slow the machine is.
HELD_DRAIN = [
    "--env=DRAINIT_PRE_STOP=sh -c 'until [ -e /work/drained ]; do sleep 0.05; done'",
    "--env=DRAINIT_GRACE=200s",
]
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
    ("options", "server_code", "container_code"),
    [
        pytest.param([], 0, 143, id="clean stop"),
        pytest.param(["--env=DRAINIT_SUCCESS_CODE=143"], 0, 0, id="clean stop, 143 is a success"),
        pytest.param(["--env=DRAINIT_SUCCESS_CODE=143"], 3, 3, id="failed flush, 143 is a success"),
    ],
)
def test_it_turns_unhealthy_while_serving_then_flushes(
    web_image, run_container, workdir, options, server_code, container_code
):
    (workdir / "settings.py").write_text(GUNICORN_SETTINGS.format(code=server_code))
    container = run_container(
        *LOCKED_DOWN,
        *HELD_DRAIN,
        *options,
        "--env=GUNICORN_CMD_ARGS=--config /work/settings.py",
        f"--volume={workdir}:/work",
        "--publish=127.0.0.1::8000",
        web_image,
    )
    container.wait_for_health("healthy")
    port = int(container.inspect()["NetworkSettings"]["Ports"]["8000/tcp"][0]["HostPort"])
    status = container.exec("cat", "/proc/1/status")
    assert "Uid:\t65534\t" in status
    assert "CapBnd:\t0000000000000000" in status
    assert container.exec("sh", "-c", "read pid _ </proc/1/task/1/children; cat /proc/$pid/comm") == "sh"
    assert get(port, "/ready").ok

    container.begin_stop()
    assert "the container is draining" in container.wait_for_health("unhealthy")
    assert get(port, "/ready").outcome == "status 503"
    assert get(port).body.startswith("Hello")

    (workdir / "drained").touch()
    container.wait_for_output("flushing")
    assert container.running()
    (workdir / "may-flush").touch()
    assert container.finish_stop() == container_code
    assert (workdir / "data").read_text() == "saved"
