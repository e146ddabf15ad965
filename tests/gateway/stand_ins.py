"""Small servers on loopback that keep what they were sent, and certificates for them."""

import ipaddress
import json
import ssl
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from citewell.auth.http import trusted
from tests.support.endpoint import Raw


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def fields(self):
        return dict(parse_qsl(self.body.decode() or self.target.partition("?")[2]))


class StandIn:
    """`answer` takes a Seen, and gives a Raw."""

    def __init__(self, answer, certificate=None):
        self.answer, self.seen = answer, []
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                stand_in.seen.append(seen)
                reply = stand_in.answer(seen)
                content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                headers = {"content-type": "application/json", **reply.headers, "content-length": len(content)}
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"http{'s' * bool(certificate)}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Tap(StandIn):
    """Stands before `service`, to show the tokens that reach it."""

    def __init__(self):
        super().__init__(self._pass_on)
        self.url = f"{self.origin}/mcp"
        self.service = None

    def _pass_on(self, seen):
        url = self.service.origin + seen.target
        reply = httpx2.request(seen.method, url, headers=seen.headers, content=seen.body, verify=trusted(), timeout=120)
        return Raw(reply.status_code, reply.content, {"content-type": reply.headers.get("content-type", "")})

    @property
    def tokens(self):
        return [seen.headers["authorization"].split()[1] for seen in self.seen if "authorization" in seen.headers]


class Authority:
    def __init__(self, folder, name):
        self._folder, self._name = folder, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        constraints = x509.BasicConstraints(ca=True, path_length=0)
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        self.file = self._signed(name, self._key, constraints, signs_certificates)

    def issue(self, name, address="127.0.0.1"):
        """The paths of a certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        (key_file := self._folder / f"{name}.key").write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
        )
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        return self._signed(name, key, names), key_file

    def trusted(self, own=None):
        """A client's context, with its `own` certificate if it has one."""
        context = ssl.create_default_context(cafile=self.file)
        if own:
            context.load_cert_chain(*own)
        return context

    def _signed(self, name, key, *extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (self._name, name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        for identifier in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(identifier, critical=False)
        (file := self._folder / f"{name}.pem").write_bytes(
            builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        )
        return file
