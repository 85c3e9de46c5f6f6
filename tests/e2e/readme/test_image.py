"""From a checkout to a rehearsed image, on the machine's Docker engine."""

import os
import shutil
import subprocess

import pytest
from harness import PATIENCE, ROOT, built, images

from .blocks import runs

# Only one image at a time can have the name `drainit`, and that suite needs it too.
pytestmark = pytest.mark.xdist_group("docker")


def shell(line):
    return subprocess.run(
        line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=2 * PATIENCE
    )


@runs(build="docker/build-image", lines="COPY --from=drainit", rehearse="docker run")
def test_build_it_add_it_and_rehearse(build, lines, rehearse, tmp_path):
    assert build == "docker/build-image", "images.drainit runs that command, and no other"
    shutil.copy(ROOT / "tests/e2e/servers/apps/web.py", tmp_path)
    with (
        images.drainit(built("drainit") if "TEST_DIST" in os.environ else None),
        images.python() as python,
    ):
        # A server with no handler, behind a shell.
        (tmp_path / "Dockerfile").write_text(
            f"FROM {python}\nCOPY web.py /\n{lines}\nCMD python3 /web.py 8080\n"
        )
        with images.built(tmp_path) as image:
            as_written = shell(rehearse.replace("IMAGE", image))
            overridden = shell(rehearse.replace("IMAGE", f"-e DRAINIT_DRAIN_TIMEOUT=0 {image}"))

    assert as_written.returncode == 0, as_written.stdout
    assert "rehearsal: passed" in as_written.stdout
    assert "warning" not in as_written.stdout
    assert overridden.returncode == 1, overridden.stdout
    assert "FAILED: there is no drain" in overridden.stdout
