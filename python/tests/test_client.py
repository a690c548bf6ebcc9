"""The package's client, against a real backend."""

import gc
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TIMEOUT_S

import ironbird
from ironbird import Client, Handling, Health


def dispatch_until(bus, condition):
    """Runs a client's handlers until `condition` is true."""
    limit = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < limit
        bus.wait(0.05)
        bus.dispatch()


def is_in_shared_memory(address):
    """Returns whether an address lies where this process has mapped a bus."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, *_, path = line.split()
        low, high = (int(end, 16) for end in span.split("-"))
        if path.startswith("/dev/shm/ironbird") and low <= address < high:
            return True
    return False


def test_example_banks_the_aircraft(bus):
    received = []
    bus.subscribe("example.*", received.append)
    example = ROOT / "examples/client.py"
    printed = subprocess.check_output([sys.executable, example], text=True, timeout=TIMEOUT_S)
    assert printed.startswith("found ownship\nbanked at 5")
    dispatch_until(bus, lambda: received)
    assert received[0].fields["language"] == "Python"
    assert received[0].fields["roll_deg"] >= 15


def test_entities_are_read_in_place_and_hold_still_while_the_loop_goes_on(bus):
    bus.request("entity.create", name="böje", latitude_deg=0, longitude_deg=90, altitude_m=5)
    bus.request("entity.set.details", entity="böje", parent="ownship", damage="slight")
    with bus.frame() as frame, Client() as other:
        ownship, buoy = frame.entities
        before = frame.entities.copy()
        frame_number = bus.get("sim.frame")
        dispatch_until(other, lambda: other.number("sim.frame") > frame_number + 200)
        assert (frame.entities == before).all()
        assert bus.get("sim.frame") == frame_number
        speed_mps = np.linalg.norm(ownship["velocity_ecef_mps"])
        assert speed_mps == pytest.approx(bus.get("ownship.airspeed_mps"))
        assert np.linalg.norm(ownship["ecef_from_body"]) == pytest.approx(1)
        assert buoy["position_ecef_m"] == pytest.approx([0, 6378142, 0], abs=1e-6)
        assert buoy["name"].decode() == "böje"
        assert buoy["parent"] == ownship["id"]
        assert ownship["kind"] == ironbird.Kind.FIXED_WING
        assert buoy["damage"] == ironbird.Damage.SLIGHT

        assert is_in_shared_memory(frame.entities.ctypes.data)
        with pytest.raises(ValueError, match="read-only"):
            frame.entities["id"] = 0
    assert bus.get("sim.frame") > frame_number


STRAY_WRITER = """
import ctypes, resource, ironbird
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
with ironbird.Client() as bus, bus.frame() as frame:
    ctypes.memset(frame.entities.ctypes.data, 0xFF, frame.entities.nbytes)
