"""What a security review looks for in a binary."""

import json
import subprocess

from harness import require


def assert_hardened(binary):
    """A static PIE with full RELRO, in which nothing is both writable and executable."""
    report = subprocess.check_output([require("checksec"), "--format=json", f"--file={binary}"], text=True)
    [verdict] = json.loads(report).values()
    wanted = {"pie": "yes", "relro": "full", "nx": "yes", "rpath": "no", "runpath": "no"}
    assert {name: verdict[name] for name in wanted} == wanted

    listing = subprocess.check_output([require("readelf"), "-ldW", binary], text=True)
    headers = [line.split() for line in listing.splitlines() if line.count("0x") > 4]
    flags = [(header[0], "".join(header[6:-1])) for header in headers]
    assert ("LOAD", "RE") in flags
    assert ("GNU_STACK", "RW") in flags
    assert not [kind for kind, mode in flags if kind == "INTERP" or "WE" in mode]
    assert "NEEDED" not in listing
    assert "TEXTREL" not in listing
