"""Fixtures and waits that the Python tests share."""

import itertools
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest

import ironbird

ROOT = Path(__file__).parents[2]
COMMAND = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/ironbird"
#: Gives each bus of this process a name of its own.
BUS_NUMBERS = itertools.count()
#: How long any wait may last. Its only job is to turn a hang into a failure.
TIMEOUT_S = 60

# No test reaches the desktop of the person who runs it.
os.environ.update(DBUS_SESSION_BUS_ADDRESS="disabled:", DBUS_SYSTEM_BUS_ADDRESS="disabled:")
os.environ["ALSA_CONFIG_PATH"] = os.devnull


class Address(NamedTuple):
    """A socket's address, which prints as a scenario has it."""

    host: str
    port: int

    def __str__(self):
        return f"{self.host}:{self.port}"


def set_options(overrides):
    """Turns each `KEY=VALUE` into a `--set` option."""
    return [word for override in overrides for word in ("--set", override)]


@pytest.fixture
def start(monkeypatch):
    """A function that starts a real backend, on a bus that no other test has.

    It takes overrides of scenario keys, and any other `arguments` of `ironbird run`.
    """
    monkeypatch.setenv("IRONBIRD_BUS", f"test-python-{os.getpid()}-{next(BUS_NUMBERS)}")
    backends = []

    def start_backend(*overrides, arguments=()):
        run = [COMMAND, "run", "--headless", *set_options(overrides), *arguments]
        backend = subprocess.Popen(run, stdout=subprocess.DEVNULL)
        backends.append(backend)
        return backend

    yield start_backend
    for backend in backends:
        backend.terminate()
        backend.wait(TIMEOUT_S)


@pytest.fixture
def bus(start):
    """A client of a backend that flies the default scenario."""
    start()
    with ironbird.Client(timeout_s=TIMEOUT_S) as client:
        yield client


@pytest.fixture
def udp_socket():
    """A UDP socket on a free loopback port, which stands in for another program."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as opened:
        opened.bind(("127.0.0.1", 0))
        opened.settimeout(TIMEOUT_S)
        yield opened


@pytest.fixture
def spare_address():
    """A loopback address on which a backend can listen."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as opened:
        opened.bind(("127.0.0.1", 0))
        return address_of(opened)


def address_of(bound_socket):
    return Address(*bound_socket.getsockname())


def until(check):
    """Polls until `check` returns something true, and returns that."""
    began = time.monotonic()
    while not (found := check()):
        assert time.monotonic() - began < TIMEOUT_S, "it never happened"
        time.sleep(0.01)
    return found


def until_value(read, is_wanted):
    """Polls `read` until it returns a wanted value, and returns that value."""
    began = time.monotonic()
    while not is_wanted(value := read()):
        assert time.monotonic() - began < TIMEOUT_S, "it never happened"
        time.sleep(0.01)
    return value
