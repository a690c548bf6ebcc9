"""The cluster's keys, read and abused with Zenoh's own Python package."""

import json
import os
import signal
import socket
import subprocess
import sys
from typing import NamedTuple

import pytest
import zenoh
from conftest import COMMAND, TIMEOUT_S, address_of, until

import ironbird


@pytest.fixture
def endpoint():
    """A cluster's endpoint on loopback, on which nothing listens."""
    with socket.socket() as opened:
        opened.bind(("127.0.0.1", 0))
        return f"tcp/{address_of(opened)}"


def open_session(mode, side, endpoint):
    """Opens a Zenoh session that does not scout. `side` is `connect` or `listen`."""
    quiet = {"multicast": {"enabled": False}, "gossip": {"enabled": False}}
    keys = {"mode": mode, "scouting": quiet, "listen": {"endpoints": []}}
    keys[side] = {"endpoints": [endpoint], "timeout_ms": 60_000, "exit_on_failure": False}
    return zenoh.open(zenoh.Config.from_json5(json.dumps(keys)))


def ask(peer, key, payload=""):
    """Queries one of the cluster's keys until it answers, and returns the first answer."""

    def answer():
        replies = peer.get(f"ironbird/default/{key}", payload=payload)
        return [json.loads(reply.ok.payload.to_bytes()) for reply in replies if reply.ok]

    return until(answer)[0]


class Mirror(NamedTuple):
    process: subprocess.Popen
    bus: str


