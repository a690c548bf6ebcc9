"""Swarms and nodes, through the package and the examples that use it."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, TIMEOUT_S, until

import ironbird


@pytest.fixture
def start_example():
    """A function that starts one of the Python programs in `examples/`."""
    started = []

    def start_one(name, *arguments):
        started.append(subprocess.Popen([sys.executable, ROOT / "examples" / name, *arguments]))

    yield start_one
    for process in started:
        process.kill()
        process.wait()


def test_swarm_is_an_array_and_the_example_guidance_law_steers_it(start, start_example):
    start("swarm.ring={count=6, pattern='circle', altitude_m=40, colour=[1, 0, 0.2]}")
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        drones = bus.swarm("ring").drones
        north, east, down = drones["position_ned_m"].T
        assert np.allclose(np.hypot(north, east), 4, atol=0.01)
        assert np.allclose(down, -40, atol=0.01)
        assert (drones["light"] == [255, 0, 51]).all()
        assert (drones["battery"] > 0.9).all()
        with pytest.raises(ironbird.InvalidRequest, match="no swarm `rung`"):
            bus.swarm("rung")

        def angular_momenta():
            """Returns each drone's angular momentum about the vertical, for each kilogram."""
            drones = bus.swarm("ring").drones
            return np.cross(drones["position_ned_m"], drones["velocity_ned_mps"])[:, 2]

        start_example("guidance.py")
        until(lambda: (angular_momenta() > 2.5).all())


def test_packets_of_the_example_flight_computer_are_received(start, start_example, spare_address):
    start(f"hub.address='{spare_address}'", "node.fc={address='127.0.0.1', uavs=['ownship']}")
    start_example("flight_computer.py", str(spare_address.port))
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: bus.number("sim.node.fc.received") > 20)
        until(lambda: abs(bus.number("ownship.ground_speed_mps") - 2) < 0.1)
        assert bus.number("ownship.altitude_m") == pytest.approx(30, abs=0.1)
        assert bus.number("sim.node.fc.errors") == 0
