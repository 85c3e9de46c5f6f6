"""Packs root file systems from the installed Debian packages, to stand in for public images."""

import io
import re
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from .engine import run

PYTHON = "/usr/bin/python3"
PYTHON_PACKAGES = ["pip", "gunicorn", "setuptools", "pkg_resources", "packaging"]
# The public Python image lets pip install. The rest is large and unused.
LEFT_OUT = re.compile(r"/(EXTERNALLY-MANAGED|config-3[^/]*|test|idlelib|tkinter|lib2to3|ensurepip)$")
PASSWD = b"root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"


def libraries(programs: Iterable[str]) -> dict[str, str]:
    return {path: path for path in re.findall(r"(/\S+) \(0x", run("ldd", *programs))}


def pack(archive: Path, files: Mapping[str, str]) -> None:
    """Writes a tar archive of {path in the image: path here}, with a shell and busybox's tools."""
    # dash does not exec a -c command, so a shell really stays between the init and its server.
    base = {"/bin/sh": "/bin/dash", "/bin/busybox": "/bin/busybox", **libraries(["/bin/dash"])}
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, source in {**base, **files}.items():
            tar.add(source, name.lstrip("/"), filter=lambda e: None if LEFT_OUT.search(e.name) else e)
        for tool in ["cat", "sleep"]:
            link = tarfile.TarInfo(f"bin/{tool}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
        tmp = tarfile.TarInfo("tmp")
        tmp.type, tmp.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(tmp)
        passwd = tarfile.TarInfo("etc/passwd")
        passwd.size = len(PASSWD)
        tar.addfile(passwd, io.BytesIO(PASSWD))


def python_files() -> dict[str, str]:
    """Python and pip, with gunicorn already there so that `pip install` needs no network."""
    stdlib = run(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
    extensions = [str(path) for path in Path(stdlib, "lib-dynload").glob("*.so")]
    site = Path("/usr/lib/python3/dist-packages")
    packages = [str(path) for name in PYTHON_PACKAGES for path in site.glob(f"{name}*")]
    paths = [PYTHON, "/usr/bin/pip", "/usr/bin/gunicorn", stdlib, *packages]
    return {**{path: path for path in paths}, **libraries([PYTHON, *extensions])}


def haproxy_files() -> dict[str, str]:
    return {"/usr/bin/haproxy": "/usr/sbin/haproxy", **libraries(["/usr/sbin/haproxy"])}
