"""Reads the recipes from docs/recipes.md, so that the page and the tests cannot drift apart."""

import json
import re
import signal
from dataclasses import dataclass

from harness import ROOT

from .celery_worker import CeleryWorker
from .databases import PatientPostgres, Postgres, Redis
from .web_servers import GunicornWithHelper, Httpd, Jvm, Nginx, NodeUnderNpm

WORKLOADS = {
    "nginx": Nginx,
    "Apache httpd": Httpd,
    "PostgreSQL": Postgres,
    "PostgreSQL, waiting for sessions": PatientPostgres,
    "redis": Redis,
    "gunicorn": GunicornWithHelper,
    "Celery": CeleryWorker,
    "node under npm": NodeUnderNpm,
    "JVM": Jvm,
}


@dataclass
class Recipe:
    workload: type
    options: list[str]
    request: signal.Signals
    direct_code: int
    shell_code: int


def parse(title, text):
    def find(pattern):
        found = re.search(pattern, text, re.MULTILINE | re.DOTALL)
        assert found, f"the recipe for {title} has nothing like {pattern}"
        return found.groups()

    program, *options, separator = json.loads(*find(r"^ENTRYPOINT (\[.*?\])$"))
    assert (program, separator) == ("/drainit", "--"), title
    stop_signal = re.search(r"^STOPSIGNAL (\w+)$", text, re.MULTILINE)
    request = signal.Signals[stop_signal[1]] if stop_signal else signal.SIGTERM
    codes = find(r"^Exit code: (\d+) direct, (\d+) behind a shell\.")
    return Recipe(WORKLOADS[title], options, request, *map(int, codes))


def read():
    page = (ROOT / "docs/recipes.md").read_text()
    sections = dict(re.findall(r"^### (.+?)\n(.*?)(?=^##|\Z)", page, re.MULTILINE | re.DOTALL))
    assert sections.keys() == WORKLOADS.keys(), "every recipe needs a workload, and every workload a recipe"
    return {title: parse(title, text) for title, text in sections.items()}


RECIPES = read()
