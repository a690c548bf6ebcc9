"""JSBSim's own aircraft, stepped with no backend and no clock."""

import math
import shutil
from pathlib import Path

import jsbsim
import pytest

from ironbird._jsbsim_files import Refusal
from ironbird._jsbsim_model import Model

ROOT = Path(jsbsim.get_default_root_dir())
#: The aircraft that come with JSBSim. `blank` is a template, which JSBSim does not load.
SHIPPED = sorted(
    path.stem for path in ROOT.glob("aircraft/*/*.xml") if path.stem == path.parent.name != "blank"
)
#: The aircraft that cannot start on a runway, each with words of its refusal.
REFUSED_ON_THE_RUNWAY = {
    "C130": "<turbine_engine> drives its propeller",
    "J246": "no wheels",
    "L410": "vrtule2.xml has no unit",
    "SGS": "does not come to rest",
    "Short_S23": "no wheels",
    "Submarine_Scout": "does not move",
    "X15": "tanks are empty",
    "ZLT-NT": "does not move",
    "ah1s": "no collective",
    "ball": "does not come to rest",
    "ballx": "does not come to rest",
    "minisgs": "does not come to rest",
    "mk82": "no wheels",
    "paraglider": "does not come to rest",
    "pogo-jsbsim": "does not stand upright",
    "sgs126": "does not come to rest",
    "weather-balloon": "no wheels",
}
UNPOWERED = ["Shuttle", "sgs233"]
POWERED = [name for name in SHIPPED if name not in [*REFUSED_ON_THE_RUNWAY, *UNPOWERED]]

#: The properties of an entity that stands on a runway, as the bridge would read them from the bus.
RUNWAY = {
    "latitude_deg": 47.26,
    "longitude_deg": 11.34,
    "altitude_m": 1.4,
    "altitude_msl_m": 1.4,
    "height_m": 1.4,
    "heading_deg": 80.0,
    "airspeed_mps": 0.0,
    "on_ground": True,
    "sim.wind.from_deg": 0.0,
    "sim.wind.speed_mps": 0.0,
    "controls.roll": 0.0,
    "controls.pitch": 0.0,
    "controls.yaw": 0.0,
    "controls.throttle": 0.0,
    "controls.gear_down": True,
    "controls.parking_brake": True,
    "failures.engine": False,
}
CRUISE = RUNWAY | {
    "altitude_m": 1500.0,
    "altitude_msl_m": 1500.0,
    "height_m": 1500.0,
    "airspeed_mps": 55.0,
    "on_ground": False,
    "controls.parking_brake": False,
}
TAKE_OFF = {"controls.throttle": 1.0, "controls.parking_brake": False}

jsbsim.FGJSBBase().debug_lvl = 0


class Flight:
    """One aircraft, with a pilot who holds the heading with the pedals while on the ground."""

    #: The pilot looks and acts this often.
    PERIOD_S = 0.02

    def __init__(self, aircraft, values, root=ROOT, rate_hz=250):
        self.values = dict(values)
        self.warnings = []
        self.model = Model(root, aircraft, 1 / rate_hz, self.values, self.warnings.append)
        if self.model.throttle is not None:
            self.values["controls.throttle"] = self.model.throttle
        self.state = self.model.state()
        self.distance_m = 0.0
        self.time_s = 0.0

    @property
    def speed_mps(self):
        return math.hypot(*self.state["velocity_ned_mps"])

    @property
    def thrust_lbs(self):
        return self.model._fdm["forces/fbx-prop-lbs"]

    @property
    def running_in_jsbsim(self):
        fdm = self.model._fdm
        engines = range(fdm.get_propulsion().get_num_engines())
        return any(fdm[f"propulsion/engine[{engine}]/set-running"] for engine in engines)

    def advance(self):
        """Flies for one of the pilot's periods, in which the aircraft must not crash."""
        if self.state["on_ground"]:
            error_deg = self.values["heading_deg"] - self.state["heading_deg"]
            pedals = 0.15 * error_deg - 0.08 * self.state["body_rates_dps"][2]
            self.values["controls.yaw"] = min(max(pedals, -1.0), 1.0)
        self.model.command(self.values)
        for _ in range(round(self.PERIOD_S / self.model.step_s)):
            self.model.step()
        self.state = self.model.state()
        self.distance_m += self.speed_mps * self.PERIOD_S
        self.time_s += self.PERIOD_S
        assert not self.state["crashed"]

    def fly(self, seconds):
        for _ in range(round(seconds / self.PERIOD_S)):
            self.advance()

    def fly_until(self, check):
        while not check():
            assert self.time_s < 120, "it never happened"
            self.advance()


