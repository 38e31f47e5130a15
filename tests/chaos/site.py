"""A whole deployment on loopback, as separate processes, and the ways to break it."""

import json
import os
import secrets
import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import namedtuple_row

from app.db.migrate import upgrade
from app.db.roles import DatabaseRole, ensure_login
from app.dev.postgres import embedded_postgres, scratch_dir
from app.dev.postgres.cluster import cluster_in
from app.dev.postgres.leftovers import pid_file_lines
from app.kernel.actor import Scope
from tests.support.commands import Running, attestary, client
from tests.support.deployment import MASTER_KEY
from tests.support.key_server import AUDIENCE, KeyServer
from tests.support.servers.kafka import free_addresses


class Site:
    """It serves a `Company` as a test deployment does."""

    def __init__(self, stack, kafka, minio):
        self._stack, self.kafka, self.minio = stack, kafka, minio
        self.topic, self._password = f"chaos-{secrets.token_hex(6)}", secrets.token_hex(12)
        self.keys = stack.enter_context(KeyServer())
        self._folder, self._postgres = stack.enter_context(scratch_dir()), stack.enter_context(ExitStack())
        self._url = self._start_postgres()
        upgrade(self._url)
        with psycopg.connect(self._url, autocommit=True) as owner:
            for role in DatabaseRole:
                ensure_login(owner, f"chaos_{role.name.lower()}", self._password, role)
        bucket = minio.bucket
        self._settings = {
            "master_keys": MASTER_KEY,
            "secret_key": secrets.token_hex(32),
            "issuers": json.dumps([{"issuer": self.keys.url, "audience": AUDIENCE}]),
            "platform_issuer": self.keys.url,
            "scanner": "none",
            "files_origin": "https://files.example",
            "s3_bucket": bucket.name,
            "s3_endpoint": bucket.endpoint,
            "s3_access_key_id": bucket.access_key_id,
            "s3_secret_access_key": bucket.secret_access_key,
            "kafka_bootstrap_servers": kafka.bootstrap_servers,
            "kafka_topic": self.topic,
        }
        self.urls = [f"http://{address}" for address in free_addresses(2)]
        self.started = []
        self.apis, self.workers = [self._api(0), self._api(1)], [self._worker(), self._worker()]
        self._await_ready()
        self.http = stack.enter_context(client(self.urls[0]))

    def token(self, subject, *_):
        return self.keys.mint(subject, scope=" ".join(Scope))

    def sql(self, query, *params):
        with psycopg.connect(self._url, autocommit=True, row_factory=namedtuple_row) as connection:
            return connection.execute(query, params or None).fetchall()

    def command(self, login, *arguments):
        return attestary(*arguments, database_url=self._login(login), **self._settings)

    def faults(self, turn):
        """Each lasts while its `with` does. `turn` chooses which of a pair is hit."""
        one = turn % 2
        return {
            "a worker is killed": self._worker_killed(one),
            "an API process is killed": self._api_killed(one),
            "PostgreSQL crashes": self._postgres_crashed(),
            "Kafka is killed": _killed(self.kafka),
            "storage is killed": _killed(self.minio),
            "the key endpoint is down": self._keys_down(1 - one),
        }

    @contextmanager
    def _worker_killed(self, number):
        self.workers[number].stop(signal.SIGKILL)
        yield
        self.workers[number] = self._worker()

    @contextmanager
    def _api_killed(self, number):
        self.apis[number].stop(signal.SIGKILL)
        yield
        self.apis[number] = self._api(number)
        self._await_ready()

    @contextmanager
    def _postgres_crashed(self):
        os.kill(int(pid_file_lines(cluster_in(self._folder / "postgres"))[0]), signal.SIGKILL)
        self._postgres.close()
        yield
        assert self._start_postgres() == self._url, "Another program took the database's port."

    @contextmanager
    def _keys_down(self, number):
        """A running process would ride it out on the keys it has, so one is replaced meanwhile."""
        self.keys.fail()
        self.apis[number].stop(signal.SIGKILL)
        self.apis[number] = self._api(number)
        self._await_ready()
        yield
        self.keys.recover()

    def _start_postgres(self):
        return self._postgres.enter_context(embedded_postgres(self._folder, durable=True)).url

    def _login(self, name):
        return make_conninfo(self._url, user=f"chaos_{name}", password=self._password)

    def _api(self, number):
        return self._run("app", "serve", "--port", self.urls[number].rpartition(":")[2])

    def _worker(self):
        return self._run("worker", "worker")

    def _run(self, login, *arguments):
        running = Running(*arguments, database_url=self._login(login), **self._settings)
        self.started.append(self._stack.enter_context(running))
        return running

    def _await_ready(self):
        for api, url in zip(self.apis, self.urls, strict=True):
            api.until(lambda url=url: _is_ready(url))


@contextmanager
def _killed(server):
    server.kill()
    yield
    server.start()


def _is_ready(url):
    with suppress(httpx2.HTTPError):
        return httpx2.get(f"{url}/health/ready", trust_env=False).is_success