"""


def test_stray_write_from_c_ends_its_own_process_and_spoils_no_frame(bus):
    writer = subprocess.run([sys.executable, "-c", STRAY_WRITER], timeout=TIMEOUT_S, check=False)
    assert writer.returncode == -signal.SIGSEGV
    with bus.frame() as frame:
        assert frame.entities[0]["name"] == b"ownship"


def test_view_that_outlives_its_client_is_still_mapped(bus):
    with Client() as client, client.frame() as frame:
        names = frame.entities["name"]
    del client, frame
    gc.collect()
    assert names[0] == b"ownship"


def test_each_type_of_value_comes_back_as_it_went(bus):
    values = {
        "b": True,
        "i": -(2**62),
        "f": 94.52706955539223,
        "whole": 2.0,
        "s": 'é"\n',
        "m": {"flares": 3},
    }
    for key, value in values.items():
        bus.set(f"ownship.data.{key}", value)
    back = {path.split(".")[-1]: value for path, value in bus.values("ownship.data.*").items()}
    assert back == values
    assert list(map(type, back.values())) == list(map(type, values.values()))
    bus.set("ownship.data.s", None)
    assert "ownship.data.s" not in bus.values("*")
    bus.set("ownship.controls.throttle", np.float32(0.25))
    assert bus.get("ownship.controls.throttle") == 0.25
    speed = bus.describe("ownship.airspeed_mps")["ownship.airspeed_mps"]
    assert speed == ironbird.Description("float", "mps", "True airspeed", writable=False)


def test_mistakes_raise_with_their_cause(bus):
    mistakes = [
        (lambda: bus.get("ownship.altitud_m"), "did you mean `ownship.altitude_m`"),
        (lambda: bus.set("ownship.controls.roll", 2), "from -1 to 1"),
        (lambda: bus.set("attribute.x", math.nan), "not JSON compliant"),
        (lambda: bus.set("attribute.x", "x" * 500), "the limit is 430"),
        (lambda: bus.set("attribute.x", [1]), "expected bool, number, string or map"),
        (lambda: bus.get("sim.frame\0"), "zero byte"),
        (lambda: bus.send("entity.remove", entiti=1), "did you mean `entity`"),
        (lambda: bus.send("my.own", text="x" * 3000), "longer than 2048 bytes"),
    ]
    for mistake, cause in mistakes:
        with pytest.raises(ironbird.InvalidRequest, match=cause):
            mistake()
    with pytest.raises(ironbird.Refused, match="no such entity"):
        bus.request("entity.remove", entity=99)
    with pytest.raises(ironbird.NoBackend):
        Client("test-python-nobody", timeout_s=0)


def test_late_front_end_sees_the_attributes_and_a_second_writer_is_refused(bus):
    bus.set("attribute.map.zoom", 4)
    with Client() as late:
        seen = []
        late.subscribe("attribute.changed", lambda message: seen.append(message.fields["value"]))
        conflicts = []
        bus.subscribe("attribute.conflict", conflicts.append)
        with pytest.raises(ironbird.Refused, match="another client owns"):
            late.set("attribute.map.zoom", 9)
        bus.set("attribute.map.zoom", 5)
        late.dispatch()
        bus.dispatch()
        assert seen == [4, 5]
        assert [conflict.fields["key"] for conflict in conflicts] == ["map.zoom"]


def test_handlers_run_in_order_and_their_exceptions_reach_the_caller(bus):
    order = []

    def eat(_message):
        order.append("eater")
        return Handling.EATEN

    bus.subscribe("my.*", lambda _: order.append("first"))
    eater = bus.subscribe("my.own", eat)
    bus.subscribe("*", lambda _: 1 / 0)
    bus.send("my.own", vector=np.ones(3))
    assert order == ["first", "eater"]
    bus.unsubscribe(eater)
    with pytest.raises(ZeroDivisionError):
        bus.send("my.own")


def test_detailed_state_goes_to_the_asker_alone(bus):
    with Client() as other:
        mine = []
        theirs = []
        bus.subscribe("entity.state", mine.append)
        other.subscribe("entity.state", theirs.append)
        bus.request("entity.state.request", entity="ownship", rate_hz=100)
        dispatch_until(bus, lambda: len(mine) > 3)
        other.dispatch()
        assert mine[3].fields["time_s"] - mine[2].fields["time_s"] == pytest.approx(0.01)
        assert theirs == []


def test_client_distinguishes_stale_from_gone_and_finds_the_next_backend(start):
    backend = start()
    with Client(timeout_s=TIMEOUT_S) as bus:
        names = []
        bus.subscribe("entity.discovered", lambda message: names.append(message.fields["name"]))
        bus.subscribe("entity.removed", lambda message: names.append("-" + message.fields["name"]))
        dispatch_until(bus, lambda: names and bus.health is Health.LIVE)
        backend.send_signal(signal.SIGSTOP)
        dispatch_until(bus, lambda: bus.health is Health.STALE)
        with pytest.raises(ironbird.BusFull, match="ring is full"):
            for _ in range(10_000):
                bus.send("my.own")
        backend.kill()
        dispatch_until(bus, lambda: bus.health is Health.GONE)
        with pytest.raises(ironbird.NoBackend):
            bus.set("sim.frozen", True)
        start("entity.second.type=trainer")
        dispatch_until(bus, lambda: "second" in names)
        assert names == ["ownship", "-ownship", "ownship", "second"]
        assert bus.get("sim.entity_count") == 2


def test_full_bus_says_how_to_make_room(start):
    start("bus.seats=4")
    clients = []
    with pytest.raises(ironbird.BusFull, match="raise `bus.seats`"):
        for _ in range(4):
            clients.append(Client(timeout_s=TIMEOUT_S))


def test_dropped_client_gives_up_its_slot_but_a_forked_copy_does_not(bus):
    left = []
    bus.subscribe("system.client.left", lambda message: left.append(message.seat))
    child = os.fork()
    if child == 0:
        bus.close()
        os._exit(0)
    os.waitpid(child, 0)
    bus.set("attribute.mine", 1)
    # With no collector, only reference counting can close these clients.
    gc.disable()
    for _ in range(40):
        Client().get("sim.frame")
    gc.enable()
    with Client() as other, pytest.raises(ironbird.Refused):
        other.set("attribute.mine", 2)
    dispatch_until(bus, lambda: len(left) == 41)
    assert len(set(left)) == 1


def test_rewritten_attribute_still_reaches_a_late_subscriber(bus):
    bus.set("attribute.zoom", 4)
    seen = []
    with Client() as late:
        with late.frame():
            bus.set("attribute.zoom", 4)
            late.subscribe("attribute.changed", seen.append)
        late.dispatch()
    assert [message.fields for message in seen] == [{"key": "zoom", "value": 4}]


def test_burst_of_changes_all_call_back_even_if_the_handler_dispatches(start):
    start("rate_hz=10")
    with Client(timeout_s=TIMEOUT_S) as bus:
        seen = []
        writers = [Client() for _ in range(8)]
        bus.subscribe("attribute.changed", lambda message: seen.append(bus.dispatch()))
        for number in range(240):
            writers[number % 8].send("attribute.set", key=f"k{number}", value="x" * 400)
        dispatch_until(bus, lambda: len(seen) == 240)


def test_what_was_removed_during_a_gap_is_still_announced(bus):
    bus.request("entity.create", name="buoy", latitude_deg=0, longitude_deg=0, altitude_m=0)
    bus.set("attribute.page", "map")
    with Client() as slow:
        seen = []
        slow.subscribe("entity.removed", lambda message: seen.append(message.fields["name"]))
        slow.subscribe("attribute.*", lambda message: seen.append(message.fields.get("value")))
        bus.request("entity.remove", entity="buoy")
        bus.set("attribute.page", None)
        # This is more than the journal holds, so the slow client loses both announcements.
        for _ in range(2500):
            bus.request("my.filler", text="x" * 2000)
        assert slow.dispatch() > 0
        assert seen == ["map", "buoy", None]


def test_state_requests_cannot_crowd_others_out_of_the_journal(bus):
    with Client() as second, Client() as third:
        bus.request("entity.state.request", entity="ownship", rate_hz=1000)
        second.request("entity.state.request", entity="ownship", rate_hz=1000)
        with pytest.raises(ironbird.Refused, match="no room"):
            third.request("entity.state.request", entity="ownship", rate_hz=1)
