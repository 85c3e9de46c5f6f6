"""Name lookup and the choice of address, on a private network with its own resolver files."""

import sys
from pathlib import Path

import pytest

from .verdict import Probe

HOSTS = """
127.0.0.1 four.test both.test
::1 six.test both.test
192.0.2.2 half-dead.test
192.0.2.1 half-dead.test
127.0.0.9 localhost
"""

# 192.0.2.2 swallows packets, and the name server never answers.
SETUP = """
set -e
mount --bind hosts /etc/hosts
mount --bind resolv.conf /etc/resolv.conf
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev near
ip route replace local 192.0.2.1 dev near src 192.0.2.1 table local
exec "$@"
"""

SERVERS = """
import signal, socket
name_server = socket.socket(type=socket.SOCK_DGRAM)
name_server.bind(("127.0.0.1", 53))
four = socket.create_server(("0.0.0.0", 4))
six = socket.create_server(("::1", 6), family=socket.AF_INET6)
print("listening", flush=True)
signal.pause()
"""


@pytest.fixture
def network(start, workdir):
    (workdir / "hosts").write_text(HOSTS)
    (workdir / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:60 attempts:5\n")
    network = start("unshare", "--net", "sh", "-c", SETUP, "-", sys.executable, "-c", SERVERS)
    network.wait_for_output("listening")
    return network


@pytest.fixture
def probe(network, drainit):
    return Probe("nsenter", "--target", network.pid, "--net", "--mount", "--pid", drainit)


def test_localhost_is_both_loopbacks_whatever_the_hosts_file_says(probe):
    probe.passes("tcp://:4", "tcp://localhost:6", "tcp://[::1]:6")
    probe.fails("tcp://127.0.0.1:6", saying="(127.0.0.1:6): Connection refused")


def test_each_address_of_a_name_is_tried(probe):
    probe.passes("tcp://four.test:4", "tcp://six.test:6", "tcp://both.test:4", "tcp://both.test:6")
    probe.fails("tcp://six.test:4", saying="tcp://six.test:4 ([::1]:4): Connection refused")


def test_an_address_that_drops_packets_leaves_time_for_the_next(probe):
    probe.fails("--timeout", "2s", "tcp://half-dead.test:1", saying="(192.0.2.2:1, 192.0.2.1:1): timed out")
    probe.passes("--timeout", "4s", "tcp://half-dead.test:4")


def test_the_deadline_covers_a_silent_name_server_and_leaves_no_process(probe, network):
    probe.fails("--timeout", "300ms", "tcp://db.test:4", saying="0.3s waiting for the name lookup")
    processes = Path(f"/proc/{network.pid}/root/proc").glob("[0-9]*")
    assert [process.name for process in processes] == ["1"]


def test_a_failed_lookup_gives_the_reason(probe, workdir):
    (workdir / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
    probe.fails("tcp://db.test:4", saying="tcp://db.test:4: the name lookup failed: ")
