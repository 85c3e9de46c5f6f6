"""Clients and servers that say more than requests and answers: TLS and gRPC."""

import contextlib
import ssl
import subprocess
import sys

import grpc
from harness import PATIENCE, require
from harness.load import Connection

from .service import APPS, node


def node_with_tls(site):
    cert, key = site.folder / "tls.crt", site.folder / "tls.key"
    if not cert.exists():
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=a"]
        files = ["-nodes", "-keyout", key, "-out", cert]
        subprocess.run([require("openssl"), *request, *files], check=True, capture_output=True)
    return [*node(site), cert, key]


def grpc_server(site):
    return [sys.executable, APPS / "grpc_server.py", site.host, site.port]


def http_client(version=None):
    tls = None
    if version:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        tls.minimum_version = tls.maximum_version = version

    @contextlib.contextmanager
    def connect(service):
        with contextlib.closing(Connection(service.host, service.port, tls)) as connection:
            yield lambda seconds: connection.get(f"/{seconds}").ok

    return connect


@contextlib.contextmanager
def grpc_client(service):
    def call(seconds):
        try:
            return channel.unary_unary("/test/Sleep")(str(seconds).encode(), timeout=PATIENCE) == b"app"
        except grpc.RpcError:
            return False

    with grpc.insecure_channel(f"{service.host}:{service.port}", [("grpc.enable_http_proxy", 0)]) as channel:
        yield call


# A server with no handler for SIGTERM, and a client. That gives a function which makes one request that
# takes so many seconds, and says whether it was answered.
PROTOCOLS = {
    "HTTP/1.1": (node, http_client()),
    "TLS 1.2": (node_with_tls, http_client(ssl.TLSVersion.TLSv1_2)),
    "TLS 1.3": (node_with_tls, http_client(ssl.TLSVersion.TLSv1_3)),
    "gRPC": (grpc_server, grpc_client),
}
