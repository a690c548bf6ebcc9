"""Flies an entity with a JSBSim aircraft: `python -m ironbird.jsbsim c172x`.

It reads the entity's controls and writes its state, as any outside model may.
"""

import argparse
import difflib
import functools
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from xml.etree.ElementTree import ParseError

from ._errors import BusFull, IronbirdError, NoAnswer, NoBackend
from .client import Client, Health

try:
    import jsbsim

    from ._jsbsim_files import Refusal
    from ._jsbsim_model import Model, Values
except ModuleNotFoundError as missing:
    missing.msg += f"; run `{sys.executable} -m pip install jsbsim`"
    raise

#: A model that is further behind the loop than this skips ahead, and does not try to catch up.
_MAX_LAG_S = 0.25
#: The properties under `sim.` that the model reads, besides those of its entity.
_SIM_PROPERTIES = (
    "time_s",
    "wind.from_deg",
    "wind.speed_mps",
    "atmosphere.temperature_degc",
    "atmosphere.pressure_pa",
)
#: How often the engines' gauges are sent.
_GAUGE_PERIOD_S = 0.02
_MIN_RATE_HZ = 60
_MAX_RATE_HZ = 2000
_ATTACH_TIMEOUT_S = 10.0
#: With `--once`, this is how soon the end of the run is noticed.
_FRAME_TIMEOUT_S = 0.1
_MAX_SUGGESTIONS = 5


def _warn(text: str) -> None:
    print(f"jsbsim: {text}", file=sys.stderr, flush=True)


def _fail(text: str) -> NoReturn:
    """Ends the program with status 2, which says that a second try would fail too."""
    _warn(text)
    sys.exit(2)


@dataclass(frozen=True)
class _Placement:
    """Identifies one time that the loop has placed the entity, for the model to start from."""

    #: The run of the backend.
    instance: int
    #: The entity's `external.placement` in that run.
    number: float


@dataclass(frozen=True)
class _Inputs:
    """What the bridge has read from one frame."""

    values: Values
    instance: int
    sequence: int


class Bridge:
    """Connects one JSBSim aircraft to one entity."""

    def __init__(self, client: Client, entity: str, aircraft: str, root: Path, rate_hz: float):
        self._client = client
        self._entity = entity
        self._aircraft = aircraft
        self._make_model = functools.partial(Model, root, aircraft, 1 / rate_hz, warn=_warn)
        self._model: Model | None = None
        #: The placement that the model started from.
        self._placement: _Placement | None = None
        #: A placement that the aircraft cannot start from. The bridge waits for another.
        self._refused_placement: _Placement | None = None
        #: The `sim.time_s` that the model has reached.
        self._time_s = 0.0
        #: The time from which the engines' gauges are to be sent again.
        self._gauges_due_s = 0.0
        #: For each engine whose mixture is automatic, where its lever stands.
        self._automatic_levers: dict[str, float] = {}

    def turn(self) -> None:
        """Brings the model to the newest frame's time, and sends the loop its state."""
        inputs = self._read_inputs()
        values = inputs.values
        if "external.placement" not in values:
            self._model = None
            return
        if not values["external.driven"]:
            self._client.request("entity.set.external", entity=self._entity, external=True)
            self._model = None
            return
        placement = _Placement(inputs.instance, values["external.placement"])
        if placement == self._refused_placement:
            return

        if self._model is None or placement != self._placement:
            try:
                self._model = self._make_model(values)
            except Refusal as refusal:
                self._refuse_placement(placement, refusal)
                return
            self._start(self._model, placement)
        else:
            self._advance(self._model, values)
        self._client.send(
            "entity.set.state",
            entity=self._entity,
            time_s=self._time_s,
            sequence=inputs.sequence,
            placement=int(placement.number),
            **self._model.state(),
        )
        self._notice_mixtures(self._model, values)
        if self._time_s >= self._gauges_due_s:
            self._gauges_due_s = self._time_s + _GAUGE_PERIOD_S
            for readings in self._model.engine_readings():
                self._client.send("entity.set.engine", entity=self._entity, **readings)

    def _notice_mixtures(self, model: Model, values: Values) -> None:
        """Ends the automatic mixture of an engine whose lever someone has moved."""
        for name in model.engine_names:
            switch = f"switches.{name}auto_mixture"
            lever = values[f"controls.{name}mixture"]
            if not values[switch]:
                self._automatic_levers.pop(name, None)
            elif self._automatic_levers.setdefault(name, lever) != lever:
                self._client.set(f"{self._entity}.{switch}", False)

    def _read_inputs(self) -> _Inputs:
        prefix = f"{self._entity}."
        with self._client.frame() as frame:
            by_path: dict[str, Any] = self._client.values(f"{prefix}*")
            values = {path[len(prefix) :]: value for path, value in by_path.items()}
            for name in _SIM_PROPERTIES:
                values[f"sim.{name}"] = self._client.get(f"sim.{name}")
            return _Inputs(values, frame.instance, frame.sequence)

    def _refuse_placement(self, placement: _Placement, refusal: Refusal) -> None:
        """Ends the program, unless the aircraft has flown before and so may fly from elsewhere."""
        cause = f"{self._aircraft} cannot start here: {refusal}"
        if self._placement is None:
            _fail(cause)
        _warn(f"{cause}. `{self._entity}` is stale until it is moved")
        self._refused_placement = placement

    def _start(self, model: Model, placement: _Placement) -> None:
        self._placement = placement
        self._gauges_due_s = 0.0
        self._automatic_levers.clear()
        if model.throttle is not None:
            self._client.set(f"{self._entity}.controls.throttle", model.throttle)
        # Loading and trimming take a while, so the time is read anew.
        self._time_s = self._client.number("sim.time_s")

    def _advance(self, model: Model, values: Values) -> None:
        now_s = values["sim.time_s"]
        lag_s = now_s - self._time_s
        if values["external.stale"] or lag_s > _MAX_LAG_S:
            self._time_s = now_s
        elif not values["crashed"]:
            model.command(values)
            for _ in range(math.ceil(lag_s / model.step_s)):
                model.step()
                self._time_s += model.step_s


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m ironbird.jsbsim", description=__doc__)
    parser.add_argument("aircraft", help="as JSBSim names it, such as c172x, f16 or 737")
    parser.add_argument("--entity", default="ownship", help="which one it flies")
    parser.add_argument("--root", type=Path, help="a folder with aircraft/, engine/ and systems/")
    parser.add_argument("--rate-hz", type=float, default=250.0, help="steps a second")
    parser.add_argument("--bus", help="by default $IRONBIRD_BUS, or `default`")
    parser.add_argument("--once", action="store_true", help="end when the run does")
    return parser.parse_args()


