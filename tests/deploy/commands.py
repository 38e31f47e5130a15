"""Whether words are a command, without running it."""

from functools import cache

from typer.main import get_command

from app.cli.main import cli


@cache
def _root():
    return get_command(cli)


def parse(words):
    """Raises for an unknown command or option, and for too few or too many arguments."""
    command, words = _root(), list(words)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    given, surplus, _ = command.make_parser(command.context_class(command)).parse_args(words)
    assert not surplus, f"Too many: {surplus}"
    missing = [each.name for each in command.params if each.required and given.get(each.name) is None]
    assert not missing, f"Missing: {missing}"
