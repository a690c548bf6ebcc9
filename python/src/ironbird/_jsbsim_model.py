"""A JSBSim aircraft, in Ironbird's names, signs and units."""

import math
import re
import time
from collections.abc import Callable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import jsbsim

from ._jsbsim_engines import Engines
from ._jsbsim_files import Refusal, load_aircraft
from ._jsbsim_flightgear import FlightGearProperties
from ._jsbsim_start import held_still, stand_on_gear
from ._jsbsim_trim import trim_level
from ._jsbsim_wind import wind_mps

#: An entity's properties, and those that start with `sim.`.
Values = Mapping[str, float]

_FOOT_M = 0.3048
_POUND_KG = 0.45359237
_STANDARD_GRAVITY_MPS2 = 9.80665
#: Speeds at which a trim is tried, as shares of the entity's. An airliner cannot fly at a trainer's.
_SPEEDS = (1.0, 1.3, 0.75, 1.7, 2.2, 0.55, 2.8, 3.5, 4.5, 0.4)
#: No further speed is tried after this long.
_SEARCH_S = 3.0
_WARM_UP_S = 10.0
#: How long the engines are given to settle at each point that the trim tries.
_SPOOL_S = 4.0
#: How often the levers are moved before the start.
_LEVER_PERIOD_S = 0.04
#: Full throttle must bring a parked aircraft to this speed within this time.
_TAXI_MPS = 2.0
_TAXI_TRIAL_S = 20.0
#: Beyond these it has struck the ground.
_HARDEST_G = 12.0
_DEEPEST_FT = -3.0
#: Beyond this, from any force, it has broken up or its equations have diverged.
_BREAK_UP_G = 100.0


def _wind_fps(values: Values) -> tuple[float, float]:
    """North and east."""
    north_mps, east_mps = wind_mps(values)
    return north_mps / _FOOT_M, east_mps / _FOOT_M


