"""The Jobs that the project ships: a background upload, a wait for a database, and a rehearsal."""

import pytest

from kubernetes import manifests

LISTENS = {"tcpSocket": {"port": "http"}, "periodSeconds": 1}


def start_upload(namespace):
    """Returns the Job's pod, once its script has ended and only the upload is left."""
    pod = namespace.create(manifests.read("job.yaml"))
    pod.log("export").wait_for("upload: started")
    pod.wait_until_ready("export")
    return pod


@pytest.mark.parametrize(("code", "result"), [(0, "Complete"), (3, "Failed")])
def test_a_background_upload_finishes_and_decides_the_job(namespace, code, result):
    pod = start_upload(namespace)
    # The container's end may kill this shell.
    pod.exec("sh", "-c", f"echo {code} >/dev/shm/code", container="export", check=False)
    assert pod.wait_for_exit("export")["exitCode"] == code
    assert "upload: ended" in pod.log("export").text()
    assert namespace.wait_for_job("export") == result


def test_an_eviction_during_the_upload_fails_the_job(namespace):
    pod = start_upload(namespace)
    pod.preserve("export")
    pod.evict()
    assert pod.wait_for_exit("export")["exitCode"] == 143
    assert namespace.wait_for_job("export") == "Failed"


def test_by_default_the_upload_is_cut_and_the_warning_names_the_cure(namespace):
    pod = namespace.create(manifests.set_variables(manifests.read("job.yaml"), DRAINIT_LEFTOVERS=None))
    assert namespace.wait_for_job("export") == "Complete"
    assert "upload: ended" not in pod.log("export").text()
    assert "set --leftovers wait" in pod.log("export").text()


def test_a_scratch_image_waits_for_its_database_and_starts_once(namespace):
    service = manifests.read("service.yaml")
    service["metadata"]["name"] = "db"
    service["spec"]["ports"] = [{"port": 5432, "targetPort": "http"}]
    namespace.apply(service)
    job = manifests.read("job-wait-for-database.yaml")
    # The cluster has no name server.
    address = namespace.get("services/db")["spec"]["clusterIP"]
    job["spec"]["template"]["spec"]["hostAliases"] = [{"ip": address, "hostnames": ["db"]}]

    log = namespace.create(job).log("migrate")
    log.wait_for("tcp://db:5432")
    assert "Connecting to db" not in log.text()

    namespace.create_pod(manifests.pod(startupProbe=None, readinessProbe=LISTENS))
    assert namespace.wait_for_job("migrate") == "Complete"
    assert log.text().count("Connecting to db") == 1


def test_a_rehearsal_of_the_deployments_container_passes(namespace):
    job, deployment = manifests.read("job-rehearsal.yaml"), manifests.read("deployment.yaml")
    assert manifests.container(job)["image"] == manifests.container(deployment)["image"]
    added = {"DRAINIT_REHEARSE": "http://:8080/slow"}
    assert manifests.variables(job) == manifests.variables(deployment) | added

    log = namespace.create(job).log()
    assert namespace.wait_for_job("rehearsal") == "Complete"
    assert "rehearsal: passed" in log.text()
    assert "server: flushed" in log.text()


def test_a_rehearsal_with_no_drain_fails_its_job_and_names_the_cure(namespace):
    job = manifests.read("job-rehearsal.yaml")
    manifests.set_variables(job, DRAINIT_DRAIN_DELAY=None, DRAINIT_DRAIN_TIMEOUT=None)
    log = namespace.create(job).log()
    assert namespace.wait_for_job("rehearsal") == "Failed"
    assert "use --drain-timeout" in log.text()
