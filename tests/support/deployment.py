"""The product on a database of its own, served over real HTTP on loopback, with a clock that tests can move."""

import secrets
import shutil
import socket
import tempfile
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import httpx2
import psycopg
import uvicorn
from psycopg.conninfo import make_conninfo
from psycopg.rows import namedtuple_row

from app.api.application import create_app
from app.api.call import Services
from app.api.rate_limit import RateLimit
from app.attachments.blobs import Blobs
from app.attachments.service.storing import Storage
from app.authz.tokens import TokenVerifier
from app.commands.gateway import Gateway
from app.db.database import Database
from app.db.migrate import upgrade
from app.db.roles import DatabaseRole, ensure_login
from app.dev.issuer import DEV_ISSUER, DevIssuer
from app.kernel.clock import system_clock, to_milliseconds
from app.outbox.egress.guard import Guard
from app.web.signin.providers import Providers
from app.wiring.protocol import BoundedHeads
from app.wiring.web import add_pages
from tests.support.catalogue import check_stored_events

MASTER_KEY = secrets.token_hex(32)


def only_localhost(host):
    """No name that a test makes up is looked up for real."""
    return ["127.0.0.1"] if host == "localhost" else []


class MovableClock:
    """Runs like the real one from wherever it is put, until it is frozen."""

    def __init__(self):
        self.reset()

    def __call__(self):
        return self._frozen or to_milliseconds(datetime.now(UTC) + self._offset)

    def reset(self):
        self._offset, self._frozen = timedelta(), None

    def advance(self, **duration):
        self._offset += timedelta(**duration)
        self._frozen = self._frozen and self._frozen + timedelta(**duration)

    def freeze(self, instant=None):
        self._frozen = datetime.fromisoformat(instant).astimezone(UTC) if instant else self()
        return self._frozen


class Deployment:
    def __init__(self, cluster_url, revision="head"):
        """Makes a database, migrated by an owner who is no superuser, and a login for each role."""
        self.name = f"test_{secrets.token_hex(6)}"
        self._cluster_url = cluster_url
        self._password = secrets.token_hex(12)
        self.superuser_url = make_conninfo(cluster_url, dbname=self.name)
        with psycopg.connect(cluster_url, autocommit=True) as cluster:
            cluster.execute(f"create role {self.name}_owner login createrole password '{self._password}'")
            cluster.execute(f"create database {self.name} owner {self.name}_owner")
            upgrade(self.url("owner"), revision)
            for role in DatabaseRole:
                ensure_login(cluster, f"{self.name}_{role.name.lower()}", self._password, role)
        self.clock = MovableClock()
        self.issuer = DevIssuer(None, system_clock)
        self._minted = cache(lambda minute, *args, **named: self.issuer.mint(*args, **named))
        self.folder = Path(tempfile.mkdtemp(prefix="attestary-files-"))
        self.storage = Storage(Blobs(self.folder), scanned=False)
        self.http = None

    def token(self, *args, **named):
        """Reused for a minute at most, since a step-up must be recent however long the tests have run."""
        return self._minted(time.monotonic() // 60, *args, **named)

    def url(self, login):
        """`login` is owner, app, worker, eraser or operator."""
        return make_conninfo(self.superuser_url, user=f"{self.name}_{login}", password=self._password)

    def connect(self, login=None, **options):
        """A plain connection; without a login, the superuser's."""
        url = self.url(login) if login else self.superuser_url
        return psycopg.connect(url, row_factory=namedtuple_row, **{"autocommit": True} | options)

    def sql(self, query, *params):
        with self.connect() as connection:
            cursor = connection.execute(query, params or None)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def database(self, login="app", url=None, **options):
        options.setdefault("master_keys", [bytes.fromhex(MASTER_KEY)])
        db = Database(url or self.url(login), clock=self.clock, **options)
        try:
            yield db
        finally:
            db.close()

    @contextmanager
    def serve(
        self,
        *,
        rate_limit=0,
        issuers=(),
        pool_size=25,
        storage=None,
        files_origin=None,
        region="default",
        cors=(),
        secret_keys=(),
        **options,
    ):
        """One more API process, in effect. Gives its client, which also has `.app`."""
        with self.database(pool_size=pool_size, **options) as db, socket.create_server(("127.0.0.1", 0)) as listener:
            tokens = TokenVerifier(
                [self.issuer.issuer, *issuers],
                platform_issuer=DEV_ISSUER,
                clock=system_clock,
                static_keys={DEV_ISSUER: self.issuer.jwks},
            )
            limit, (secret, *others) = RateLimit(rate_limit, self.clock), secret_keys or [self._password.encode()]
            stored, guard = storage or self.storage, Guard(("127.0.0.1/32",), only_localhost)
            app = create_app(
                Services(
                    Gateway(db, region),
                    tokens,
                    limit,
                    secret,
                    stored,
                    files_origin,
                    guard=guard,
                    other_secret_keys=tuple(others),
                ),
                cors,
            )
            add_pages(app, Providers(tokens))
            server = uvicorn.Server(
                uvicorn.Config(app, log_config=None, ws="none", http=BoundedHeads, timeout_keep_alive=3600)
            )
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
                    client.app = app
                    client.get("/health/live").raise_for_status()
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    def drop(self):
        shutil.rmtree(self.folder)
        with psycopg.connect(self._cluster_url, autocommit=True) as cluster:
            cluster.execute(f"drop database {self.name} with (force)")
            for login in ("owner", *(role.name.lower() for role in DatabaseRole)):
                cluster.execute(f"drop role {self.name}_{login}")


@contextmanager
def deployed(cluster_url):
    deployment = Deployment(cluster_url)
    try:
        with deployment.serve() as deployment.http:
            yield deployment
        check_stored_events(deployment)
    finally:
        deployment.drop()
