"""A rolling restart under load, behind a balancer that is a second behind and never retries."""

from harness import example, rolling_restart

PER_SECOND = 50


def test_tini_loses_requests_and_drainit_none(drainit_image, python_image, haproxy_image):
    rollouts = {}
    for init in ["tini", "drainit"]:
        with example.running(python_image, haproxy_image, init) as project:
            rollouts[init] = rollout = rolling_restart.measure(project, PER_SECOND)
        print(f"{init}: {len(rollout.failed)} of {len(rollout.requests)} requests failed")

    assert rollouts["tini"].failed
    assert rollouts["drainit"].failed == []
