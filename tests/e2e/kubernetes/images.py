"""Builds the images that the manifests name, from this machine's own programs."""

import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

from harness import require

PYTHON = "/usr/bin/python3"
# dash does not exec a -c command, so a shell stays between the init and the server.
SERVER = ["sh", "-c", "/app/server"]
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def layer(files):
    """A tar archive of {path in the image: path here}."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
        for name, source in files.items():
            archive.add(source, name.lstrip("/"))
    return buffer.getvalue()


def server_files():
    programs = {PYTHON: PYTHON, "/bin/sh": require("dash")}
    libraries = re.findall(r"(/\S+) \(0x", output("ldd", *programs.values()))
    modules = output(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
    return {
        **programs,
        **{path: path for path in [*libraries, modules]},
        "/bin/sleep": require("busybox"),
        "/bin/tini": require("tini-static"),
        "/app/server": Path(__file__).with_name("server.py"),
    }


def write_archive(path, drainit):
    """Writes every image to one archive, in the format of `docker save`."""
    server = layer(server_files())
    init = layer({"/drainit": drainit})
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
            "architecture": ARCHITECTURES[output("uname", "-m")],
            "config": {"Env": ["PATH=/bin:/usr/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
        }
        manifest.append({"RepoTags": [tag], "Layers": digests, "Config": store(json.dumps(config).encode())})

    with tarfile.open(path, "w") as archive:
        for name, content in {**blobs, "manifest.json": json.dumps(manifest).encode()}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
