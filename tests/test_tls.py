import datetime
import ipaddress
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class NoRequests(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


def serve(context=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), NoRequests)
    server.tunnels = []
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


@pytest.fixture
def private_ca(project, tmp_path, monkeypatch):
    """Cloud Quotas behind a certificate that only this file vouches for."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=made-up")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    (tmp_path / "ca.pem").write_bytes(draft.add_extension(loopback, False).sign(key, hashes.SHA256()).public_bytes(PEM))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with serve(context) as server:
        monkeypatch.setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDQUOTAS", f"https://127.0.0.1:{server.server_port}/")
        yield tmp_path / "ca.pem"
        server.shutdown()


def test_a_certificate_is_trusted_only_through_gclouds_ca_file(cli, private_ca, monkeypatch):
    refused = cli("quota requests")
    assert (refused.status, "certificate" in refused.text) == (4, True)
    monkeypatch.setenv("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", str(private_ca))
    assert cli("quota requests").status == 0
    private_ca.unlink()
    assert "core/custom_ca_certs_file" in cli("quota requests").text


def test_https_proxy_is_honoured(cli, private_ca, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with serve() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_port}")
        assert cli("quota requests").status == 4
        proxy.shutdown()
    assert proxy.tunnels[0].startswith("127.0.0.1:")


def test_gclouds_proxy_properties_are_honoured(cli, private_ca, monkeypatch):
    with serve() as proxy:
        settings = {"TYPE": "http", "ADDRESS": "127.0.0.1", "PORT": proxy.server_port, "USERNAME": "me"}
        for name, value in (settings | {"PASSWORD": "se/cr@t"}).items():
            monkeypatch.setenv(f"CLOUDSDK_PROXY_{name}", str(value))
        result = cli("quota requests --verbose")
        proxy.shutdown()
    assert (result.status, "se/cr" in result.text, "se%2F" in result.text) == (4, False, False)
    assert proxy.tunnels[0].startswith("127.0.0.1:")
