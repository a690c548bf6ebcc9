"""The JSBSim bridge, with the real JSBSim."""

import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, TIMEOUT_S, until, until_value

import ironbird
from ironbird._jsbsim_wind import wind_mps


def is_flown_by_the_bridge(bus):
    return bus.get("ownship.external.driven") and not bus.get("ownship.external.stale")


def test_c172x_answers_the_stick_survives_a_kill_and_is_recorded(start, tmp_path):
    keys = ["jsbsim.aircraft=c172x", f"jsbsim.python={sys.executable}", "world.geoid_height_m=48"]
    backend = start(
        *keys, arguments=["--record", tmp_path / "r.mcap", "--report", tmp_path / "r.json"]
    )
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:

        def ownship(name):
            return bus.number(f"ownship.{name}")

        until(lambda: is_flown_by_the_bridge(bus))
        altitude_m = ownship("altitude_m")
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1)
        assert ownship("altitude_m") == pytest.approx(altitude_m, abs=5)
        assert abs(ownship("roll_deg")) < 3
        bus.set("ownship.controls.roll", 0.5)
        until(lambda: ownship("roll_deg") > 20)
        assert ownship("surfaces.aileron_deg") < -3
        bus.set("ownship.controls.roll", 0)
        bus.set("ownship.controls.pitch", 0.3)
        until(lambda: ownship("pitch_deg") > 8)
        bus.set("ownship.controls.pitch", 0)

        children = Path(f"/proc/{backend.pid}/task").glob("*/children")
        (bridge,) = (int(pid) for path in children for pid in path.read_text().split())
        os.kill(bridge, signal.SIGSTOP)
        until(lambda: ownship("external.stale"))
        frame = bus.number("sim.frame")
        held_m = ownship("altitude_m")
        until(lambda: bus.number("sim.frame") > frame + 100)
        assert ownship("altitude_m") == held_m
        os.kill(bridge, signal.SIGKILL)
        until(lambda: is_flown_by_the_bridge(bus))

        bus.request("entity.set.location", entity="ownship", altitude_m=3000, heading_deg=200)
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1.5 and is_flown_by_the_bridge(bus))
        assert [ownship("altitude_m"), ownship("heading_deg")] == pytest.approx([3000, 200], abs=20)
    backend.terminate()
    backend.wait(TIMEOUT_S)
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["latency_us"]["input_to_model"]["count"] >= 3
    subprocess.run([COMMAND, "replay", tmp_path / "r.mcap", "--verify"], check=True)


def test_wind_is_read_with_its_layers_and_gusts_in_any_attitude(start):
    layers = "layers = [{ altitude_msl_m = 0, from_deg = 270, speed_mps = 12 }]"
    attitude = ["entity.ownship.trim=false", "entity.ownship.roll_deg=40"]
    start(f"wind={{ speed_mps = 5, from_deg = 0, {layers} }}", *attitude)
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:

        def wind():
            with bus.frame():
                found = bus.values("ownship.*")
            return wind_mps({path.removeprefix("ownship."): value for path, value in found.items()})

        bus.set("ownship.controls.yaw", 1)
        until(lambda: abs(bus.number("ownship.beta_deg")) > 3)
        assert wind() == pytest.approx((-5, 12), abs=1e-6)
        bus.set("sim.wind.gust_mps", 10)
        north, east = until_value(wind, lambda gust_mps: math.hypot(*gust_mps) > 14)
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
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: is_flown_by_the_bridge(bus))
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 1)
        bus.set("sim.frozen", True)
        names = ["airspeed_mps", "vertical_speed_mps", "beta_deg"]
        assert [bus.number(f"ownship.{name}") for name in names] == pytest.approx([55, 0, 0], abs=1)
        bus.set("ownship.controls.roll", 1)
        bus.set("sim.step", 1500)
        until(lambda: bus.number("ownship.roll_deg") > 10)


def test_piston_engine_is_started_on_the_runway(start):
    start("jsbsim.aircraft=c182", f"jsbsim.python={sys.executable}", arguments=["runway"])
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        bus.set("ownship.controls.parking_brake", False)
        bus.set("ownship.controls.throttle", 1)
        until(
            lambda: (
                bus.get("ownship.external.driven") and bus.number("ownship.ground_speed_mps") > 3
            )
        )


