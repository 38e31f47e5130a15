"""Every ATTESTARY_* variable. docs/operations/settings.md is generated from this class."""

import json
import re
from dataclasses import fields
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.attachments.clamd import address_of
from app.authz.tokens import Issuer
from app.db.database import libpq_url
from app.db.keyring import parse_master_keys
from app.directory.model.standing import DEFAULT_REGION, Region
from app.workers.kafka_settings import KafkaSettings

PREFIX = "ATTESTARY_"
SHORTEST_SECRET_KEY = 32
MAKE_A_SECRET_KEY = "Make one with: openssl rand -hex 32"
NO_SCANNER = "none"

_ORIGIN = re.compile(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:(?P<port>[0-9]{1,5}))?/?", re.IGNORECASE)
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def variable(field: str) -> str:
    return PREFIX + field.upper()


class Settings(BaseSettings):
    """Every field has a default, because each command needs only some. `app.wiring.checks` says which."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True
    )

    database_url: SecretStr | None = None
    """`postgresql://login:password@host:5432/database`, with any libpq options. Each command has its own kind of
    login. Required, except by `dev` and `demo`, which otherwise start a PostgreSQL of their own"""
    eraser_database_url: SecretStr | None = None
    """The same database under a login in `attestary_eraser`. Only a `worker` that has it carries out erasures; see
    [Retention](../evidence/retention.md)"""
    database_pool_size: Annotated[int, Field(ge=1, le=1000)] = 10
    """The most connections that one process opens"""
    database_prepared_statements: bool = True
    """Turn it off behind a pooler that cannot follow prepared statements, such as PgBouncer before 1.21"""
    database_pool_timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 10
    """How long a request waits for a connection before it gets 503"""
    database_lock_timeout_seconds: Annotated[float, Field(ge=0.001, le=600)] = 20
    """How long a statement waits for a lock before its request gets 503"""
    database_statement_timeout_seconds: Annotated[float, Field(ge=0.001, le=3600)] = 30
    """How long a request's statement may run before the request gets 503. Workers and commands get 20 times as long"""
    region: Region = DEFAULT_REGION
    """Where this deployment is. New tenants get it as their home region, and tenants of another are refused"""
    issuers: Annotated[tuple[Issuer, ...], NoDecode] = ()
    """The trusted token issuers, as a JSON list; see [Authentication](../integration/authentication.md). Required by
    `serve` and `tenant create`"""
    platform_issuer: str | None = None
    """The issuer whose tokens may create tenants, and a new tenant's default issuer. Without it, only
    `tenant create` makes tenants"""
    secret_key: SecretStr | None = None
    """Signs page cursors and links to files. At least 32 characters, and the same on every replica. Required by
    `serve`"""
    other_secret_key: SecretStr | None = None
    """Accepted beside it, and never used to sign, while it is being replaced; see
    [Deployment](deployment.md#replacing-secrets)"""
    master_keys: SecretStr | None = None
    """Keys of 64 hexadecimal digits, with commas between them, that protect the tenants' data keys. The first is the
    current one; see [Encryption](encryption.md). Required by `serve`, `worker` and `tenant create`. Without them,
    the data cannot be read"""
    backup_keys: SecretStr | None = None
    """Keys like the master keys, for [backups](recovery.md). The first encrypts, and any decrypts. Required by
    `backup` and `restore`"""
    drill_database_url: SecretStr | None = None
    """A login with `CREATEDB`, on the server where `recovery drill` makes its scratch database"""
    rate_limit_per_second: Annotated[int, Field(ge=0, le=1_000_000)] = 200
    """Requests per principal and process. 0 turns the limit off"""
    trusted_proxies: Annotated[tuple[str, ...], NoDecode] = ()
    """Addresses or networks, with commas between them, whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
    Without it, the audit ledger records the proxy's address"""
    drain_seconds: Annotated[int, Field(ge=0, le=300)] = 0
    """How long `serve` goes on taking requests after SIGTERM, for a load balancer that is slow to notice"""
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    """Origins, with commas between them, whose pages may call `/v1` with a token. There is no wildcard"""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """`debug`, `info`, `warning` or `error`. Every level is redacted"""
    log_format: Annotated[Literal["json", "text"], _ANY_CASE] = "json"
    """`json` or `text`, one line for each entry, on standard error"""
    metrics_port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """Where `serve` or `worker` answers `/metrics` and `/health/live`, without a token; see
    [Monitoring](monitoring.md). 0 takes any free port"""
    metrics_host: str = "127.0.0.1"
    """The address of that port; `0.0.0.0` for all"""
    otlp_endpoint: str | None = None
    """A collector that takes OTLP over HTTP, such as `http://collector:4318`. Without it nothing is traced"""
    otlp_signals: Annotated[Literal["all", "traces", "metrics"], _ANY_CASE] = "all"
    """What is sent there: `all`, `traces` or `metrics`"""
    trace_sample_ratio: Annotated[float, Field(ge=0, le=1)] = 0.1
    """The share of requests and jobs that are traced. A caller's `traceparent` decides for its own request"""

    storage_dir: Path | None = None
    """The folder for files, shared by every API and worker process; see [Attachments](../integration/attachments.md).
    `serve` and `worker` need this or a bucket. `dev` keeps files in its data folder"""
    s3_bucket: str | None = None
    """The bucket for files, in place of a folder"""
    s3_endpoint: str | None = None
    """Such as `https://s3.eu-north-1.amazonaws.com`. Required with a bucket"""
    s3_region: str = "us-east-1"
    """The bucket's region"""
    s3_access_key_id: str | None = None
    """Required with a bucket. Keys are never looked for anywhere else"""
    s3_secret_access_key: SecretStr | None = None
    """Required with a bucket"""
    scanner: str | None = None
    """clamd's address, `tcp://host:3310` or `unix:///path/to/socket`, or `none` to take files unscanned. Required by
    `serve` and `worker`. For `dev` the default is `none`"""
    files_origin: str | None = None
    """Where links to files point, such as `https://acme-files.example`: a second host name for the same API
    processes, which then serves nothing else. Required by `serve`. `dev` opens a second port"""

    public_url: str | None = None
    """Where people reach the pages, such as `https://approvals.acme.example`. Links in notifications point there, so
    `worker` needs it to send any. `dev` uses its own address"""
    smtp_host: str | None = None
    """The mail server; see [Notifications](notifications.md). Without it no mail is sent, and `dev` shows it at
    `/dev/mail`"""
    smtp_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """By default 587, 465 or 25, for `starttls`, `tls` or `none`"""
    smtp_security: Annotated[Literal["starttls", "tls", "none"], _ANY_CASE] = "starttls"
    """`starttls`, `tls` or `none`. The server's certificate and name are always checked"""
    smtp_mail_from: str | None = None
    """The sender, such as `Approvals <approvals@acme.example>`. Required with a mail server"""
    smtp_username: str | None = None
    """If the server wants a login"""
    smtp_password: SecretStr | None = None
    """Required with a user name, and refused with `none`"""
    smtp_ca_file: Path | None = None
    """PEM certificates to trust in place of the system's"""
    egress_allowed_networks: Annotated[tuple[str, ...], NoDecode] = ()
    """Private addresses or networks, with commas between them, that every tenant's webhooks and chats may call, also
    over plain HTTP; see [Webhooks](../integration/webhooks.md)"""
    egress_ca_file: Path | None = None
    """PEM certificates that webhooks and chats trust beside the system's"""
    checkpoint_dir: Path | None = None
    """A folder that the workers export signed checkpoints to; see [Evidence](../evidence.md). By default they go where
    files go. Choose a place that the database's owner cannot change"""
    checkpoint_s3_bucket: str | None = None
    """A bucket for them in place of a folder, reached with the endpoint and keys of the files' bucket"""
    checkpoint_export_seconds: Annotated[int, Field(ge=1, le=86_400)] = 60
    """How often a checkpoint that has changed is exported"""
    reconcile_seconds: Annotated[int, Field(ge=1, le=21_600)] = 900
    """How often the workers reconcile each tenant; see [Reconciliation](reconciliation.md)"""

    kafka_bootstrap_servers: str | None = None
    """`host:port`, with commas between several. Without it, events are served only by the feed; see
    [Events](../integration/events.md)"""
    kafka_topic: str = "attestation.events.v1"
    """The topic of all tenants' events"""
    kafka_security_protocol: str = "PLAINTEXT"
    """`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`"""
    kafka_sasl_mechanism: str = "PLAIN"
    """`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`"""
    kafka_sasl_username: str | None = None
    """Required with SASL, and refused without it"""
    kafka_sasl_password: SecretStr | None = None
    """Required with SASL, and refused without it"""
    kafka_ssl_ca_file: Path | None = None
    """PEM certificates to trust in place of the system's"""
    kafka_ssl_cert_file: Path | None = None
    """A client certificate, in PEM"""
    kafka_ssl_key_file: Path | None = None
    """That certificate's unencrypted key, in PEM"""

    @property
    def database(self) -> str:
        assert self.database_url is not None, "the command's checks do not require a database"
        return self.database_url.get_secret_value()

    def masters(self) -> list[bytes]:
        return parse_master_keys(self.master_keys.get_secret_value()) if self.master_keys else []

    def kafka(self) -> KafkaSettings | None:
        """Raises ValueError, naming the variable to correct."""
        if self.kafka_bootstrap_servers is None:
            return None
        given = {field.name: getattr(self, f"kafka_{field.name}") for field in fields(KafkaSettings)}
        given["sasl_password"] = self.kafka_sasl_password and self.kafka_sasl_password.get_secret_value()
        return KafkaSettings(**given)

    def logged_in_as(self, url: str, *, eraser: str | None = None) -> "Settings":
        erasing = {"eraser_database_url": SecretStr(eraser)} if eraser else {}
        return self.model_copy(update={"database_url": SecretStr(url), **erasing})

    @field_validator("database_url", "eraser_database_url", "drill_database_url")
    @classmethod
    def _is_for_postgres(cls, given: SecretStr | None) -> SecretStr | None:
        if given is None:
            return None
        url = libpq_url(given.get_secret_value())
        try:
            conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            # libpq's own message quotes the URL, password and all.
            raise ValueError(
                "must look like postgresql://login:password@host:5432/database, "
                "with special characters in the password percent-encoded"
            ) from None
        return SecretStr(url)

    @field_validator("issuers", mode="before")
    @classmethod
    def _is_a_json_list(cls, given: object) -> object:
        try:
            found = json.loads(given) if isinstance(given, str) else given
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, list | tuple):
            raise ValueError('must be a JSON list such as [{"issuer": "https://id.example", "audience": "attestary"}]')
        return found

    @field_validator("secret_key", "other_secret_key")
    @classmethod
    def _is_long_enough(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value().strip()) < SHORTEST_SECRET_KEY:
            raise ValueError(f"must have at least {SHORTEST_SECRET_KEY} characters. {MAKE_A_SECRET_KEY}")
        return key

    @field_validator("master_keys", "backup_keys")
    @classmethod
    def _are_keys(cls, keys: SecretStr | None) -> SecretStr | None:
        try:
            if keys is not None:
                parse_master_keys(keys.get_secret_value())
        except ValueError as error:
            raise ValueError(f"{error}. {MAKE_A_SECRET_KEY}") from None
        return keys

    @field_validator("scanner")
    @classmethod
    def _is_clamd_or_none(cls, given: str | None) -> str | None:
        try:
            if given is not None and given != NO_SCANNER:
                address_of(given)
        except ValueError:
            raise ValueError("must be tcp://host:port, unix:///path/to/socket, or none") from None
        return given

    @field_validator("public_url", "files_origin", "s3_endpoint")
    @classmethod
    def _is_an_origin(cls, given: str | None) -> str | None:
        if given is not None and not ((found := _ORIGIN.fullmatch(given)) and int(found["port"] or 0) < 2**16):
            raise ValueError("must be a scheme, a host and at most a port, such as https://files.example")
        return given and given.lower().rstrip("/")

    @field_validator("otlp_endpoint")
    @classmethod
    def _is_a_collector(cls, given: str | None) -> str | None:
        if given is None:
            return None
        found = re.fullmatch(rf"{_ORIGIN.pattern}((?<=/)[\w./-]*)?", given, re.IGNORECASE)
        if not found or int(found["port"] or 0) >= 2**16 or re.search("/v1/(traces|metrics)/?$", given):
            raise ValueError("must be an address without a login or /v1/traces, such as http://collector:4318")
        return given.rstrip("/")

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _are_origins(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        parts = given.split(",") if isinstance(given, str) else given
        origins = (cls._is_an_origin(part.strip()) or "" for part in parts)
        # A browser leaves out the scheme's own port, and origins are compared as text.
        return tuple(re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", origin) for origin in origins)

    @field_validator("trusted_proxies", "egress_allowed_networks", mode="before")
    @classmethod
    def _are_networks(cls, given: str | tuple[str, ...], about: ValidationInfo) -> tuple[str, ...]:
        try:
            networks = [ip_network(part.strip()) for part in (given.split(",") if isinstance(given, str) else given)]
        except ValueError:
            raise ValueError("must list addresses or networks, such as 10.0.0.7,10.1.0.0/16") from None
        if any(network.prefixlen == 0 for network in networks):
            if about.field_name == "egress_allowed_networks":
                raise ValueError("must not cover every address, or any tenant could call into your own network")
            raise ValueError("must not cover every address, or any caller could choose the address that is audited")
        return tuple(map(str, networks))
