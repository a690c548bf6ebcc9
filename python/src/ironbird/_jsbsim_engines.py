"""The engines of a JSBSim aircraft, behind Ironbird's levers, switches and gauges."""

import enum
import math
from collections.abc import Sequence
from typing import Any

from ._jsbsim_levers import Levers, share_of_engine

_POUND_KG = 0.45359237
#: On an aircraft with several engines, a propeller feathers while its lever is below this.
_FEATHER_TRAVEL = 0.05
#: For each field of `entity.set.engine`, JSBSim's property, and the factor and offset from it.
_GAUGES = {
    "rpm": ("engine-rpm", 1.0, 0.0),
    "manifold_pressure_pa": ("map-inhg", 3386.389, 0.0),
    "fuel_flow_kgps": ("fuel-flow-rate-pps", _POUND_KG, 0.0),
    "exhaust_degc": ("egt-degF", 1 / 1.8, -32 / 1.8),
    "cylinder_degc": ("cht-degF", 1 / 1.8, -32 / 1.8),
    "oil_degc": ("oil-temperature-degF", 1 / 1.8, -32 / 1.8),
    "oil_pressure_pa": ("oil-pressure-psi", 6894.757, 0.0),
    "power_w": ("power-hp", 745.7, 0.0),
}
#: JSBSim has 1 for the left magneto and 2 for the right, which a key has the other way round.
_JSBSIM_MAGNETOS = (0, 2, 1, 3)
#: The tanks count as empty if they hold less than this share of the aircraft's weight.
_EMPTY_SHARE = 0.001


class _Kind(enum.Enum):
    """An engine is of the first kind whose value names one of its properties."""

    PISTON = "map-inhg"
    TURBINE = "n2"
    TURBOPROP = "n1"
    ROCKET = "total-impulse"
    ELECTRIC = "set-running"


_GAS_TURBINES = (_Kind.TURBINE, _Kind.TURBOPROP)
#: JSBSim has no running state for the other kinds, which give power whenever the throttle is open.
_NEED_STARTING = (_Kind.PISTON, *_GAS_TURBINES)


