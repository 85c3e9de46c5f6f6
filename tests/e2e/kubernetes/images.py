"""Builds the images that the manifests name, from this machine's own programs."""

import hashlib
import json
import platform
from pathlib import Path

from harness import require, rootfs

# dash does not exec a -c command, so a shell stays between the init and the server.
SERVER = ["sh", "-c", "/app/server"]
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def server_files():
    return {
        **rootfs.shell_files(),
        **rootfs.python_files(),
        "/bin/tini": require("tini-static"),
        "/app/server": Path(__file__).with_name("server.py"),
    }


def write_archive(path, drainit):
    """Writes every image to one archive, in the format of `docker save`."""
    server = rootfs.pack(server_files())
    init = rootfs.pack({"/drainit": drainit})
    images = {
        "web:1.0": ([server, init], {"Entrypoint": ["/drainit", "--"], "Cmd": SERVER}),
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
            "config": {"Env": ["PATH=/bin:/usr/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
        }
        manifest.append({"RepoTags": [tag], "Layers": digests, "Config": store(json.dumps(config).encode())})

    path.write_bytes(rootfs.pack({**blobs, "manifest.json": json.dumps(manifest).encode()}))
