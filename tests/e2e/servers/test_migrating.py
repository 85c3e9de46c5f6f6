"""Both ways in of docs/migrating.md save the work that tini loses."""

import json
import re

from harness import ROOT

from .manual import code
from .scenario import BEHIND_A_SHELL, SCOPE_APP, assert_clean, finish
from .web_servers import GunicornWithSubprocess


def test_the_first_lines(drainit, workload):
    lines = code((ROOT / "docs/migrating.md").read_text().partition("\n## ")[0], "dockerfile")
    variables = dict(re.findall(r"(DRAINIT_\w+)=(\S+)", lines))
    _, *flags = json.loads(re.search(r"^ENTRYPOINT (.*)", lines, re.MULTILINE)[1])
    server = workload(GunicornWithSubprocess)
    server.launch([drainit, *flags], "{}", variables).signal()
    assert finish(server) == 0
    assert server.work_survived()
    assert_clean(server)


def test_scope_app_under_tinis_name(drainit, workload, workdir):
    (workdir / "tini").symlink_to(drainit)
    server = workload(GunicornWithSubprocess)
    server.launch([workdir / "tini", "--"], BEHIND_A_SHELL, SCOPE_APP).signal()
    assert finish(server) == 143
    assert server.work_survived()
    assert_clean(server)
