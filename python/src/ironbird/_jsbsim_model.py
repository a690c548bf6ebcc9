"""A JSBSim aircraft, in Ironbird's names, signs and units."""

import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jsbsim

from ._jsbsim_engines import Engines
from ._jsbsim_files import Refusal, load_aircraft
from ._jsbsim_flightgear import FlightGearProperties
from ._jsbsim_levers import Levers, engine_names, read_levers
from ._jsbsim_start import held_still, stand_on_gear
from ._jsbsim_trim import trim_level
from ._jsbsim_wind import wind_mps

#: An entity's properties, without its name, together with some that start with `sim.`.
Values = Mapping[str, float]

_FOOT_M = 0.3048
_POUND_KG = 0.45359237
_STANDARD_GRAVITY_MPS2 = 9.80665
_STANDARD_DEGC = 15.0
_STANDARD_PRESSURE_PA = 101_325.0
_PASCALS_PER_PSF = 47.880259
#: The speeds at which a trim is tried, as multiples of the entity's speed. Several are needed,
#: because an airliner cannot fly at a trainer's speed.
_TRIM_SPEED_FACTORS = (1.0, 1.3, 0.75, 1.7, 2.2, 0.55, 2.8, 3.5, 4.5, 0.4)
#: No further speed is tried after this long.
_TRIM_TIMEOUT_S = 3.0
#: Few aircraft have trims for roll and yaw, so full trim stands for this much of the control.
_TRIM_AUTHORITY = 0.25
_WARM_UP_S = 10.0
#: How long the engines are given to settle at each point that the trim tries.
_SPOOL_S = 4.0
#: How often the levers are moved before the start.
_LEVER_PERIOD_S = 0.04
#: Full throttle must bring a parked aircraft to this speed within this time.
_TAXI_MPS = 2.0
_TAXI_TRIAL_S = 20.0
#: An aircraft that exceeds either of these two limits has struck the ground.
_MAX_GROUND_LOAD_G = 12.0
_MIN_HEIGHT_FT = -3.0
#: An aircraft with more load than this, from any force, has broken up or has diverged.
_MAX_LOAD_G = 100.0


@dataclass(frozen=True)
class _Trims:
    """JSBSim's commands at the start, to which the pilot's inputs are added."""

    aileron: float
    rudder: float
    pitch_trim: float


def _trim_share(values: Values, axis: str) -> float:
    """What the trim of the ailerons or the rudder adds to its control."""
    return _TRIM_AUTHORITY * values.get(f"controls.{axis}_trim", 0.0)


