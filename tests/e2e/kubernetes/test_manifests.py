"""Both Deployments, applied as they are shipped."""

import time

import pytest

from kubernetes import manifests


@pytest.mark.parametrize("name", manifests.DEPLOYMENTS)
def test_a_deployment_serves_and_its_deleted_pod_drains_then_flushes(namespace, name):
    namespace.kubectl("apply", "-f", manifests.FOLDER / name, "-f", manifests.FOLDER / "service.yaml")
    namespace.wait_for_rollout()
    assert namespace.fetch(f"http://{namespace.service_address()}/") == 200

    pod = namespace.pods()[0]
    pod.preserve()
    deleted = time.time()
    pod.delete()
    ended = pod.wait_for_exit()

    assert pod.log().time_of("server: SIGTERM") - deleted >= manifests.drain_delay(manifests.read(name))
    assert "server: flushed" in pod.log().text()
    assert ended["exitCode"] == 143  # so the shell died of the signal, and drainit waited for the server
