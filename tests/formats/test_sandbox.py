import pytest

from app.formats.sandbox import Limits, Stopped, run_sandboxed
from app.kernel.refusal import Unavailable

pytestmark = pytest.mark.slow


def run(name, *arguments, data=b"", wall_seconds=30):
    limits = Limits(cpu_seconds=0.3, memory_bytes=2**28, wall_seconds=wall_seconds)
    return run_sandboxed(f"tests.formats.sandboxed:{name}", data, *arguments, limits=limits)


def test_the_function_gets_the_data_and_only_its_result_comes_back():
    data = bytes(range(256)) * 4096

    assert run("echo", "å", data=data) == [data, b"", "å".encode()]


def test_the_process_sees_none_of_our_environment(monkeypatch):
    monkeypatch.setenv("ATTESTARY_TEST_SECRET", "hunter2")

    assert run("secret") == [b"unset"]


@pytest.mark.parametrize(("name", "cause"), [("spin", "time"), ("grow", "memory"), ("open_socket", "crash")])
def test_a_function_that_oversteps_is_stopped(name, cause):
    with pytest.raises(Stopped) as caught:
        run(name)

    assert caught.value.cause == cause


def test_nothing_can_be_written_to_a_file(tmp_path):
    with pytest.raises(Stopped):
        run("write", str(tmp_path / "file"))

    assert not any(path.read_bytes() for path in tmp_path.iterdir())


def test_waiting_without_working_is_not_blamed_on_the_file():
    with pytest.raises(Unavailable):
        run("wait", wall_seconds=0.3)


def test_a_function_that_does_not_exist_is_not_blamed_on_the_file():
    with pytest.raises(RuntimeError, match="could not be started"):
        run("missing")