def test_failed_jet_engine_is_shown_as_stopped(start):
    start("jsbsim.aircraft=f16", f"jsbsim.python={sys.executable}", arguments=["runway"])
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: is_flown_by_the_bridge(bus))
        assert bus.get("ownship.engine.running")
        bus.set("ownship.failures.engine", True)
        until(lambda: not bus.get("ownship.engine.running"))
        bus.set("ownship.failures.engine", False)
        until(lambda: bus.get("ownship.engine.running"))


def test_aircraft_that_cannot_start_ends_the_run_with_the_cause(start, capfd):
    backend = start("jsbsim.aircraft=C130", f"jsbsim.python={sys.executable}", arguments=["runway"])
    assert backend.wait(TIMEOUT_S) == 2
    assert "C130 cannot start here: a <turbine_engine> drives" in capfd.readouterr().err


def test_position_that_is_refused_in_mid_run_waits_for_the_next(start, capfd):
    start("jsbsim.aircraft=X15", f"jsbsim.python={sys.executable}")
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: is_flown_by_the_bridge(bus))
        bus.request("entity.set.location", entity="ownship", on_ground=True)
        until(lambda: "its tanks are empty" in capfd.readouterr().err)
        until(lambda: bus.get("ownship.external.stale"))
        bus.set("sim.reset", True)
        until(lambda: not bus.get("ownship.external.stale"))


def test_wrong_aircraft_is_named_with_the_nearest():
    bridge = [sys.executable, "-m", "ironbird.jsbsim", "c172"]
    ended = subprocess.run(bridge, capture_output=True, text=True, check=False)
    assert ended.returncode == 2
    assert "c172x" in ended.stderr


def test_c182_starts_from_cold_and_obeys_the_levers_and_the_day(start):
    start("jsbsim.aircraft=c182", f"jsbsim.python={sys.executable}", arguments=["cold-and-dark"])
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:

        def engine(name):
            return bus.number(f"ownship.engine.{name}")

        def move(**positions):
            for name, position in positions.items():
                bus.set(f"ownship.{name.replace('_', '.', 1)}", position)

        until(lambda: is_flown_by_the_bridge(bus))
        assert not engine("running") and engine("rpm") == 0
        move(controls_mixture=1, controls_throttle=0.2, switches_fuel_selector=1)
        move(switches_magnetos=4)
        began_s = bus.number("sim.time_s")
        until(lambda: bus.number("sim.time_s") > began_s + 0.5)
        assert engine("rpm") == 0, "the starter turned with the master off"

        move(switches_master=True, switches_alternator=True)
        until(lambda: engine("running"))
        move(switches_magnetos=3, controls_throttle=1)
        until(lambda: engine("rpm") > 2200 and engine("manifold_pressure_pa") > 90_000)
        assert 0.008 < engine("fuel_flow_kgps") < 0.025
        until(lambda: bus.number("ownship.electrical.bus_v") == 28)

        bus.set("sim.atmosphere.pressure_pa", 88_000)
        until(lambda: engine("manifold_pressure_pa") < 88_000)
        move(controls_propeller=0)
        until(lambda: engine("rpm") < 2000)
        move(controls_mixture=0)
        until(lambda: not engine("running") and engine("fuel_flow_kgps") == 0)


def test_moving_the_mixture_ends_the_automatic_one_and_a_twins_engines_fail_apart(start):
    start("jsbsim.aircraft=c310", f"jsbsim.python={sys.executable}", "entity.ownship.type=twin")
    with ironbird.Client(timeout_s=TIMEOUT_S) as bus:
        until(lambda: is_flown_by_the_bridge(bus))
        bus.set("ownship.controls.left.mixture", 0)
        until(lambda: not bus.get("ownship.engine.left.running"))
        assert not bus.get("ownship.switches.left.auto_mixture")
        assert bus.get("ownship.engine.right.running") and bus.get("ownship.engine.running")
        assert bus.get("ownship.switches.right.auto_mixture")