class Engines:
    """All the engines of one aircraft, which may have none."""

    def __init__(self, fdm: Any) -> None:
        self._fdm = fdm
        count = fdm.get_propulsion().get_num_engines()
        self._kinds = [self._kind_of(engine) for engine in range(count)]
        #: For each engine, whether it is failed or, if it is no piston engine, cut off.
        self._is_stopped = [False] * count

    def __len__(self) -> int:
        return len(self._kinds)

    def _has_property(self, engine: int, name: str) -> bool:
        path = f"propulsion/engine[{engine}]/{name}"
        return bool(self._fdm.get_property_manager().hasNode(path))

    def _kind_of(self, engine: int) -> _Kind:
        return next(kind for kind in _Kind if self._has_property(engine, kind.value))

    def _engines_of_kind(self, *kinds: _Kind) -> list[int]:
        return [engine for engine, kind in enumerate(self._kinds) if kind in kinds]

    def _stopped_engines(self, *kinds: _Kind) -> list[int]:
        running = "propulsion/engine[{}]/set-running"
        return [
            engine
            for engine in self._engines_of_kind(*kinds)
            if not self._fdm[running.format(engine)]
        ]

    def unsupported_reason(self) -> str | None:
        """Says why the bridge cannot fly with these engines, if their files show a reason."""
        if any(self._has_property(engine, "rotor-rpm") for engine in range(len(self))):
            return "it has a rotor, and the bridge has no collective to give it"
        turbines = self._engines_of_kind(_Kind.TURBINE)
        if any(self._has_property(engine, "propeller-rpm") for engine in turbines):
            return (
                "a <turbine_engine> drives its propeller, so JSBSim takes the engine's thrust for"
                " its power and almost none is left; it needs a <turboprop_engine>, or a <direct>"
                " thruster"
            )
        return None

    def start(self) -> None:
        """Sets the engines running. They need some steps with `command` before they are steady.

        JSBSim's `propulsion/set-running` would also run them in steps of 0.5 s, which leave a
        propeller stopped or racing.
        """
        for engine in range(len(self)):
            self._fdm.get_propulsion().get_engine(engine).init_running()

    def has_governor(self) -> bool:
        """Whether any engine drives a constant-speed propeller."""
        mode = "constant-speed-mode"
        propellers = (engine for engine in range(len(self)) if self._has_property(engine, mode))
        return any(self._fdm[f"propulsion/engine[{engine}]/{mode}"] for engine in propellers)

    def command(self, lever_sets: Sequence[Levers]) -> None:
        """Moves the levers of every engine."""
        for engine in range(len(self)):
            levers = lever_sets[share_of_engine(engine, len(self), len(lever_sets))]
            self._fdm["propulsion/active_engine"] = engine
            self._command_one(engine, levers)
        self._fdm["propulsion/active_engine"] = -1

    def _command_one(self, engine: int, levers: Levers) -> None:
        """While its mixture is automatic, a piston engine that has stalled is cranked."""
        fdm = self._fdm
        kind = self._kinds[engine]
        is_stopped = levers.has_failed or (kind is not _Kind.PISTON and levers.is_cut_off())
        mixture = levers.mixture
        if is_stopped or levers.is_cut_off():
            mixture = 0.0
        elif mixture is None:
            # The mixture is leaned with height, as a pilot would lean it.
            mixture = min(fdm["atmosphere/delta"] or 1.0, 1.0)
        fdm[f"fcs/throttle-cmd-norm[{engine}]"] = 0.0 if is_stopped else levers.throttle
        fdm[f"fcs/mixture-cmd-norm[{engine}]"] = mixture
        fdm[f"fcs/advance-cmd-norm[{engine}]"] = levers.propeller
        fdm[f"fcs/feather-cmd-norm[{engine}]"] = (
            len(self) > 1 and levers.propeller < _FEATHER_TRAVEL
        )
        if kind is _Kind.PISTON:
            # Some aircraft set their own mixture, so only the ignition stops them all.
            can_fire = not is_stopped and not levers.is_switched_off()
            fdm["propulsion/magneto_cmd"] = _JSBSIM_MAGNETOS[levers.magnetos] if can_fire else 0
            has_stalled = can_fire and not fdm[f"propulsion/engine[{engine}]/set-running"]
            is_automatic = levers.mixture is None
            fdm["propulsion/starter_cmd"] = levers.is_cranking or (has_stalled and is_automatic)
        elif kind in _GAS_TURBINES:
            fdm["propulsion/cutoff_cmd"] = is_stopped
        if self._is_stopped[engine] and not is_stopped and not levers.is_switched_off():
            fdm.get_propulsion().get_engine(engine).init_running()
        self._is_stopped[engine] = is_stopped

    def readings(self, set_count: int) -> list[dict[str, object]]:
        """The fields of `entity.set.engine`, for each of the entity's engines."""
        if not self._kinds:
            return []
        return [
            {"index": index, **self._readings_of(share_of_engine(index, set_count, len(self)))}
            for index in range(set_count)
        ]

    def _readings_of(self, engine: int) -> dict[str, object]:
        fields: dict[str, object] = {"running": self._is_running(engine)}
        for field, (name, factor, offset) in _GAUGES.items():
            if self._has_property(engine, name):
                value = self._fdm[f"propulsion/engine[{engine}]/{name}"] * factor + offset
                can_be_negative = field == "power_w" or field.endswith("_degc")
                if math.isfinite(value):
                    fields[field] = value if can_be_negative else max(value, 0.0)
        return fields

    def _is_running(self, engine: int) -> bool:
        if self._is_stopped[engine]:
            return False
        if self._kinds[engine] in _NEED_STARTING:
            return bool(self._fdm[f"propulsion/engine[{engine}]/set-running"])
        return not self.are_out_of_fuel()

    def are_out_of_fuel(self) -> bool:
        """Whether the engines burn fuel, and there is next to none left."""
        fdm = self._fdm
        burn_fuel = any(kind is not _Kind.ELECTRIC for kind in self._kinds)
        is_empty = fdm["propulsion/total-fuel-lbs"] < _EMPTY_SHARE * fdm["inertia/weight-lbs"]
        return burn_fuel and bool(is_empty)

    def are_all_running(self) -> bool:
        """Whether every engine that has to be started has started."""
        return not self._stopped_engines(*_NEED_STARTING)

    def is_any_running(self) -> bool:
        """Whether the throttle can give any power."""
        startable = self._engines_of_kind(*_NEED_STARTING)
        return any(self._is_running(engine) for engine in startable or range(len(self)))
