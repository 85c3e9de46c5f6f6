"""A rolling restart under load, behind a balancer that is a second behind and never retries."""

from harness import example, rolling_restart

PER_SECOND = 50


def test_tini_loses_requests_and_drainit_none(web_image, haproxy_image):
    rollouts = {}
    for setup in [example.TINI, example.SHIPPED]:
        with example.variant(web_image, haproxy_image, setup) as project:
            rollouts[setup] = rollout = rolling_restart.measure(project, PER_SECOND)
        print(f"{setup}: {len(rollout.failed)} of {len(rollout.requests)} requests failed")

    assert rollouts[example.TINI].failed
    assert rollouts[example.SHIPPED].failed == []
