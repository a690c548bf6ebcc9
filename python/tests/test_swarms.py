import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, text, until

import ironbird


@pytest.fixture
def example():
    started = []
    yield lambda name, *more: started.append(
        subprocess.Popen([sys.executable, ROOT / "examples" / name, *more])
    )
    for process in started:
        process.kill()
        process.wait()


def test_a_swarm_is_an_array_and_the_example_s_law_steers_it(start, example):
    start("swarm.ring={count=6, pattern='circle', altitude_m=40, colour=[1, 0, 0.2]}")
    with ironbird.Client(timeout_s=60) as bus:
        drones = bus.swarm("ring").drones
        north, east, down = drones["position_ned_m"].T
        assert np.allclose(np.hypot(north, east), 4, atol=0.01)
        assert np.allclose(down, -40, atol=0.01)
        assert (drones["light"] == [255, 0, 51]).all() and (drones["battery"] > 0.9).all()
        with pytest.raises(ironbird.InvalidRequest, match="no swarm `rung`"):
            bus.swarm("rung")

        def whirl():
            drones = bus.swarm("ring").drones
            return np.cross(drones["position_ned_m"], drones["velocity_ned_mps"])[:, 2]

        example("guidance.py")
        until(lambda: (whirl() > 2.5).all())


def test_the_flight_computer_example_is_heard(start, example, spare):
    start(f"hub.address='{text(spare)}'", "node.fc={address='127.0.0.1', uavs=['ownship']}")
    example("flight_computer.py", str(spare[1]))
    with ironbird.Client(timeout_s=60) as bus:
        until(lambda: bus.number("sim.node.fc.received") > 20)
        until(lambda: abs(bus.number("ownship.ground_speed_mps") - 2) < 0.1)
        assert bus.number("ownship.altitude_m") == pytest.approx(30, abs=0.1)
        assert bus.number("sim.node.fc.errors") == 0
