"""How to reach Kafka, and what the topics are called. Stages never store this section."""

import re
from dataclasses import dataclass, field
from typing import Literal

from driftline.errors import SettingsError

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_PREFIX = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
_SERVER = re.compile(r"(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]+))(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True)
class KafkaSettings:
    broker: str = "127.0.0.1:9092"
    """Bootstrap servers as HOST:PORT, separated by commas."""
    prefix: str = "driftline"
    """Starts the name of every topic, group and transactional id."""
    topics: tuple[str, ...] = ()
    """Your own topics of records, read in addition to `<prefix>.records` and `<prefix>.labels`."""
    partitions: int = 4
    """Partitions of the topics that Driftline writes, when it creates them: the most workers of a service."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    """Left out, it is SASL_SSL with a username, SSL with a certificate file, and otherwise PLAINTEXT."""
    ca_file: str | None = None
    """PEM file of the authority that signed the brokers' certificates; by default the system's."""
    cert_file: str | None = None
    """PEM file of this client's certificate, for mutual TLS."""
    key_file: str | None = None
    """PEM file of that certificate's key, unless `cert_file` holds it."""
    key_password: str | None = field(default=None, repr=False)
    """The password of that key."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """How the username and password are presented."""
    username: str | None = None
    """The SASL user."""
    password: str | None = field(default=None, repr=False)
    """The SASL password; best given as DRIFTLINE_KAFKA_PASSWORD."""

    def __post_init__(self) -> None:
        self.servers()
        if not _PREFIX.fullmatch(self.prefix):
            raise SettingsError(f"kafka.prefix {self.prefix!r} may hold only letters, digits, . _ and -")
        for topic in self.topics:
            if not _TOPIC.fullmatch(topic):
                raise SettingsError(f"kafka.topics: {topic!r} is not a name that Kafka allows")
        if self.partitions < 1:
            raise SettingsError("kafka.partitions must be at least 1")
        self._check_security()

    def servers(self) -> list[tuple[str, int]]:
        """The host and port of each bootstrap server."""
        found = [_SERVER.fullmatch(server.strip()) for server in self.broker.split(",")]
        servers = [(match["ipv6"] or match["host"], int(match["port"] or 9092)) for match in found if match]
        if len(servers) < len(found) or not all(0 < port < 65536 for _, port in servers):
            # The value is not repeated: a URL put here may hold a password.
            raise SettingsError("kafka.broker must be HOST:PORT, or several of them separated by commas")
        return servers

    @property
    def protocol(self) -> str:
        """The protocol in force. Credentials travel in clear only where the settings ask for that."""
        if self.security_protocol:
            return self.security_protocol
        if self.username or self.password:
            return "SASL_SSL"
        return "SSL" if self.ca_file or self.cert_file else "PLAINTEXT"

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol.startswith("SASL")

    def _check_security(self) -> None:
        if self.uses_sasl and not (self.username and self.password):
            raise SettingsError(f"{self.protocol} needs both kafka.username and kafka.password")
        if not self.uses_sasl and (self.username or self.password):
            raise SettingsError(f"{self.protocol} would ignore kafka.username and kafka.password")
        if not self.uses_tls and (self.ca_file or self.cert_file):
            raise SettingsError(f"{self.protocol} would ignore kafka.ca_file and kafka.cert_file")
        if not self.cert_file and (self.key_file or self.key_password):
            raise SettingsError("kafka.key_file and kafka.key_password need kafka.cert_file")
