"""Builds the images that the manifests name, from this machine's own programs."""

import hashlib
import json
import platform
from pathlib import Path

from harness import ROOT, require, rootfs

# dash does not exec a -c command, so a shell stays between the init and the server.
SERVER = ["sh", "-c", "/app/server"]
# It starts once the Job's script has gone, and ends with the code that the test writes.
UPLOAD = b"""#!/bin/sh
until read -r _ _ _ parent _ </proc/$$/stat && [ "$parent" = 1 ]; do sleep 0.1; done
echo "upload: started"
until [ -s /dev/shm/code ]; do sleep 0.1; done
echo "upload: ended"
exit "$(cat /dev/shm/code)"
"""
PATH = "PATH=/bin:/usr/bin"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def server_files():
    return {
        **rootfs.shell_files(),
        **rootfs.python_files(),
        "/bin/tini": require("tini-static"),
        "/app/server": Path(__file__).with_name("server.py"),
        "/app/no-handler": ROOT / "tests/e2e/harness/no_handler_server.py",
        "/app/upload": UPLOAD,
    }


def write_archive(path, drainit):
    """Writes every image to one archive, in the format of `docker save`."""
    server = rootfs.pack(server_files())
    init = rootfs.pack({"/drainit": drainit})
    # One static program, which connects once and fails if nothing answers.
    migration = rootfs.pack({"/wget": "/bin/busybox"})
    adopted = {"Entrypoint": ["/drainit", "--"]}
    drains = [PATH, "DRAINIT_DRAIN_DELAY=5s", "DRAINIT_DRAIN_TIMEOUT=5s"]
    images = {
        "web:1.0": ([server, init], {**adopted, "Cmd": SERVER}),
        "export:1.0": ([server, init], adopted),
        "shipper:1.0": ([server, init], {**adopted, "Env": drains, "Cmd": ["sh", "-c", "/app/server 9090"]}),
        "migrate:1.0": ([migration, init], {**adopted, "Cmd": ["/wget", "-O-", "http://db:5432/"]}),
        "unmodified-web:1.0": ([server], {"Cmd": SERVER}),
        "drainit:latest": ([init], {}),
        "pause:1.0": ([server], {"Entrypoint": ["tini", "--", "sleep", "inf"]}),
    }
    blobs = {}

    def store(content):
        digest = hashlib.sha256(content).hexdigest()
        blobs[digest] = content
        return digest

    manifest = []
    for tag, (layers, settings) in images.items():
        digests = [store(content) for content in layers]
        config = {
            "os": "linux",
            "architecture": ARCHITECTURES[platform.machine()],
            "config": {"Env": [PATH], **settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
        }
        manifest.append({"RepoTags": [tag], "Layers": digests, "Config": store(json.dumps(config).encode())})

    path.write_bytes(rootfs.pack({**blobs, "manifest.json": json.dumps(manifest).encode()}))
