"""Packs root file systems from the installed Debian packages, to stand in for public images."""

import io
import re
import subprocess
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .commands import run

PYTHON = "/usr/bin/python3"
PYTHON_PACKAGES = ["pip", "gunicorn", "setuptools", "pkg_resources", "packaging"]
# The public Python image lets pip install. The rest is large and unused.
LEFT_OUT = re.compile(
    r"/python3[^/]*/(.*/)?(EXTERNALLY-MANAGED|config-3[^/]*|test|idlelib|tkinter|lib2to3|ensurepip)$"
)
PASSWD = b"root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    mode: int = 0o755


# By path in the image: a file or folder here to copy, a file's contents, a symbolic link or an empty folder.
Files = Mapping[str, str | Path | bytes | Link | Folder]


def pack(files: Files) -> bytes:
    """A tar archive. Contents that start with #! are executable."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for name, source in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            match source:
                case bytes():
                    entry.size, entry.mode = len(source), 0o755 if source.startswith(b"#!") else 0o644
                    tar.addfile(entry, io.BytesIO(source))
                case Link(target):
                    entry.type, entry.linkname = tarfile.SYMTYPE, target
                    tar.addfile(entry)
                case Folder(mode):
                    entry.type, entry.mode = tarfile.DIRTYPE, mode
                    tar.addfile(entry)
                case _:
                    tar.add(source, entry.name, filter=lambda e: None if LEFT_OUT.search(e.name) else e)
    return archive.getvalue()


def unpack(files: Files, folder: Path) -> None:
    """Makes the same tree as a folder, which any user may enter."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    subprocess.run(["tar", "--extract", "--directory", folder], input=pack(files), check=True, umask=0o022)


def libraries(*programs: str | Path) -> Files:
    """What these dynamically linked programs load."""
    return {path: path for path in re.findall(r"(/\S+) \(0x", run("ldd", *programs))}


def shell_files() -> Files:
    """A shell, busybox with two of its tools, /tmp, and the users root and nobody."""
    return {
        # dash does not exec a -c command, so a shell really stays between the init and its server.
        "/bin/sh": "/bin/dash",
        **libraries("/bin/dash"),
        "/bin/busybox": "/bin/busybox",
        "/bin/cat": Link("busybox"),
        "/bin/sleep": Link("busybox"),
        "/tmp": Folder(0o1777),
        "/etc/passwd": PASSWD,
    }


def python_files() -> Files:
    """Python and its standard library."""
    stdlib = run(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
    return {PYTHON: PYTHON, stdlib: stdlib, **libraries(PYTHON, *Path(stdlib, "lib-dynload").glob("*.so"))}


def pip_and_gunicorn_files() -> Files:
    """With gunicorn already there, `pip install gunicorn` needs no network."""
    site = Path("/usr/lib/python3/dist-packages")
    packages = [str(path) for name in PYTHON_PACKAGES for path in site.glob(f"{name}*")]
    return {path: path for path in ["/usr/bin/pip", "/usr/bin/gunicorn", *packages]}


def haproxy_files() -> Files:
    return {"/usr/bin/haproxy": "/usr/sbin/haproxy", **libraries("/usr/sbin/haproxy")}
