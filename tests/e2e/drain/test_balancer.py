"""One setting loses nothing behind HAProxy, however late HAProxy hears of the stop.

Each server meets every lag, both kinds of connection and both versions of IP. With TEST_EVERY_CASE=1
it meets every combination of them. `-rP` shows how long after the last answer each drain ended.
"""

import itertools
import os
import time

import pytest
from harness import free_port, wait_until
from harness.load import Load

from .balancer import Balancer
from .service import PATHS, PER_SECOND, QUIET, SERVERS, SETTINGS, Service, node, uvicorn

LAGS = [0.5, 3, 7]
ROUTES = [("new", "127.0.0.1"), ("kept-alive", "::1"), ("kept-alive", "127.0.0.1"), ("new", "::1")]

if os.environ.get("TEST_EVERY_CASE"):
    CASES = list(itertools.product(SERVERS, LAGS, ROUTES))
else:
    CASES = [(*case, route) for case, route in zip(itertools.product(SERVERS, LAGS), itertools.cycle(ROUTES))]


def stop_under_load(service, balancer, lag):
    """The load, and when the drain ended. With no `lag`, the balancer must find out by itself."""
    with Load(balancer.port, PER_SECOND, paths=PATHS) as load:
        load.wait_for("app", times=8)
        service.request_stop()
        if lag:
            time.sleep(lag)
            balancer.take_service_out()
        ended = service.wait_for_stop()
        load.wait_for("spare")
    return load, ended


@pytest.mark.parametrize(
    ("server", "lag", "connections", "host"), [(server, lag, *route) for server, lag, route in CASES]
)
def test_no_request_fails(serve, server, lag, connections, host):
    service = serve(server, host)
    balancer = Balancer(service, keeps_alive=connections == "kept-alive")
    load, ended = stop_under_load(service, balancer, lag)
    assert load.failures() == {}
    assert service.warnings() == []
    assert (balancer.count("reuse") > 0) == (connections == "kept-alive")
    answers = [request.ended for request in load.requests if request.body == "app"]
    print(f"{len(answers)} answers; the drain ended {ended - max(answers):.2f} s after the last")


def test_a_fixed_delay_that_covers_the_lag_still_cuts_slow_requests(serve):
    service = serve(node, settings=["--drain-delay", "1s"])
    load, _ = stop_under_load(service, Balancer(service), lag=0.5)
    assert load.failures()


@pytest.mark.parametrize(("server", "host"), [(uvicorn, "127.0.0.1"), (node, "::1")])
def test_a_balancer_that_polls_the_readiness_port_loses_nothing(start, workdir, drainit, server, host):
    ready_port = free_port()

    def behind_drainit(site):
        check = f"http://localhost:{site.port}/0"
        return [drainit, *SETTINGS, "--ready-port", ready_port, "--ready-check", check, "--", *server(site)]

    service = Service(start, workdir, [], behind_drainit, host)
    balancer = Balancer(
        service, check=f"check port {ready_port} inter 500ms fall 3 rise 1", rules="option httpchk"
    )
    wait_until(lambda: balancer.count("check_code") == 200, "a check to pass")
    load, _ = stop_under_load(service, balancer, lag=None)
    assert load.failures() == {}
    assert service.warnings() == []


def test_an_idle_pool_tcp_checks_and_a_busy_neighbour_do_not_hold_the_drain(serve, start, workdir):
    service, neighbour = serve(node), Service(start, workdir, [], node)
    balancer = Balancer(service, keeps_alive=True, check="check inter 100ms fall 100")
    with Load(balancer.port, 40, paths=["/0", "/0.2"]) as load:
        load.wait_for("app", times=20)
    assert balancer.count("idle_conn_cur") + balancer.count("safe_conn_cur") > 1
    with Load(neighbour.port, 50, paths=["/0", "/1"]) as noise:
        noise.wait_for()
        requested = time.monotonic()
        service.request_stop()
        assert service.wait_for_stop() >= requested + QUIET
    assert service.warnings() == []
