"""The manifests that the project ships, and the pods that tests derive from them."""

import yaml
from harness import ROOT

FOLDER = ROOT / "docker/kubernetes"
DEPLOYMENTS = ["deployment.yaml", "deployment-init-container.yaml"]
PROBES = ["startupProbe", "readinessProbe", "livenessProbe"]


def read(name):
    return yaml.safe_load((FOLDER / name).read_text())


def container(manifest):
    """The first container of a Pod, a Deployment or a Job."""
    return manifest["spec"].get("template", manifest)["spec"]["containers"][0]


def variables(manifest):
    return {item["name"]: item["value"] for item in container(manifest)["env"]}


def drain_delay(manifest):
    """In seconds."""
    return float(variables(manifest)["DRAINIT_DRAIN_DELAY"].removesuffix("s"))


def environment(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def set_variables(manifest, **changes):
    """None removes one."""
    merged = variables(manifest) | changes
    container(manifest)["env"] = environment(**{name: value for name, value in merged.items() if value})
    return manifest


def pod(**changes):
    """One pod of deployment.yaml. Each change replaces a field of its container, and None removes it."""
    manifest = {"apiVersion": "v1", "kind": "Pod", **read("deployment.yaml")["spec"]["template"]}
    manifest["metadata"]["name"] = "web"
    container(manifest).update(changes)
    return manifest