class Model:
    """A JSBSim aircraft that starts where the entity is. Its engines run unless switched off.

    The constructor raises `Refusal` if the aircraft cannot start there.
    """

    def __init__(
        self, root: Path, aircraft: str, step_s: float, values: Values, warn: Callable[[str], None]
    ) -> None:
        self.step_s = step_s
        self._root = root
        self._aircraft = aircraft
        self._geoid_height_m = values["altitude_m"] - values["altitude_msl_m"]
        self._is_wreck = False
        self._fdm: Any
        self._engines: Engines
        self._flightgear: FlightGearProperties
        #: The properties that the aircraft reads and JSBSim lacks, which are created for it.
        self._missing_properties: list[str] = []
        self._last_state: dict[str, object] = {}
        #: The throttle that the trim needs, if the aircraft was trimmed in flight.
        self.throttle: float | None = None
        #: What stands in the paths of each of the entity's piston engines.
        self.engine_names = engine_names(values)
        self._day = (_STANDARD_DEGC, _STANDARD_PRESSURE_PA)
        # A failure or a switch stops an engine only after the start, so that it does not change that.
        self._is_starting = True
        if values["on_ground"]:
            self._start_parked(values)
        else:
            self._start_flying(values, warn)
        self._is_starting = False
        if values["on_ground"] and all(levers.is_switched_off() for levers in self._levers(values)):
            self._park_cold(values)
        unsupplied = [name for name in self._missing_properties if name not in self._flightgear]
        if unsupplied:
            warn(f"{aircraft} reads what only FlightGear has, and gets 0: {', '.join(unsupplied)}")
        fdm = self._fdm
        self._trims = _Trims(
            aileron=fdm["fcs/aileron-cmd-norm"] - _trim_share(values, "roll"),
            rudder=fdm["fcs/rudder-cmd-norm"] + _trim_share(values, "yaw"),
            pitch_trim=fdm["fcs/pitch-trim-cmd-norm"] + values.get("controls.pitch_trim", 0.0),
        )
        if any(levers != levers.running() for levers in self._levers(values)):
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

    def _park_cold(self, values: Values) -> None:
        self._load({**values, "controls.gear_down": True, "controls.parking_brake": True}, 0.0)
        stand_on_gear(self._fdm)

    def _require_taxi(self, values: Values) -> None:
        """Refuses an aircraft that full throttle does not move. Park it again afterwards."""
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

    def _start_flying(self, values: Values, warn: Callable[[str], None]) -> None:
        asked_mps = values["airspeed_mps"]
        deadline_s = time.monotonic() + _TRIM_TIMEOUT_S
        for factor in _TRIM_SPEED_FACTORS:
            if time.monotonic() >= deadline_s:
                break
            self._load(values, asked_mps * factor)
            self.throttle = self._trim(values)
            if self.throttle is None:
                continue
            if factor != 1.0:
                warn(
                    f"{self._aircraft} cannot be trimmed at {asked_mps:.0f} m/s;"
                    f" it flies at {asked_mps * factor:.0f}"
                )
            return
        warn(f"{self._aircraft} cannot be trimmed here, and starts as it is")
        self._load(values, asked_mps)
        self._warm_up(values)

    def _trim(self, values: Values) -> float | None:
        """Starts the engines and trims for level flight. Returns the throttle, or else None."""

        def spool_engines(throttle: float) -> None:
            self._run({**values, "controls.throttle": throttle}, _SPOOL_S)

        if not self._engines:
            return None
        self._engines.start()
        if self._engines.has_governor():
            with held_still(self._fdm):
                return trim_level(self._fdm, spool_engines)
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
        """Runs the model with the levers where `values` has them."""
        for _ in range(round(seconds / _LEVER_PERIOD_S)):
            self._move_levers(values)
            for _ in range(round(_LEVER_PERIOD_S / self.step_s)):
                self._fdm.run()

    def _load(self, values: Values, airspeed_mps: float) -> None:
        """Loads a fresh aircraft at the entity's position, with its engines off.

        JSBSim reports only one missing property at a time, so it is loaded again for each of them.
        """
        while True:
            self._fdm = load_aircraft(self._root, self._aircraft, self.step_s)
            self._day = (_STANDARD_DEGC, _STANDARD_PRESSURE_PA)
            self._set_day(values)
            self._engines = Engines(self._fdm)
            reason = self._engines.unsupported_reason()
            if reason:
                raise Refusal(reason)
            for name in self._missing_properties:
                self._fdm[name] = 0.0
            self._flightgear = FlightGearProperties(self._fdm)
            try:
                self._set_initial_conditions(values, airspeed_mps)
                return
            except jsbsim.BaseError as error:
                missing = re.search(r"The property (\S+) does not exist", str(error))
                if missing is None or missing[1] in self._missing_properties:
                    raise
                self._missing_properties.append(missing[1])

    def _set_initial_conditions(self, values: Values, airspeed_mps: float) -> None:
        fdm = self._fdm
        fdm["ic/terrain-elevation-ft"] = (values["altitude_msl_m"] - values["height_m"]) / _FOOT_M
        fdm["ic/lat-geod-deg"] = values["latitude_deg"]
        fdm["ic/long-gc-deg"] = values["longitude_deg"]
        fdm["ic/h-agl-ft"] = values["height_m"] / _FOOT_M
        fdm["ic/psi-true-deg"] = values["heading_deg"]
        speed_fps = airspeed_mps / _FOOT_M
        fdm["ic/vt-fps"] = speed_fps
        if speed_fps:
            # An aircraft in flight moves with the air. JSBSim takes the direction that the wind
            # blows to, and not the one that it comes from.
            heading_rad = math.radians(values["heading_deg"])
            wind = wind_mps(values)
            north_fps = wind.north_mps / _FOOT_M
            east_fps = wind.east_mps / _FOOT_M
            fdm["ic/vw-mag-fps"] = math.hypot(north_fps, east_fps)
            fdm["ic/vw-dir-deg"] = math.degrees(math.atan2(east_fps, north_fps))
            fdm["ic/vn-fps"] = speed_fps * math.cos(heading_rad) + north_fps
            fdm["ic/ve-fps"] = speed_fps * math.sin(heading_rad) + east_fps
        self._move_levers(values)
        fdm["gear/gear-pos-norm"] = values["controls.gear_down"]
        fdm.run_ic()

    def _set_day(self, values: Values) -> None:
        day = (
            values.get("sim.atmosphere.temperature_degc", _STANDARD_DEGC),
            values.get("sim.atmosphere.pressure_pa", _STANDARD_PRESSURE_PA),
        )
        if day != self._day:
            self._day = temperature_degc, pressure_pa = day
            self._fdm["atmosphere/delta-T"] = 1.8 * (temperature_degc - _STANDARD_DEGC)
            self._fdm["atmosphere/P-sl-psf"] = pressure_pa / _PASCALS_PER_PSF

    def _levers(self, values: Values) -> list[Levers]:
        lever_sets = [read_levers(values, name) for name in self.engine_names or [""]]
        if not self._is_starting:
            return lever_sets
        # The start and the trim work the common throttle.
        throttle = values["controls.throttle"]
        return [replace(levers.running(), throttle=throttle) for levers in lever_sets]

    def engine_readings(self) -> list[dict[str, object]]:
        """Returns the fields of an `entity.set.engine` for each of the entity's piston engines."""
        if self._is_wreck:
            stopped = {"running": False, "rpm": 0.0, "fuel_flow_kgps": 0.0}
            return [{"index": index, **stopped} for index in range(len(self.engine_names))]
        return self._engines.readings(len(self.engine_names))

    def _move_levers(self, values: Values) -> None:
        fdm = self._fdm
        self._engines.command(self._levers(values))
        fdm["fcs/flap-cmd-norm"] = values.get("controls.flaps", 0.0)
        fdm["gear/gear-cmd-norm"] = values["controls.gear_down"]
        both_brakes = max(
            values.get("controls.brake", 0.0), values.get("controls.parking_brake", 0.0)
        )
        for side in ("left", "right"):
            toe_brake = values.get(f"controls.brake_{side}", 0.0)
            fdm[f"fcs/{side}-brake-cmd-norm"] = max(both_brakes, toe_brake)
        self._flightgear.update(values)

    def command(self, values: Values) -> None:
        """Gives JSBSim the controls, the weather and the height of the ground."""
        fdm = self._fdm
        self._set_day(values)
        trims = self._trims
        self._move_levers(values)
        fdm["fcs/aileron-cmd-norm"] = (
            trims.aileron + values["controls.roll"] + _trim_share(values, "roll")
        )
        fdm["fcs/elevator-cmd-norm"] = -values["controls.pitch"]
        fdm["fcs/rudder-cmd-norm"] = (
            trims.rudder - values["controls.yaw"] - _trim_share(values, "yaw")
        )
        fdm["fcs/steer-cmd-norm"] = values["controls.yaw"]
        fdm["fcs/pitch-trim-cmd-norm"] = trims.pitch_trim - values.get("controls.pitch_trim", 0.0)
        wind = wind_mps(values)
        fdm["atmosphere/wind-north-fps"] = wind.north_mps / _FOOT_M
        fdm["atmosphere/wind-east-fps"] = wind.east_mps / _FOOT_M
        ground_m = values["altitude_msl_m"] - values["height_m"]
        fdm["position/terrain-elevation-asl-ft"] = ground_m / _FOOT_M

    def step(self) -> None:
        """Advances the model by one step, unless it has crashed."""
        if not self._is_wreck:
            self._fdm.run()
            self._is_wreck = not self._is_within_limits()

    def _is_within_limits(self) -> bool:
        """JSBSim has no crash, and would bounce off the ground. A NaN is outside the limits."""
        fdm = self._fdm
        ground_lbs = math.hypot(*(fdm[f"forces/fb{axis}-gear-lbs"] for axis in "xyz"))
        total_lbs = math.hypot(*(fdm[f"forces/fb{axis}-total-lbs"] for axis in "xyz"))
        weight_lbs = fdm["inertia/weight-lbs"]
        return bool(
            ground_lbs < _MAX_GROUND_LOAD_G * weight_lbs
            and total_lbs < _MAX_LOAD_G * weight_lbs
            and fdm["position/h-agl-ft"] > _MIN_HEIGHT_FT
        )

    def state(self) -> dict[str, object]:
        """Returns the fields of `entity.set.state`.

        A wreck keeps the last state from before its crash, since JSBSim may now hold NaN.
        """
        if not (self._is_wreck and self._last_state):
            self._last_state = self._read_state()
        if self._is_wreck:
            return self._last_state | {"crashed": True, "engine_running": False}
        return self._last_state | {"crashed": False}

    def _read_state(self) -> dict[str, object]:
        fdm = self._fdm
        weight_lbs = fdm["inertia/weight-lbs"]
        specific_force_g = [fdm[f"forces/fb{axis}-total-lbs"] / weight_lbs for axis in "xyz"]
        return {
            "latitude_deg": fdm["position/lat-geod-deg"],
            "longitude_deg": fdm["position/long-gc-deg"],
            "altitude_m": fdm["position/geod-alt-ft"] * _FOOT_M + self._geoid_height_m,
            "heading_deg": fdm["attitude/psi-deg"],
            "pitch_deg": fdm["attitude/theta-deg"],
            "roll_deg": fdm["attitude/phi-deg"],
            "velocity_ned_mps": [
                fdm[f"velocities/v-{direction}-fps"] * _FOOT_M
                for direction in ("north", "east", "down")
            ],
            "specific_force_mps2": [g * _STANDARD_GRAVITY_MPS2 for g in specific_force_g],
            "body_rates_dps": [math.degrees(fdm[f"velocities/{axis}-rad_sec"]) for axis in "pqr"],
            "on_ground": bool(fdm["gear/wow"]),
            "engine_running": self._engines.is_any_running(),
            "aileron_deg": -fdm["fcs/left-aileron-pos-deg"],
            "elevator_deg": fdm["fcs/elevator-pos-deg"],
            "rudder_deg": fdm["fcs/rudder-pos-deg"],
            "flaps_deg": fdm["fcs/flap-pos-deg"],
            "gear_extension": fdm["gear/gear-pos-norm"],
        }