class Model:
    """Starts where the entity is, with its engines running. Raises `Refusal` if it cannot."""

    def __init__(
        self, root: Path, aircraft: str, step_s: float, values: Values, say: Callable[[str], None]
    ) -> None:
        self.step_s = step_s
        self._root = root
        self._aircraft = aircraft
        self._geoid_m = values["altitude_m"] - values["altitude_msl_m"]
        self._is_wreck = False
        self._fdm: Any
        self._engines: Engines
        self._flightgear: FlightGearProperties
        self._lacking: list[str] = []
        self._state: dict[str, object] = {}
        #: Where the trim needs the throttle, if it was found in flight.
        self.throttle: float | None = None
        # A failure is applied after the start, which is the same with it as without.
        sound = {**values, "failures.engine": False}
        if values["on_ground"]:
            self._start_parked(sound)
        else:
            self._start_flying(sound, say)
        if lacking := [name for name in self._lacking if name not in self._flightgear]:
            say(f"{aircraft} reads what only FlightGear has, and gets 0: {', '.join(lacking)}")
        fdm = self._fdm
        self._centres = (
            fdm["fcs/aileron-cmd-norm"],
            fdm["fcs/rudder-cmd-norm"],
            fdm["fcs/pitch-trim-cmd-norm"] + values.get("controls.pitch_trim", 0.0),
        )
        if values["failures.engine"]:
            self._move_levers(values)

    def _start_parked(self, values: Values) -> None:
        self._park(values)
        if self._engines:
            self._require_taxi(values)
            self._park(values)

    def _park(self, values: Values) -> None:
        parked = {**values, "controls.gear_down": True, "controls.parking_brake": True}
        self._load({**parked, "controls.throttle": 0.0}, 0.0)
        stand_on_gear(self._fdm)
        self._warm_up(parked)
        if not self._engines.are_all_running():
            raise Refusal("its engines do not start")

    def _require_taxi(self, values: Values) -> None:
        """Tries whether full throttle moves it. It must be parked again afterwards."""
        fdm = self._fdm
        released = {name: 0.0 for name in values if "brake" in name}
        levers = {**values, **released, "controls.gear_down": True, "controls.throttle": 1.0}
        for _ in range(round(_TAXI_TRIAL_S / _LEVER_PERIOD_S)):
            self._run(levers, _LEVER_PERIOD_S)
            if fdm["velocities/vt-fps"] > _TAXI_MPS / _FOOT_M:
                return
        if self._engines.are_out_of_fuel():
            raise Refusal("its tanks are empty")
        thrust_n = fdm["forces/fbx-prop-lbs"] * _POUND_KG * _STANDARD_GRAVITY_MPS2
        mass_kg = fdm["inertia/weight-lbs"] * _POUND_KG
        raise Refusal(
            f"full throttle gives {thrust_n:.0f} N of forward thrust,"
            f" which does not move its {mass_kg:.0f} kg"
        )

    def _start_flying(self, values: Values, say: Callable[[str], None]) -> None:
        asked_mps = values["airspeed_mps"]
        until = time.monotonic() + _SEARCH_S
        for share in takewhile(lambda _: time.monotonic() < until, _SPEEDS):
            self._load(values, asked_mps * share)
            self.throttle = self._trim(values)
            if self.throttle is None:
                continue
            if share != 1.0:
                say(
                    f"{self._aircraft} cannot be trimmed at {asked_mps:.0f} m/s;"
                    f" it flies at {asked_mps * share:.0f}"
                )
            return
        say(f"{self._aircraft} cannot be trimmed here, and starts as it is")
        self._load(values, asked_mps)
        self._warm_up(values)

    def _trim(self, values: Values) -> float | None:
        """Starts the engines and trims for level flight. Gives the throttle, if there is a trim."""

        def spool(throttle: float) -> None:
            self._run({**values, "controls.throttle": throttle}, _SPOOL_S)

        if not self._engines:
            return None
        self._engines.start()
        if self._engines.has_governor():
            with held_still(self._fdm):
                return trim_level(self._fdm, spool)
        try:
            self._fdm.do_trim(jsbsim.TrimMode.FULL)
        except jsbsim.TrimFailureError:
            return None
        throttle: float = self._fdm["fcs/throttle-cmd-norm"]
        return min(max(throttle, 0.0), 1.0)

    def _warm_up(self, values: Values) -> None:
        self._engines.start()
        with held_still(self._fdm):
            self._run(values, _WARM_UP_S)

    def _run(self, values: Values, seconds: float) -> None:
        """Runs with the levers where `values` has them."""
        for _ in range(round(seconds / _LEVER_PERIOD_S)):
            self._move_levers(values)
            for _ in range(round(_LEVER_PERIOD_S / self.step_s)):
                self._fdm.run()

    def _load(self, values: Values, airspeed_mps: float) -> None:
        """A fresh aircraft at the entity's place, with its engines off."""
        while True:
            self._fdm = load_aircraft(self._root, self._aircraft, self.step_s)
            self._engines = Engines(self._fdm)
            if defect := self._engines.defect():
                raise Refusal(defect)
            for name in self._lacking:
                self._fdm[name] = 0.0
            self._flightgear = FlightGearProperties(self._fdm)
            try:
                return self._place(values, airspeed_mps)
            except jsbsim.BaseError as error:
                lacking = re.search(r"The property (\S+) does not exist", str(error))
                if lacking is None or lacking[1] in self._lacking:
                    raise
                self._lacking.append(lacking[1])

    def _place(self, values: Values, airspeed_mps: float) -> None:
        fdm = self._fdm
        fdm["ic/terrain-elevation-ft"] = (values["altitude_msl_m"] - values["height_m"]) / _FOOT_M
        fdm["ic/lat-geod-deg"] = values["latitude_deg"]
        fdm["ic/long-gc-deg"] = values["longitude_deg"]
        fdm["ic/h-agl-ft"] = values["height_m"] / _FOOT_M
        fdm["ic/psi-true-deg"] = values["heading_deg"]
        fdm["ic/vt-fps"] = speed_fps = airspeed_mps / _FOOT_M
        if speed_fps:
            # In flight it goes with the air. The wind's direction here is the one it blows to.
            heading, (north_fps, east_fps) = math.radians(values["heading_deg"]), _wind_fps(values)
            fdm["ic/vw-mag-fps"] = math.hypot(north_fps, east_fps)
            fdm["ic/vw-dir-deg"] = math.degrees(math.atan2(east_fps, north_fps))
            fdm["ic/vn-fps"] = speed_fps * math.cos(heading) + north_fps
            fdm["ic/ve-fps"] = speed_fps * math.sin(heading) + east_fps
        self._move_levers(values)
        fdm["gear/gear-pos-norm"] = values["controls.gear_down"]
        fdm.run_ic()

    def _move_levers(self, values: Values) -> None:
        fdm = self._fdm
        self._engines.command(values["controls.throttle"], bool(values["failures.engine"]))
        fdm["fcs/flap-cmd-norm"] = values.get("controls.flaps", 0.0)
        fdm["gear/gear-cmd-norm"] = values["controls.gear_down"]
        both = max(values.get("controls.brake", 0.0), values.get("controls.parking_brake", 0.0))
        for side in ("left", "right"):
            fdm[f"fcs/{side}-brake-cmd-norm"] = max(both, values.get(f"controls.brake_{side}", 0.0))
        self._flightgear.update(values)

    def command(self, values: Values) -> None:
        """Takes the controls, the wind and the ground."""
        fdm, (aileron, rudder, trim) = self._fdm, self._centres
        self._move_levers(values)
        fdm["fcs/aileron-cmd-norm"] = aileron + values["controls.roll"]
        fdm["fcs/elevator-cmd-norm"] = -values["controls.pitch"]
        fdm["fcs/rudder-cmd-norm"] = rudder - values["controls.yaw"]
        fdm["fcs/steer-cmd-norm"] = values["controls.yaw"]
        fdm["fcs/pitch-trim-cmd-norm"] = trim - values.get("controls.pitch_trim", 0.0)
        fdm["atmosphere/wind-north-fps"], fdm["atmosphere/wind-east-fps"] = _wind_fps(values)
        ground_m = values["altitude_msl_m"] - values["height_m"]
        fdm["position/terrain-elevation-asl-ft"] = ground_m / _FOOT_M

    def step(self) -> None:
        """One step. JSBSim would bounce off the ground without limit, so that is a crash."""
        fdm = self._fdm
        if not self._is_wreck:
            fdm.run()
            ground_lbs = math.hypot(*(fdm[f"forces/fb{axis}-gear-lbs"] for axis in "xyz"))
            total_lbs = math.hypot(*(fdm[f"forces/fb{axis}-total-lbs"] for axis in "xyz"))
            weight_lbs = fdm["inertia/weight-lbs"]
            is_whole = ground_lbs < _HARDEST_G * weight_lbs and total_lbs < _BREAK_UP_G * weight_lbs
            self._is_wreck = not (is_whole and fdm["position/h-agl-ft"] > _DEEPEST_FT)

    def state(self) -> dict[str, object]:
        """The fields of `entity.set.state`. A wreck's are its last, since it may hold NaN."""
        if not (self._is_wreck and self._state):
            self._state = self._read()
        if self._is_wreck:
            return self._state | {"crashed": True, "engine_running": False}
        return self._state | {"crashed": False}

    def _read(self) -> dict[str, object]:
        fdm = self._fdm
        weight_lbs = fdm["inertia/weight-lbs"]
        felt = [fdm[f"forces/fb{axis}-total-lbs"] / weight_lbs for axis in "xyz"]
        return {
            "latitude_deg": fdm["position/lat-geod-deg"],
            "longitude_deg": fdm["position/long-gc-deg"],
            "altitude_m": fdm["position/geod-alt-ft"] * _FOOT_M + self._geoid_m,
            "heading_deg": fdm["attitude/psi-deg"],
            "pitch_deg": fdm["attitude/theta-deg"],
            "roll_deg": fdm["attitude/phi-deg"],
            "velocity_ned_mps": [
                fdm[f"velocities/v-{way}-fps"] * _FOOT_M for way in ("north", "east", "down")
            ],
            "specific_force_mps2": [part * _STANDARD_GRAVITY_MPS2 for part in felt],
            "body_rates_dps": [math.degrees(fdm[f"velocities/{axis}-rad_sec"]) for axis in "pqr"],
            "on_ground": bool(fdm["gear/wow"]),
            "engine_running": self._engines.is_any_running(),
            "aileron_deg": -fdm["fcs/left-aileron-pos-deg"],
            "elevator_deg": fdm["fcs/elevator-pos-deg"],
            "rudder_deg": fdm["fcs/rudder-pos-deg"],
            "flaps_deg": fdm["fcs/flap-pos-deg"],
            "gear_extension": fdm["gear/gear-pos-norm"],
        }
