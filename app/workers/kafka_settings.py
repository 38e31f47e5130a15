"""How to reach Kafka. A mistake stops the process at its start, and names the variable to correct."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_SERVER = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True, slots=True)
class KafkaSettings:
    bootstrap_servers: str
    topic: str = "attestation.events.v1"
    security_protocol: str = "PLAINTEXT"
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    ssl_ca_file: Path | str | None = None
    ssl_cert_file: Path | str | None = None
    ssl_key_file: Path | str | None = None

    def __post_init__(self) -> None:
        for server in self.servers:
            if not (found := _SERVER.fullmatch(server)) or not 0 < int(found["port"] or 9092) < 65536:
                raise _wrong("BOOTSTRAP_SERVERS", "must list host:port pairs with commas between them, and no scheme")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", self.topic) or self.topic in (".", ".."):
            raise _wrong("TOPIC", "must be 1 to 249 letters, digits, dots, hyphens and underscores")
        if self.security_protocol not in PROTOCOLS:
            raise _wrong("SECURITY_PROTOCOL", f"must be one of {', '.join(PROTOCOLS)}")
        if self.security_protocol.startswith("SASL"):
            if self.sasl_mechanism not in MECHANISMS:
                raise _wrong("SASL_MECHANISM", f"must be one of {', '.join(MECHANISMS)}")
            if not (self.sasl_username and self.sasl_password):
                missing = "SASL_PASSWORD" if self.sasl_username else "SASL_USERNAME"
                raise _wrong(missing, f"must be set for {self.security_protocol}")
        # Ignoring these would send events in the clear or anonymously, against the operator's plain intent.
        elif self.sasl_username or self.sasl_password:
            raise _wrong("SECURITY_PROTOCOL", "must be SASL_SSL or SASL_PLAINTEXT when a user name or password is set")
        if not self._encrypted and (self.ssl_ca_file or self.ssl_cert_file or self.ssl_key_file):
            raise _wrong("SECURITY_PROTOCOL", "must be SSL or SASL_SSL when a certificate or key file is set")
        if self.ssl_key_file and not self.ssl_cert_file:
            raise _wrong("SSL_CERT_FILE", "must be set along with the key file")
        self.ssl_context()

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.bootstrap_servers.split(",")]

    @property
    def _encrypted(self) -> bool:
        return self.security_protocol.endswith("SSL")

    def ssl_context(self) -> ssl.SSLContext | None:
        """Reads the files each time, so a new connection picks up a renewed certificate."""
        if not self._encrypted:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ssl_ca_file)
        except OSError as error:
            raise _wrong("SSL_CA_FILE", f"must name a readable file of PEM certificates ({error.strerror})") from error
        if self.ssl_cert_file:
            try:
                # Given no password, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(self.ssl_cert_file, self.ssl_key_file, password="")
            except OSError as error:
                needed = f"and the key file must name a PEM certificate and its unencrypted key ({error.strerror})"
                raise _wrong("SSL_CERT_FILE", needed) from error
        return context


def _wrong(name: str, rule: str) -> ValueError:
    return ValueError(f"ATTESTARY_KAFKA_{name} {rule}.")
