"""The bridge, with the real JSBSim."""

import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, until

import ironbird
from ironbird._jsbsim_wind import wind_mps


def test_c172x_answers_the_stick_survives_a_kill_and_is_recorded(start, tmp_path):
    keys = ["jsbsim.aircraft=c172x", f"jsbsim.python={sys.executable}", "world.geoid_height_m=48"]
    backend = start(*keys, more=["--record", tmp_path / "r.mcap", "--report", tmp_path / "r.json"])
    with ironbird.Client(timeout_s=60) as bus:

        def own(name):
            return bus.number(f"ownship.{name}")

        def flies():
            return own("external.driven") and not own("external.stale")

        altitude_m, began_s = until(flies) and own("altitude_m"), bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1)
        assert own("altitude_m") == pytest.approx(altitude_m, abs=5) and abs(own("roll_deg")) < 3
        bus.set("ownship.controls.roll", 0.5)
        until(lambda: own("roll_deg") > 20)
        assert own("surfaces.aileron_deg") < -3
        bus.set("ownship.controls.roll", 0)
        bus.set("ownship.controls.pitch", 0.3)
        until(lambda: own("pitch_deg") > 8)
        bus.set("ownship.controls.pitch", 0)

        children = Path(f"/proc/{backend.pid}/task").glob("*/children")
        (bridge,) = (int(pid) for path in children for pid in path.read_text().split())
        os.kill(bridge, signal.SIGSTOP)
        until(lambda: own("external.stale"))
        frame, held_m = bus.number("sim.frame"), own("altitude_m")
        until(lambda: bus.number("sim.frame") > frame + 100)
        assert own("altitude_m") == held_m
        os.kill(bridge, signal.SIGKILL)
        until(flies)

        bus.request("entity.set.location", entity="ownship", altitude_m=3000, heading_deg=200)
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1.5 and flies())
        assert [own("altitude_m"), own("heading_deg")] == pytest.approx([3000, 200], abs=20)
    backend.terminate()
    backend.wait(60)
    assert (
        json.loads((tmp_path / "r.json").read_text())["latency_us"]["input_to_model"]["count"] >= 3
    )
    subprocess.run([COMMAND, "replay", tmp_path / "r.mcap", "--verify"], check=True)


def test_wind_is_read_with_its_layers_and_gusts_in_any_attitude(start):
    layers = "layers = [{ altitude_msl_m = 0, from_deg = 270, speed_mps = 12 }]"
    attitude = ["entity.ownship.trim=false", "entity.ownship.roll_deg=40"]
    start(f"wind={{ speed_mps = 5, from_deg = 0, {layers} }}", *attitude)
    with ironbird.Client(timeout_s=60) as bus:

        def wind():
            with bus.frame():
                found = bus.values("ownship.*")
            return wind_mps({path.removeprefix("ownship."): own for path, own in found.items()})

        bus.set("ownship.controls.yaw", 1)
        until(lambda: abs(bus.number("ownship.beta_deg")) > 3)
        assert wind() == pytest.approx((-5, 12), abs=1e-6)
        bus.set("sim.wind.gust_mps", 10)
        north, east = until(lambda: math.hypot(*(own := wind())) > 14 and own)
        assert north / east == pytest.approx(-5 / 12)


@pytest.mark.parametrize(
    "wind",
    [
        "speed_mps = 15, from_deg = 30",
        "layers = [{ altitude_msl_m = 0, speed_mps = 15, from_deg = 30 }]",
    ],
)
def test_starts_trimmed_in_wind_and_steps_while_frozen(start, wind):
    start("jsbsim.aircraft=c172x", f"jsbsim.python={sys.executable}", f"wind={{ {wind} }}")
    with ironbird.Client(timeout_s=60) as bus:
        until(lambda: bus.get("ownship.external.driven") and not bus.get("ownship.external.stale"))
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1)
        bus.set("sim.frozen", True)
        names = ["airspeed_mps", "vertical_speed_mps", "beta_deg"]
        assert [bus.number(f"ownship.{name}") for name in names] == pytest.approx([55, 0, 0], abs=1)
        bus.set("ownship.controls.roll", 1)
        bus.set("sim.step", 1500)
        until(lambda: bus.number("ownship.roll_deg") > 10)


def test_piston_engine_is_started_on_the_runway(start):
    start("jsbsim.aircraft=c182", f"jsbsim.python={sys.executable}", more=["runway"])
    with ironbird.Client(timeout_s=60) as bus:
        bus.set("ownship.controls.parking_brake", False)
        bus.set("ownship.controls.throttle", 1)
        until(
            lambda: (
                bus.get("ownship.external.driven") and bus.number("ownship.ground_speed_mps") > 3
            )
        )


def test_failed_jet_engine_is_shown_as_stopped(start):
    start("jsbsim.aircraft=f16", f"jsbsim.python={sys.executable}", more=["runway"])
    with ironbird.Client(timeout_s=60) as bus:
        until(lambda: bus.get("ownship.external.driven") and not bus.get("ownship.external.stale"))
        assert bus.get("ownship.engine.running")
        bus.set("ownship.failures.engine", True)
        until(lambda: not bus.get("ownship.engine.running"))
        bus.set("ownship.failures.engine", False)
        until(lambda: bus.get("ownship.engine.running"))


def test_aircraft_that_cannot_start_ends_the_run_with_the_cause(start, capfd):
    backend = start("jsbsim.aircraft=C130", f"jsbsim.python={sys.executable}", more=["runway"])
    assert backend.wait(60) == 2
    assert "C130 cannot start here: a <turbine_engine> drives" in capfd.readouterr().err


def test_place_that_is_refused_in_mid_run_waits_for_the_next(start, capfd):
    start("jsbsim.aircraft=X15", f"jsbsim.python={sys.executable}")
    with ironbird.Client(timeout_s=60) as bus:
        until(lambda: bus.get("ownship.external.driven") and not bus.get("ownship.external.stale"))
        bus.request("entity.set.location", entity="ownship", on_ground=True)
        until(lambda: "its tanks are empty" in capfd.readouterr().err)
        until(lambda: bus.get("ownship.external.stale"))
        bus.set("sim.reset", True)
        until(lambda: not bus.get("ownship.external.stale"))


def test_wrong_aircraft_is_named_with_the_nearest():
    bridge = [sys.executable, "-m", "ironbird.jsbsim", "c172"]
    ended = subprocess.run(bridge, capture_output=True, text=True, check=False)
    assert ended.returncode == 2 and "c172x" in ended.stderr
