"""The engines of a JSBSim aircraft, behind Ironbird's one throttle and one failure switch."""

import enum
from typing import Any

_BOTH_MAGNETOS = 3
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
        self._has_failed = False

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

    def command(self, throttle: float, has_failed: bool) -> None:
        """Moves the levers of every engine. A piston engine that has stalled is cranked."""
        fdm = self._fdm
        was_repaired = self._has_failed and not has_failed
        self._has_failed = has_failed
        # The mixture is leaned with height, as a pilot would lean it.
        mixture = min(fdm["atmosphere/delta"] or 1.0, 1.0)
        if has_failed:
            throttle = 0.0
            mixture = 0.0
        for engine in range(len(self)):
            fdm[f"fcs/throttle-cmd-norm[{engine}]"] = throttle
            fdm[f"fcs/mixture-cmd-norm[{engine}]"] = mixture
            # At 0 the governor of a constant-speed propeller holds its lowest speed.
            fdm[f"fcs/advance-cmd-norm[{engine}]"] = 1.0
        if _Kind.PISTON in self._kinds:
            # Some aircraft set their own mixture, so only the ignition stops them all.
            fdm["propulsion/magneto_cmd"] = 0 if has_failed else _BOTH_MAGNETOS
            has_stalled = bool(self._stopped_engines(_Kind.PISTON))
            fdm["propulsion/starter_cmd"] = has_stalled and not has_failed
        if self._engines_of_kind(*_GAS_TURBINES):
            fdm["propulsion/cutoff_cmd"] = has_failed
        if was_repaired:
            self.start()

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
        if self._has_failed:
            return False
        startable = self._engines_of_kind(*_NEED_STARTING)
        if startable:
            return len(self._stopped_engines(*_NEED_STARTING)) < len(startable)
        return bool(self._kinds) and not self.are_out_of_fuel()