def _require_aircraft(root: Path, aircraft: str) -> None:
    known = [path.stem for path in root.glob("aircraft/*/*.xml") if path.stem == path.parent.name]
    if aircraft not in known:
        suggestions = difflib.get_close_matches(aircraft, known, _MAX_SUGGESTIONS) or sorted(known)
        _fail(f"{root / 'aircraft'} has no {aircraft!r}; it has {', '.join(suggestions) or 'none'}")


def _fly(arguments: argparse.Namespace, root: Path) -> None:
    with Client(arguments.bus, rate_hz=arguments.rate_hz, timeout_s=_ATTACH_TIMEOUT_S) as client:
        entity = arguments.entity
        # This raises an error that names the nearest path, if the entity is not an aircraft.
        client.get(f"{entity}.controls.pitch")
        if client.get(f"{entity}.external.driven") and not client.get(f"{entity}.external.stale"):
            _fail(f"another model is flying `{entity}`")
        bridge = Bridge(client, entity, arguments.aircraft, root, arguments.rate_hz)
        while not (arguments.once and client.health is Health.GONE):
            if not client.wait(_FRAME_TIMEOUT_S):
                continue
            try:
                bridge.turn()
            except (BusFull, NoAnswer, NoBackend):
                # The run has ended or stalled between two calls. The next frame tells which.
                continue


def main() -> None:
    """Runs the bridge. It exits with status 2 for a fault that no second try can fix."""
    arguments = _parse_arguments()
    jsbsim.FGJSBBase().debug_lvl = 0  # type: ignore[no-untyped-call]
    if not _MIN_RATE_HZ <= arguments.rate_hz <= _MAX_RATE_HZ:
        _fail(f"--rate-hz is from {_MIN_RATE_HZ} to {_MAX_RATE_HZ}")
    root = arguments.root or Path(jsbsim.get_default_root_dir())
    _require_aircraft(root, arguments.aircraft)
    try:
        _fly(arguments, root)
    except (IronbirdError, jsbsim.BaseError, ParseError) as error:
        _fail(str(error).strip())
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