@pytest.fixture
def start_mirror(start):
    """A function that starts a real mirror, whose bus is named after the test's."""
    processes = []

    def start_one(endpoint):
        bus = f"{os.environ['IRONBIRD_BUS']}-mirror"
        run = [COMMAND, "mirror", endpoint, "--headless", "--host", "wall", "--bus", bus]
        process = subprocess.Popen(run, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        processes.append(process)
        return Mirror(process, bus)

    yield start_one
    for process in processes:
        process.terminate()
        process.communicate(timeout=TIMEOUT_S)


def test_state_and_values_are_read_from_the_documented_keys(start, endpoint):
    start(f"cluster.listen={endpoint}")
    with (
        ironbird.Client(timeout_s=TIMEOUT_S) as bus,
        open_session("client", "connect", endpoint) as peer,
    ):
        bus.set("sim.frozen", True)
        subscriber = peer.declare_subscriber("ironbird/default/state")
        state = json.loads(until(subscriber.try_recv).payload.to_bytes())
        assert state["frozen"]
        assert state["frame"] == bus.get("sim.frame")
        for name in ["latitude_deg", "altitude_m", "heading_deg"]:
            assert state["entities"]["ownship"][name] == bus.get(f"ownship.{name}")
        values = ask(peer, "values", "ownship.controls.* sim.time_s")
        assert values["ownship.controls.throttle"] == bus.get("ownship.controls.throttle")
        assert values["sim.time_s"] == state["time_s"]


def test_stranger_cannot_publish_answer_or_read_the_streams_of_a_mirror(
    start, start_mirror, endpoint, tmp_path
):
    report = tmp_path / "r.json"
    keys = [f"cluster.listen={endpoint}", "cluster.control=true", "cluster.timeout_s=30"]
    backend = start(*keys, arguments=["--report", report])
    seen = []
    asked = []
    with (
        open_session("client", "connect", endpoint) as reader,
        open_session("client", "connect", endpoint) as writer,
        reader.declare_subscriber("**", seen.append),
        reader.declare_queryable("ironbird/default/*", lambda query: asked.append(query.key_expr)),
    ):
        until(lambda: seen)
        with ironbird.Client(start_mirror(endpoint).bus, timeout_s=TIMEOUT_S) as bus:
            for key in ["ironbird/default/state", "ironbird/default/up/1", "ironbird/**", "a"]:
                for payload in [b"", b"\xff" * 100_000, b'{"frame": -1}']:
                    writer.put(key, payload, congestion_control=zenoh.CongestionControl.BLOCK)
            assert all(reply.err for reply in writer.get("ironbird/default/hello", payload=b"\xff"))
            assert ask(writer, "hello")["protocol"] == 3
            bus.set("ownship.controls.flaps", 0.5)
            assert bus.get("ownship.controls.flaps") == 0.5
            count = len(seen)
            until(lambda: len(seen) > count + 2)
    assert {str(sample.key_expr) for sample in seen} == {"ironbird/default/state"}
    assert all(json.loads(sample.payload.to_bytes())["frame"] >= 0 for sample in seen)
    assert not asked
    backend.send_signal(signal.SIGINT)
    assert backend.wait(TIMEOUT_S) == 0
    found = json.loads(report.read_text())
    assert found["counts"]["cluster.rubbish"] == 4
    assert found["cluster"]["wall"]["joins"] == 1
    assert found["cluster"]["wall"]["losses"] == 0


#: Connects with the settings in its argument, and prints the backend's version.
ASK_FOR_VERSION = """
import json, sys, zenoh
with zenoh.open(zenoh.Config.from_json5(sys.argv[1])) as session:
    for reply in session.get("ironbird/default/hello"):
        print(json.loads(reply.ok.payload.to_bytes())["version"])
"""


def make_certificate(folder, name, authority=None):
    """Writes `name`.pem and `name`.key. With no `authority`, the certificate is an authority's."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
    if authority:
        command += f" -CA {authority}.pem -CAkey {authority}.key"
        command += " -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)


def ask_for_version_over_tls(folder, endpoint, certificate):
    """Asks through Zenoh's own TLS link, and returns nothing if that is not let in."""
    tls = {"root_ca_certificate": "ours.pem"}
    if certificate:
        tls["enable_mtls"] = True
        tls["connect_certificate"] = f"{certificate}.pem"
        tls["connect_private_key"] = f"{certificate}.key"
    keys = {
        "mode": "client",
        "scouting": {"multicast": {"enabled": False}},
        "connect": {"endpoints": [endpoint]},
        "transport": {"link": {"tls": tls}},
    }
    # That link is sound only if one thread both reads and writes, so it has a process of its own.
    environment = {**os.environ, "ZENOH_RUNTIME": "(rx: (handover: tx))"}
    run = [sys.executable, "-c", ASK_FOR_VERSION, json.dumps(keys)]
    asked = subprocess.run(
        run, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT_S, check=False
    )
    return asked.stdout


def test_zenohs_own_tls_link_is_let_in_only_with_a_certificate_from_the_authority(
    start, endpoint, tmp_path
):
    for authority, names in {"ours": ["backend", "desk"], "theirs": ["stranger"]}.items():
        make_certificate(tmp_path, authority)
        for name in names:
            make_certificate(tmp_path, name, authority)
    endpoint = endpoint.replace("tcp/", "tls/")
    start(
        f"cluster.listen={endpoint}",
        f"cluster.tls.authority={tmp_path}/ours.pem",
        f"cluster.tls.certificate={tmp_path}/backend.pem",
        f"cluster.tls.key={tmp_path}/backend.key",
    )
    until(lambda: ask_for_version_over_tls(tmp_path, endpoint, "desk"))
    assert not ask_for_version_over_tls(tmp_path, endpoint, "stranger")
    assert not ask_for_version_over_tls(tmp_path, endpoint, None)


def test_backend_and_mirror_meet_at_a_router(start, start_mirror, endpoint):
    with open_session("router", "listen", endpoint):
        start(
            f"cluster.connect={endpoint}",
            "cluster.control=true",
            "cluster.trusted_network=true",
            "cluster.timeout_s=30",
        )
        with (
            ironbird.Client(start_mirror(endpoint).bus, timeout_s=TIMEOUT_S) as away,
            ironbird.Client() as home,
        ):
            away.set("ownship.controls.flaps", 0.25)
            assert home.get("ownship.controls.flaps") == 0.25


def test_mirror_of_another_version_is_refused_by_name(start, endpoint):
    start(f"cluster.listen={endpoint}")
    with open_session("client", "connect", endpoint) as peer:
        answer = ask(peer, "hello", json.dumps({"version": "9.9.9", "protocol": 1, "host": "old"}))
        assert "it is Ironbird 9.9.9" in answer["refused"]
        assert answer["version"] in answer["refused"]


def test_backend_of_another_version_is_refused_by_name(start_mirror, endpoint):
    key = "ironbird/default/hello"
    greeting = json.dumps({"version": "9.9.9", "protocol": 7})
    with (
        open_session("router", "listen", endpoint) as peer,
        peer.declare_queryable(key, lambda query: query.reply(key, greeting)),
    ):
        process = start_mirror(endpoint).process
        assert process.wait(TIMEOUT_S) == 1
        assert "the backend is Ironbird 9.9.9 (protocol 7)" in process.stderr.read()