@pytest.mark.parametrize("aircraft", POWERED)
def test_aircraft_stands_on_the_runway_taxis_and_obeys_an_engine_failure(aircraft):
    flight = Flight(aircraft, RUNWAY)
    assert flight.state["engine_running"]
    flight.fly(1)
    # The Camel has no brakes, and creeps at idle.
    assert flight.state["on_ground"]
    assert flight.speed_mps < (3 if aircraft == "Camel" else 0.5)
    assert abs(flight.state["roll_deg"]) < 3
    flight.values |= TAKE_OFF
    flight.fly_until(lambda: flight.speed_mps > 4)
    flight.values["failures.engine"] = True
    flight.fly(0.1)
    assert not flight.state["engine_running"]
    assert not flight.running_in_jsbsim
    flight.values["failures.engine"] = False
    flight.fly(0.5)
    assert flight.state["engine_running"]


@pytest.mark.parametrize("aircraft", UNPOWERED)
def test_glider_stands_on_the_runway_with_no_engine_running(aircraft):
    flight = Flight(aircraft, RUNWAY)
    flight.fly(5)
    assert flight.state["on_ground"]
    assert flight.speed_mps < 0.1
    assert not flight.state["engine_running"]


@pytest.mark.parametrize(("aircraft", "cause"), REFUSED_ON_THE_RUNWAY.items())
def test_aircraft_that_cannot_use_the_runway_is_refused_with_the_cause(aircraft, cause):
    with pytest.raises(Refusal, match=cause):
        Flight(aircraft, RUNWAY)


def test_l410_takes_off_once_its_propeller_has_the_unit_that_the_refusal_asks_for(tmp_path):
    shutil.copytree(ROOT / "aircraft/L410", tmp_path / "aircraft/L410")
    shutil.copytree(ROOT / "engine", tmp_path / "engine")
    propeller = tmp_path / "engine/vrtule2.xml"
    propeller.write_text(propeller.read_text().replace("<diameter>", '<diameter unit="IN">'))
    flight = Flight("L410", RUNWAY, root=tmp_path)
    flight.values |= TAKE_OFF
    flight.fly_until(lambda: flight.speed_mps > 40)
    assert flight.distance_m < 600


def test_constant_speed_propeller_gives_the_c182_its_take_off_run():
    flight = Flight("c182", RUNWAY)
    flight.values |= TAKE_OFF
    flight.fly_until(lambda: flight.speed_mps > 30)
    assert flight.distance_m == pytest.approx(175, abs=8)


def test_each_propeller_of_a_twin_is_governed_to_its_highest_speed():
    flight = Flight("c310", RUNWAY)
    flight.values |= TAKE_OFF
    flight.fly_until(lambda: flight.speed_mps > 35)
    for engine in (0, 1):
        rpm = flight.model._fdm[f"propulsion/engine[{engine}]/propeller-rpm"]
        assert rpm == pytest.approx(2700, rel=0.03)


@pytest.mark.parametrize("aircraft", ["c172x", "c182", "c310", "pa28", "p51d", "DHC6", "pc7"])
def test_propeller_aircraft_starts_trimmed_at_the_speed_of_its_entity(aircraft):
    flight = Flight(aircraft, CRUISE)
    flight.fly(5)
    assert flight.warnings == []
    assert flight.speed_mps == pytest.approx(55, abs=1.5)
    assert abs(flight.state["velocity_ned_mps"][2]) < 1.5
    assert abs(flight.state["roll_deg"]) < 5


@pytest.mark.parametrize("aircraft", ["c172x", "c310", "DHC6", "pc7", "f16", "737"])
def test_failed_engine_gives_no_thrust_until_it_is_repaired(aircraft):
    flight = Flight(aircraft, CRUISE)
    cruise_lbs = flight.thrust_lbs
    flight.values["failures.engine"] = True
    flight.fly(8)
    assert flight.thrust_lbs <= 0
    assert not flight.state["engine_running"]
    assert not flight.running_in_jsbsim
    flight.values["failures.engine"] = False
    flight.fly(6)
    assert flight.thrust_lbs > cruise_lbs / 3
    assert flight.state["engine_running"]


@pytest.mark.parametrize("aircraft", ["c182", "DHC6", "f16"])
@pytest.mark.parametrize("start_values", [RUNWAY, CRUISE], ids=["runway", "cruise"])
def test_engine_that_has_failed_before_the_start_does_not_run(aircraft, start_values):
    flight = Flight(aircraft, start_values | {"failures.engine": True})
    assert not flight.state["engine_running"]
    flight.fly(1)
    assert not flight.running_in_jsbsim


@pytest.mark.parametrize("rate_hz", [100, 250, 1000])
def test_gear_takes_the_time_that_its_file_gives_at_any_rate(rate_hz):
    flight = Flight("737", CRUISE, rate_hz=rate_hz)
    flight.values["controls.gear_down"] = False
    flight.fly_until(lambda: flight.state["gear_extension"] == 0)
    assert flight.time_s == pytest.approx(5, abs=0.1)
