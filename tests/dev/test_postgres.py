"""The embedded PostgreSQL, as whoever runs the tests. Run as root, most are repeated as an ordinary user."""

import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

import app
from app.dev.postgres import BinariesUnavailable, PostgresError, default_data_dir, embedded_postgres, scratch_dir
from app.dev.postgres.binaries import download
from app.dev.postgres.places import own_folder
from tests.support.servers.missing import missing_server

pytestmark = pytest.mark.slow

IS_ROOT = os.geteuid() == 0
REPOSITORY = Path(app.__file__).parent.parent
# Not repeated as an ordinary user. With an empty home, the first two would each download PostgreSQL again.
THE_SAME_FOR_ANYONE = ("keeps_the_major_version", "interrupted_download", "damage_is_named", "port_is_kept")
HOLDER = """
import signal, sys
from pathlib import Path
from app.dev.postgres import embedded_postgres

signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with embedded_postgres(Path(sys.argv[1]), durable=False) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


def ask(url, query):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone()[0] if cursor.description else None


def remember(url):
    ask(url, "CREATE TABLE notes AS SELECT 'Åsa' AS note")


def recall(data_dir):
    with embedded_postgres(data_dir, durable=False) as server:
        return ask(server.url, "SELECT note FROM notes")


def refusal(data_dir, **options):
    with pytest.raises(PostgresError) as raised, embedded_postgres(data_dir, **options):
        pass
    return str(raised.value)


def pid_file(data_dir):
    return data_dir / "postgres/cluster/postmaster.pid"


def postmaster(data_dir):
    return int(pid_file(data_dir).read_text().split()[0])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def holder(data_dir):
    """Another process that runs the server, leading a process group as a terminal's foreground job does."""
    command = [sys.executable, "-c", HOLDER, data_dir]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=REPOSITORY, start_new_session=True, **pipes) as process:
        yield process


@pytest.fixture(scope="module", autouse=True)
def template():
    with scratch_dir() as folder:
        try:
            with embedded_postgres(folder, durable=False) as server:
                remember(server.url)
        except BinariesUnavailable as error:
            missing_server("PostgreSQL", str(error))
        yield folder


@pytest.fixture
def used_dir(template, tmp_path):
    """A copy of a folder that holds a note. Copied by root, its files no longer belong to the server's user."""
    return Path(shutil.copytree(template, tmp_path / "data"))


def test_the_server_is_private_durable_and_unicode_whatever_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_XX.ISO-8859-1")
    monkeypatch.setenv("PGDATA", str(tmp_path / "elsewhere"))
    with embedded_postgres(tmp_path) as server:
        expected = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "server_encoding": "UTF8",
            "max_connections": "200",
            "fsync": "on",
        }
        assert {name: ask(server.url, f"SHOW {name}") for name in expected} == expected
        assert ask(server.url, "SELECT lower('ÅÄÖ')") == "åäö"
        assert ask(server.url, "SELECT array_agg(DISTINCT auth_method) FROM pg_hba_file_rules") == ["scram-sha-256"]
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(server.url, password="guess")
        assert (server.bin_dir / "pgbench").exists()
        assert (server.bin_dir / "pg_dump").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["postgres"]
    assert stat.S_IMODE((tmp_path / "postgres/access.json").stat().st_mode) == 0o600


def test_a_long_odd_path_below_closed_folders_works_and_they_stay_closed(tmp_path):
    closed = tmp_path / "closed"
    closed.mkdir(0o700)
    data_dir = closed / 'Åsa\'s "data" $HOME' / ("x" * 200) / ("y" * 200)
    previous = os.umask(0o077)
    try:
        with embedded_postgres(data_dir, durable=False) as server:
            remember(server.url)
            assert ask(server.url, "SHOW fsync") == "off"
    finally:
        os.umask(previous)
    assert recall(data_dir) == "Åsa"
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700


def test_leaving_stops_the_server_even_with_a_client_and_an_error(used_dir):
    with suppress(ZeroDivisionError), embedded_postgres(used_dir, durable=False) as server:
        client, pid = psycopg.connect(server.url), postmaster(used_dir)
        raise ZeroDivisionError
    client.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert not pid_file(used_dir).exists()


def test_the_port_is_kept_unless_it_is_taken(used_dir):
    with embedded_postgres(used_dir, durable=False) as first:
        ask(first.url, "SELECT 1")
    with embedded_postgres(used_dir, durable=False) as second:
        assert second.url == first.url
    with socket.create_server(("127.0.0.1", urlsplit(first.url).port)):
        assert recall(used_dir) == "Åsa"


def test_a_second_process_is_refused_and_the_first_is_undisturbed(used_dir):
    with holder(used_dir) as process:
        url = process.stdout.readline().strip()
        assert "Another process is using" in refusal(used_dir)
        assert ask(url, "SELECT note FROM notes") == "Åsa"


def test_ctrl_c_leaves_the_server_to_its_clients(used_dir):
    with holder(used_dir) as process:
        url = process.stdout.readline().strip()
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        assert os.getpgid(postmaster(used_dir)) != process.pid
        assert ask(url, "SELECT note FROM notes") == "Åsa"


@pytest.mark.parametrize("victims", ["parent", "parent and postmaster", "whole tree"])
def test_data_survives_a_kill(used_dir, victims):
    with holder(used_dir) as process:
        url = process.stdout.readline().strip()
        ask(url, "UPDATE notes SET note = 'committed'")
        children = ask(url, "SELECT array_agg(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
        process.kill()
    pid = postmaster(used_dir)
    for victim in {"parent": [], "parent and postmaster": [pid], "whole tree": [pid, *children]}[victims]:
        with suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)

    assert recall(used_dir) == "committed"
    with pytest.raises(psycopg.OperationalError):
        ask(url, "SELECT 1")


