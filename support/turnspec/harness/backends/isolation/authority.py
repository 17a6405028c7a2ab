"""A certificate authority for one run. Its key is never written down, and only the command trusts it."""

import ssl
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID

_NAME = x509.Name.from_rfc4514_string("CN=turnspec (one run)")
_LIFETIME = timedelta(days=30)
_BUNDLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"),
    *("HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"),
)
_ADDITIONS = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")  # these add to a client's own roots


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self._pem = self._issue(_NAME, self._key, x509.BasicConstraints(True, 0), signs_certificates)

    def trust(self, environment: Mapping[str, str], cwd: Path) -> dict[str, str]:
        """Variables that have clients trust this authority, besides whatever they would have trusted."""
        usual = environment.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or certifi.where()
        files: dict[Path, Path] = {}
        variables = {}
        for name in (*_BUNDLES, *_ADDITIONS):
            theirs = cwd / (environment.get(name) or (usual if name in _BUNDLES else ""))
            if theirs not in files:
                files[theirs] = self._folder / f"trusted-{len(files)}.pem"
                files[theirs].write_bytes(self._pem + (theirs.read_bytes() if theirs.is_file() else b""))
            variables[name] = str(files[theirs])
        return variables

    def context_for(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("O=turnspec")
            serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
            pem = self._issue(name, key, x509.SubjectAlternativeName([x509.DNSName(host)]), serves)
            self._contexts[host] = context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            with NamedTemporaryFile(dir=self._folder, buffering=0) as file:  # ssl reads only from files
                file.write(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
                context.load_cert_chain(file.name)
        return self._contexts[host]

    def _issue(self, name: x509.Name, key: ec.EllipticCurvePrivateKey, *uses: x509.ExtensionType) -> bytes:
        since, public = datetime.now(UTC) - timedelta(days=1), key.public_key()
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(_NAME, name, public, serial, since, since + _LIFETIME)
        for use in uses:
            builder = builder.add_extension(use, critical=True)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for identifier in (x509.SubjectKeyIdentifier.from_public_key(public), issuer):  # Python 3.13 insists
            builder = builder.add_extension(identifier, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
