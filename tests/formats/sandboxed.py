"""What the sandbox's tests run in it."""

import os
import socket
import sys
import threading
from pathlib import Path


def echo(data, word):
    sys.stdout.write("chatter")
    sys.stdout.flush()
    return [data, b"", word.encode()]


def secret(_):
    return [os.environ.get("ATTESTARY_TEST_SECRET", "unset").encode()]


def spin(_):
    return [str(sum(range(10**10))).encode()]


def grow(_):
    return [bytes(2**30)[:1]]


def wait(_):
    threading.Event().wait(60)


def write(_, path):
    Path(path).write_text("left behind")
    return []


def open_socket(_):
    socket.socket().close()
    return []