def test_a_stranger_with_the_recorded_process_id_is_left_alone(used_dir):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        pid_file(used_dir).write_text(f"{stranger.pid}\n")
        assert recall(used_dir) == "Åsa"
        assert stranger.poll() is None


def test_a_kill_during_initdb_does_not_poison_the_folder(tmp_path):
    with holder(tmp_path) as process:
        wait_for(lambda: list(tmp_path.glob("postgres/unfinished-*/PG_VERSION")))
        os.killpg(process.pid, signal.SIGKILL)

    with embedded_postgres(tmp_path, durable=False) as server:
        assert ask(server.url, "SELECT current_database()") == "postgres"
    assert not list(tmp_path.glob("postgres/unfinished-*"))


def test_a_folder_keeps_the_major_version_that_made_it(tmp_path, monkeypatch):
    try:
        with embedded_postgres(tmp_path, durable=False, major=18) as server:
            remember(server.url)
    except BinariesUnavailable as error:
        missing_server("PostgreSQL 18", str(error))

    monkeypatch.setenv("ATTESTARY_POSTGRES_MAJOR", "15")
    assert "made by PostgreSQL 18" in refusal(tmp_path)
    monkeypatch.delenv("ATTESTARY_POSTGRES_MAJOR")
    with embedded_postgres(tmp_path, durable=False) as server:
        assert ask(server.url, "SHOW server_version").startswith("18.")


def test_an_interrupted_download_is_redone_once_for_all_who_wait(tmp_path, capsys):
    (tmp_path / "postgresql-18/bin").mkdir(parents=True)
    (tmp_path / "postgresql-18/bin/postgres").write_text("cut short")
    try:
        with ThreadPoolExecutor() as pool:
            [bin_dir] = set(pool.map(download, [18, 18], [tmp_path, tmp_path]))
    except BinariesUnavailable as error:
        missing_server("PostgreSQL 18", str(error))

    assert " 18." in subprocess.check_output([bin_dir / "postgres", "--version"], text=True)
    assert capsys.readouterr().err.count("Downloading") == 1
    shutil.rmtree(bin_dir.parent)  # pytest keeps its temporary folders, and this one is large.


@pytest.mark.parametrize(("major", "cause"), [("14", "too old"), ("latest", "such as 18"), ("18.1", "such as 18")])
def test_an_unusable_version_is_refused(tmp_path, monkeypatch, major, cause):
    monkeypatch.setenv("ATTESTARY_POSTGRES_MAJOR", major)
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("access.json", "access.json is missing or damaged"),
        ("cluster/PG_VERSION", "PG_VERSION is missing or damaged"),
        ("cluster/postgresql.conf", "syntax error"),
    ],
)
def test_damage_is_named_and_nothing_is_lost(used_dir, file, cause):
    path = used_dir / "postgres" / file
    whole = path.read_bytes()
    path.write_text("= = =")
    assert cause in refusal(used_dir)
    path.write_bytes(whole)
    assert recall(used_dir) == "Åsa"


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "Choose a data folder" in refusal(tmp_path / "file")


def test_a_folder_that_someone_else_could_have_prepared_is_refused(tmp_path):
    home = tmp_path / "postgres"
    home.symlink_to(tmp_path)
    assert "a link" in refusal(tmp_path)
    home.unlink()
    home.mkdir()
    home.chmod(0o777)
    assert "Every user can write" in refusal(tmp_path)
    if IS_ROOT:
        os.chown(home, pwd.getpwnam("nobody").pw_uid, -1)
    with pytest.raises(PostgresError, match="belongs to another user"):
        own_folder(home if IS_ROOT else Path("/"), 0o700)


def test_the_default_folder_is_the_callers_own_even_without_a_home(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    at_home, homeless = tmp_path / ".local/share/attestary", tmp_path / f"attestary-data-{os.geteuid()}"
    for home, expected in ((tmp_path, at_home), (os.devnull, homeless)):
        monkeypatch.setenv("HOME", str(home))
        assert default_data_dir() == (Path("/var/lib/attestary-dev").resolve() if IS_ROOT else expected)
        assert default_data_dir().stat().st_uid == os.geteuid()


def test_a_scratch_folder_is_deleted():
    with scratch_dir() as folder, embedded_postgres(folder, durable=False):
        assert pid_file(folder).exists()
    assert not folder.exists()


@pytest.mark.skipif(not IS_ROOT, reason="these tests already run as an ordinary user")
@pytest.mark.timeout(900)
def test_all_of_this_holds_for_an_ordinary_user():
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    libraries = Path(psycopg.__file__).parent.parent
    with scratch_dir() as home:
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        # Root's interpreter is often in root's home. One of the same version can use the same libraries.
        python = Path(f"/usr/bin/python3.{sys.version_info.minor}")
        needed = ["test", "-x", python, "-a", "-r", libraries, "-a", "-r", __file__]
        if subprocess.run(needed, **user).returncode != 0:
            pytest.skip(f"the user nobody cannot reach {python} and this checkout")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "PYTEST_"))}
        environment |= {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": f"{REPOSITORY}:{libraries}"}
        plugins = ["--noconftest", "-p", "no:cacheprovider", "-p", "tests.support.servers.postgres"]
        command = [python, "-m", "pytest", "-q", *plugins, __file__, "-k", f"not ({' or '.join(THE_SAME_FOR_ANYONE)})"]
        result = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, **user)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
