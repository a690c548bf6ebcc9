"""The engines' levers and switches, as an entity's properties give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

BOTH_MAGNETOS = 3
_KEY_AT_START = 4
#: Below this, the mixture's lever is at cut-off.
_CUT_OFF = 0.03


@dataclass(frozen=True)
class Levers:
    """How one engine is set. The defaults keep it running, and stand for what an entity lacks."""

    throttle: float
    propeller: float = 1.0
    #: This is None while the mixture is automatic.
    mixture: float | None = None
    #: A 1 for the right magneto, plus a 2 for the left.
    magnetos: int = BOTH_MAGNETOS
    is_cranking: bool = False
    has_fuel: bool = True
    has_failed: bool = False

    def is_cut_off(self) -> bool:
        """Whether no fuel reaches the engine."""
        is_lean = self.mixture is not None and self.mixture < _CUT_OFF
        return is_lean or not self.has_fuel

    def is_switched_off(self) -> bool:
        """Whether the pilot has stopped the engine."""
        return self.is_cut_off() or not self.magnetos

    def running(self) -> "Levers":
        """These levers, set so that the engine runs."""
        if self.is_switched_off():
            return Levers(self.throttle)
        return replace(self, has_failed=False)


def engine_names(values: Mapping[str, float]) -> list[str]:
    """What stands in each piston engine's paths, in their order: "" for no name, or as "left."."""
    matches = (re.fullmatch(r"engine\.([^.]+\.)?cylinders", path) for path in values)
    return [match[1] or "" for match in matches if match]


def read_levers(values: Mapping[str, float], name: str) -> Levers:
    """The levers of the engine that has this item of `engine_names`."""

    def read(group: str, control: str, default: float) -> float:
        return values.get(f"{group}.{name}{control}", default)

    key = int(read("switches", "magnetos", BOTH_MAGNETOS))
    has_right = key in (1, BOTH_MAGNETOS, _KEY_AT_START) and not read(
        "failures", "right_magneto", 0
    )
    has_left = key > 1 and not read("failures", "left_magneto", 0)
    wants_starter = key == _KEY_AT_START or read("switches", "starter", 0)
    has_failed = values["failures.engine"] or values.get(f"failures.{name[:-1]}_engine")
    return Levers(
        throttle=read("controls", "throttle", values["controls.throttle"]),
        propeller=read("controls", "propeller", 1.0),
        mixture=None if read("switches", "auto_mixture", 1) else read("controls", "mixture", 1.0),
        magnetos=has_right + 2 * has_left,
        is_cranking=bool(wants_starter and read("engine", "starter_powered", 1)),
        has_fuel=bool(read("switches", "fuel_selector", 1)),
        has_failed=bool(has_failed),
    )


def share_of_engine(engine: int, engine_count: int, set_count: int) -> int:
    """Which of the entity's sets of levers works an engine. A twin's two work four in pairs."""
    return engine * set_count // engine_count
