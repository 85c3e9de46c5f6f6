"""Makes keys and certificates with openssl."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import require

P256 = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


@dataclass
class Identity:
    cert: Path
    key: Path

    @property
    def options(self):
        return ["--cert", self.cert, "--key", self.key]


def openssl(*args, stdin=None):
    command = [require("openssl"), *map(str, args)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class Certificates:
    def __init__(self, folder):
        self.folder = folder
        self.ca = self.self_signed("ca")
        self.server = self.signed("server", names="DNS:localhost,DNS:app.test,IP:127.0.0.1")
        self.client = self.signed("client", names="DNS:client.test")

    def self_signed(self, name, key=P256):
        """What `openssl req -x509` makes: a certificate that calls itself an authority."""
        identity = self._paths(name)
        names = "subjectAltName=DNS:localhost"
        openssl(*self._request(identity, key), "-x509", "-addext", names, "-out", identity.cert)
        return identity

    def signed(self, name, names=None, days=2):
        """Without `names` it has no extension, and so is X.509 version 1."""
        identity = self._paths(name)
        extension = ["-addext", f"subjectAltName={names}"] if names else []
        request = openssl(*self._request(identity, P256), "-new", *extension)
        authority = ["-CA", self.ca.cert, "-CAkey", self.ca.key, "-copy_extensions", "copy"]
        openssl("x509", "-req", *authority, "-days", days, "-out", identity.cert, stdin=request)
        if not names:
            text = openssl("x509", "-in", identity.cert, "-text")
            assert b"Version: 1" in text, "this openssl cannot make a version 1 certificate"
        return identity

    def _paths(self, name):
        return Identity(self.folder / f"{name}.crt", self.folder / f"{name}.key")

    @staticmethod
    def _request(identity, key):
        return ["req", *key, "-nodes", "-keyout", identity.key, "-subj", f"/CN={identity.cert.stem}"]
