"""`kubectl rollout restart` under load through the Service. Pass -n0 -s to see the figures."""

from dataclasses import dataclass

from harness.load import Load

from kubernetes import manifests

BEHIND_TINI = ["tini", "-g", "--", "sh", "-c", "/app/server"]
# One fewer than deployment.yaml has, for a shorter test. The Service always has another pod to choose.
REPLICAS = 2
# One request in ten takes two seconds.
WORK = ["/work/0.05"] * 9 + ["/work/2"]


@dataclass
class Result:
    failed: int
    flushed: list[bool]
    exit_codes: list[int]
    logs: list[str]
    reused_connections: bool


def without_drainit(command, pre_stop_sleep=False):
    """deployment.yaml with another PID 1, and the kubelet's own HTTP probes."""
    deployment = manifests.read("deployment.yaml")
    container = manifests.container(deployment)
    if pre_stop_sleep:
        container["lifecycle"] = {"preStop": {"sleep": {"seconds": int(manifests.drain_delay(deployment))}}}
    container.update(image="unmodified-web:1.0", command=command, env=None)
    for probe in manifests.PROBES:
        container[probe].update(exec=None, httpGet={"port": "http", "path": "/readyz"})
    container["startupProbe"]["failureThreshold"] = 30
    return deployment


def restart_under_load(namespace, deployment, label, keep_alive=0):
    deployment["spec"]["replicas"] = REPLICAS
    # On an overloaded machine, its restarts would be taken for the rollout's.
    manifests.container(deployment)["livenessProbe"] = None
    namespace.apply(deployment, manifests.read("service.yaml"))
    namespace.wait_for_rollout()
    old_pods = namespace.pods()
    assert len(old_pods) == REPLICAS
    for pod in old_pods:
        pod.preserve()

    address = namespace.service_address()
    network = namespace.cluster.network
    with Load(80, per_second=50, host=address, paths=WORK, keep_alive=keep_alive, network=network) as load:
        load.wait_for()
        namespace.kubectl("rollout", "restart", "deployment/web")
        namespace.wait_for_rollout()
        exit_codes = [pod.wait_for_exit()["exitCode"] for pod in old_pods]

    logs = [pod.log().text() for pod in old_pods]
    flushed = ["server: flushed" in log for log in logs]
    print(f"\nrollout, {label}: {load.outcomes()}, flushed {flushed}, exit codes {exit_codes}")
    reused = any(request.reused for request in load.requests)
    return Result(sum(load.failures().values()), flushed, exit_codes, logs, reused)


def test_drainit_loses_no_request_and_every_replica_flushes(namespace):
    result = restart_under_load(namespace, manifests.read("deployment.yaml"), "drainit, sh -c")
    assert result.failed == 0
    assert all(result.flushed)
    assert set(result.exit_codes) == {0}
    assert not any("warning" in log for log in result.logs)


def test_a_server_with_no_handler_loses_nothing_under_clients_that_reconnect(namespace):
    deployment = manifests.read("deployment.yaml")
    container = manifests.container(deployment)
    # The kubelet polls the readiness port here, as docs/kubernetes.md shows.
    manifests.set_variables(deployment, DRAINIT_READY_PORT="8081", DRAINIT_READY_CHECK="http://:8080/readyz")
    container["readinessProbe"].update(exec=None, httpGet={"port": 8081})
    container["args"] = ["sh", "-c", "/app/no-handler"]
    # A connection can outlive the delay. Only following the traffic saves its requests then.
    keep_alive = manifests.drain_delay(deployment) + 3
    result = restart_under_load(namespace, deployment, "drainit, no handler, keep-alive", keep_alive)
    assert result.failed == 0
    assert result.reused_connections
    assert set(result.exit_codes) == {143}
    assert not any("warning" in log for log in result.logs)


def test_tini_loses_requests_and_the_flush(namespace):
    result = restart_under_load(namespace, without_drainit(BEHIND_TINI), "tini -g, sh -c")
    assert result.failed > 0
    assert not any(result.flushed)


def test_a_pre_stop_sleep_saves_the_requests_but_not_the_flush_behind_a_shell(namespace):
    deployment = without_drainit(BEHIND_TINI, pre_stop_sleep=True)
    result = restart_under_load(namespace, deployment, "preStop sleep, tini -g, sh -c")
    assert result.failed == 0
    assert not any(result.flushed)


def test_a_pre_stop_sleep_is_enough_without_a_shell(namespace):
    deployment = without_drainit(["/app/server"], pre_stop_sleep=True)
    result = restart_under_load(namespace, deployment, "preStop sleep, server as PID 1")
    assert result.failed == 0
    assert all(result.flushed)


def test_a_server_as_pid_1_flushes_with_no_help(namespace):
    # Whether it refuses a request depends on a race between the kubelet and kube-proxy.
    result = restart_under_load(namespace, without_drainit(["/app/server"]), "no delay, server as PID 1")
    assert all(result.flushed)
