"""What a test sees of the cluster: its own namespace, and the pods in it."""

import json
import time
from datetime import datetime
from urllib.parse import urlsplit

from harness import PATIENCE, load, network, wait_until

POLL_SECONDS = 0.2


def poll(condition, what):
    """wait_until, at a pace that suits an API server."""
    return wait_until(lambda: condition() or time.sleep(POLL_SECONDS), what, 2 * PATIENCE)


class Namespace:
    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        self._pods = {}
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def kubectl(self, *arguments, **options):
        return self.cluster.run("kubectl", "--namespace", self.name, *arguments, **options)

    def apply(self, *objects):
        self.kubectl("apply", "--filename", "-", stdin="\n".join(map(json.dumps, objects)))

    def get(self, path):
        return self.cluster.get(f"/api/v1/namespaces/{self.name}/{path}")

    def pods(self):
        names = [item["metadata"]["name"] for item in self.get("pods")["items"]]
        return [self._pods.setdefault(name, Pod(self, name)) for name in names]

    def create_pod(self, pod):
        self.apply(pod)
        return self._pods.setdefault(pod["metadata"]["name"], Pod(self, pod["metadata"]["name"]))

    def create(self, manifest):
        """Applies a Job or a Deployment of one pod, and returns that pod."""
        self.apply(manifest)
        prefix = manifest["metadata"]["name"] + "-"
        return poll(lambda: next((pod for pod in self.pods() if pod.name.startswith(prefix)), None), "a pod")

    def wait_for_job(self, name):
        """Returns "Complete" or "Failed"."""

        def result():
            status = self.cluster.get(f"/apis/batch/v1/namespaces/{self.name}/jobs/{name}")["status"]
            kinds = (condition["type"] for condition in status.get("conditions", []))
            return next((kind for kind in kinds if kind in ["Complete", "Failed"]), None)

        return poll(result, f"the Job {name} to end")

    def wait_for_rollout(self):
        self.kubectl("rollout", "status", "deployment/web", f"--timeout={3 * PATIENCE}s")

    def service_address(self):
        """The Service's address, once kube-proxy sends it to every ready pod."""
        addresses = [pod.address() for pod in self.pods() if pod.ready()]

        def routed():
            rules = self.cluster.run("iptables-save", "--table", "nat").stdout
            return all(f"--to-destination {address}:" in rules for address in addresses)

        poll(routed, "kube-proxy's rules")
        return self.get("services/web")["spec"]["clusterIP"]

    def fetch(self, url):
        """The HTTP status of one request from the node."""
        parts = urlsplit(url)
        with network.inside(self.cluster.network):
            return load.get(parts.port or 80, parts.path, parts.hostname).status

    def close(self):
        # pytest shows these when the test fails.
        for event in self.get("events")["items"]:
            print(event["involvedObject"]["name"], event["reason"], event["message"])
        for pod in self._pods.values():
            pod.close()
        self.kubectl("delete", "deployments,jobs,services,pods", "--all", "--grace-period=1", "--wait=false")


class Pod:
    def __init__(self, namespace, name):
        self._namespace = namespace
        self.name = name
        self._logs = {}

    def status(self):
        return self._namespace.get(f"pods/{self.name}")["status"]

    def address(self):
        return self.status()["podIP"]

    def container(self, name="web"):
        """The container's status, which is empty until the kubelet first reports it."""
        status = self.status()
        statuses = status.get("containerStatuses", []) + status.get("initContainerStatuses", [])
        return next((status for status in statuses if status["name"] == name), {})

    def ready(self, container="web"):
        return self.container(container).get("ready", False)

    def wait_until_ready(self, container="web"):
        poll(lambda: self.ready(container), f"{container} in {self.name} to be ready")

    def wait_for_exit(self, container="web"):
        """How the container's latest run ended."""

        def ended():
            status = self.container(container)
            return status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated")

        return poll(ended, f"{container} in {self.name} to end")

    def wait_for_event(self, *words):
        def found():
            events = self._namespace.get(f"events?fieldSelector=involvedObject.name={self.name}")["items"]
            messages = (event["message"] for event in events)
            return next((message for message in messages if all(word in message for word in words)), None)

        return poll(found, f"an event with {words}")

    def exec(self, *command, container="web", check=True):
        return self._namespace.kubectl("exec", self.name, "-c", container, "--", *command, check=check)

    def log(self, container="web"):
        """The log of the container's first run. It stays readable after the kubelet has removed it."""
        if container not in self._logs:
            pattern = f"pods/{self._namespace.name}_{self.name}_*/{container}/0.log"
            path = poll(lambda: next(self._namespace.cluster.state.glob(pattern), None), pattern)
            self._logs[container] = Log(path)
        return self._logs[container]

    def preserve(self, container="web"):
        """Keeps the pod's status and the container's log past its deletion."""
        self.log(container)
        patch = {"metadata": {"finalizers": ["example.com/keep"]}}
        self._namespace.kubectl("patch", "pod", self.name, "--patch", json.dumps(patch))

    def delete(self):
        self._namespace.kubectl("delete", "pod", self.name, "--wait=false")

    def evict(self):
        """As `kubectl drain` does."""
        path = f"/api/v1/namespaces/{self._namespace.name}/pods/{self.name}/eviction"
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": self.name}}
        self._namespace.kubectl("create", "--raw", path, "--filename", "-", stdin=json.dumps(eviction))

    def close(self):
        for container, log in self._logs.items():
            print(f"--- {self.name}/{container}\n{log.text()}")
            log.close()


class Log:
    """A container's log file, whose lines are `TIME STREAM TAG TEXT`."""

    def __init__(self, path):
        self._file = path.open(errors="replace")

    def _lines(self):
        self._file.seek(0)
        return [line.split(" ", 3) for line in self._file if line.endswith("\n")]

    def text(self):
        return "".join(text for *_, text in self._lines())

    def wait_for(self, text):
        wait_until(lambda: text in self.text(), repr(text), 2 * PATIENCE)

    def time_of(self, text):
        stamps = [stamp for stamp, *_, line in self._lines() if text in line]
        assert stamps, f"{text!r} is not in the log"
        return datetime.fromisoformat(stamps[0]).timestamp()

    def close(self):
        self._file.close()
