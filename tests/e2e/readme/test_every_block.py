"""The README shows nothing that no test runs."""

import importlib
import re
from pathlib import Path

from .blocks import BLOCKS, FENCED, TEXT


def test_every_block_is_given_to_a_test():
    files = Path(__file__).parent.glob("test_*.py")
    modules = [importlib.import_module(f".{file.stem}", __package__) for file in files]
    tests = [test for module in modules for name, test in vars(module).items() if name.startswith("test_")]
    run = {block for test in tests for block in getattr(test, "blocks", [])}
    assert BLOCKS
    assert [block for block in BLOCKS if block not in run] == []


def test_no_block_is_marked_by_indentation_alone():
    assert re.findall(r"\n\n(?: {4}|\t).*", FENCED.sub("", TEXT)) == []
