"""The probe finds the address that glibc finds, with name servers that misbehave."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from .name_server import ADDRESS
from .verdict import Probe

SETUP = """
set -e
for file in hosts resolv.conf nsswitch.conf; do mount --bind $file /etc/$file; done
ip link set lo up
exec "$@"
"""
FIRST, SECOND = "127.0.0.1", "127.0.0.2"
TWO_SERVERS = f"nameserver {SECOND}"
RIGHT, WRONG = {"A": [ADDRESS]}, {"A": ["127.0.0.66"]}
SILENT = {"A": "silent", "AAAA": "silent"}
SERVFAIL = {"A": "SERVFAIL", "AAAA": "SERVFAIL"}
REFUSED = {"A": "REFUSED", "AAAA": "REFUSED"}
LONG_SEARCH = "search " + " ".join(f"{letter * 60}.test" for letter in "vwxyz") + " b"

# The host, the lines of resolv.conf after the first server's, and the zone of each server.
CASES = {
    "a search domain has no data": ("db", "search a b", {"db.a": {}, "db.b": RIGHT}),
    "a search domain fails": ("db", "search a b", {"db.a": SERVFAIL, "db.b": RIGHT}),
    "the first search domain wins": ("db", "search a b", {"db.a": RIGHT, "db.b": WRONG, "db": WRONG}),
    "a search line is long": ("db", LONG_SEARCH, {"db.b": RIGHT}),
    "a name with ndots dots is searched": ("db.ns", "search svc", {"db.ns.svc": RIGHT}),
    "but first tried as it is": ("db.ns", "search svc", {"db.ns": RIGHT, "db.ns.svc": WRONG}),
    "with fewer dots it is not": ("db.ns", "search c\noptions ndots:5", {"db.ns": WRONG, "db.ns.c": RIGHT}),
    "a final dot skips the search": ("db.", "search a", {"db": RIGHT, "db.a": WRONG}),
    "AAAA fails": ("db.test", "", {"db.test": {**RIGHT, "AAAA": "SERVFAIL"}}),
    "AAAA is denied": ("db.test", "", {"db.test": {**RIGHT, "AAAA": "NXDOMAIN"}}),
    "AAAA is dropped": ("db.test", "", {"db.test": {**RIGHT, "AAAA": "silent"}}),
    "the name is an alias": ("db.test", "", {"db.test": {"A": "alias"}}),
    "the answer needs TCP": ("db.test", "", {"db.test": {"A": "only over TCP"}}),
    "a question is lost": ("db.test", "options timeout:2", {"db.test": {"A": "lost once"}}),
    "the first server is silent": ("db.test", TWO_SERVERS, {"*": SILENT}, {"db.test": RIGHT}),
    "the first server refuses": ("db.test", TWO_SERVERS, {"*": REFUSED}, {"db.test": RIGHT}),
    "the first server is down": ("db.test", TWO_SERVERS, None, {"db.test": RIGHT}),
    "the second server denies sooner": ("db.test", TWO_SERVERS, {"db.test": {**RIGHT, "delay": 0.1}}, {}),
    "the hosts file comes first": ("listed.test", "", {"listed.test": WRONG}),
}


@pytest.fixture
def network(start, workdir):
    """Returns the words that run a command on a private network with these name servers."""

    def network(settings, *zones):
        (workdir / "hosts").write_text(f"{ADDRESS} other Listed.test\n")
        (workdir / "nsswitch.conf").write_text("hosts: files dns\n")
        (workdir / "resolv.conf").write_text(f"nameserver {FIRST}\noptions timeout:1\n{settings}\n")
        servers = {at: zone for at, zone in zip([FIRST, SECOND], zones, strict=False) if zone is not None}
        server = [sys.executable, Path(__file__).with_name("name_server.py"), json.dumps(servers)]
        namespace = start("sh", "-c", SETUP, "-", *server, also=["net"])
        namespace.wait_for_output("listening")
        return namespace.enter()

    return network


def finds(probe, host, addresses):
    """Nothing listens, so the failure line names every address that was tried."""
    probe.fails(f"tcp://{host}:1", saying=f"tcp://{host}:1 ({addresses}): Connection refused")


@pytest.mark.parametrize("case", CASES)
def test_it_finds_what_glibc_finds(network, drainit, case):
    host, settings, *zones = CASES[case]
    inside = network(settings, *zones)
    finds(Probe(*inside, drainit), host, f"{ADDRESS}:1")
    ask_glibc = "import socket, sys; print(socket.getaddrinfo(sys.argv[1], 1)[0][4][0])"
    answer = subprocess.run([*inside, sys.executable, "-c", ask_glibc, host], capture_output=True, text=True)
    assert answer.stdout.strip() == ADDRESS, answer


def test_a_truncated_answer_has_to_do_without_tcp(network, drainit):
    inside = network("", {"db.test": {"A": "truncated, and no TCP"}})
    finds(Probe(*inside, drainit), "db.test", f"{ADDRESS}:1")


def test_ipv4_comes_first_and_an_address_without_a_route_last(network, drainit):
    zone = {"db.test": {"A": ["192.0.2.9", ADDRESS], "AAAA": ["::1"]}, "six.test": {"AAAA": ["::1"]}}
    probe = Probe(*network("", zone), drainit)
    finds(probe, "db.test", f"{ADDRESS}:1, [::1]:1, 192.0.2.9:1")
    finds(probe, "six.test", "[::1]:1")


def test_a_silent_server_or_a_dropped_aaaa_does_not_use_up_the_timeout(network, drainit):
    settings = f"{TWO_SERVERS}\noptions timeout:200"
    inside = network(settings, {"*": SILENT}, {"db.test": {**RIGHT, "AAAA": "silent"}})
    finds(Probe(*inside, drainit), "db.test", f"{ADDRESS}:1")


def test_an_unknown_name_is_told_from_a_failing_server(network, drainit):
    probe = Probe(*network("", {"broken.test": SERVFAIL, "empty.test": {}}), drainit)
    for host in ["absent.test", "empty.test", "a..b"]:
        probe.fails(f"tcp://{host}:1", saying="the name lookup failed: no such name is known")
    probe.fails("tcp://broken.test:1", saying="the name lookup failed: the name servers failed")
