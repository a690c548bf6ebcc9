"""Loads a JSBSim aircraft from its files."""

import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jsbsim


class Refusal(Exception):
    """The aircraft cannot start where the entity is. The text says why."""


def _require_diameter_unit(thruster: Path, wingspan_ft: float) -> None:
    """Refuses a propeller whose diameter has no unit and is plainly meant to be in inches.

    JSBSim takes a length with no unit to be in feet.
    """
    diameter = ElementTree.parse(thruster).find("diameter")
    if diameter is None or "unit" in diameter.attrib:
        return
    diameter_ft = float(diameter.text or 0)
    if diameter_ft > wingspan_ft > 0:
        raise Refusal(
            f"the <diameter> in {thruster} has no unit, so JSBSim makes the propeller"
            f' {diameter_ft:g} ft across, which is more than the wingspan; it needs unit="IN"'
        )


def load_aircraft(root: Path, aircraft: str, step_s: float) -> Any:
    """Loads an aircraft, and returns JSBSim's `FGFDMExec` for it.

    It loads a copy without <input> and <output>, which would open ports and write files.
    """
    fdm: Any = jsbsim.FGFDMExec(str(root))
    # The filters and actuators keep the step that is set when they are loaded.
    fdm.set_dt(step_s)
    source = root / "aircraft" / aircraft
    tree = ElementTree.parse(source / f"{aircraft}.xml")
    for element in tree.findall("input") + tree.findall("output"):
        tree.getroot().remove(element)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, aircraft)
        copy.mkdir()
        for path in source.iterdir():
            if path.name != f"{aircraft}.xml":
                (copy / path.name).symlink_to(path.resolve())
        tree.write(copy / f"{aircraft}.xml")
        if not fdm.load_model_with_paths(aircraft, folder, "engine", "systems"):
            raise jsbsim.BaseError(f"JSBSim cannot load {source}")
    for thruster in tree.iterfind("propulsion/engine/thruster[@file]"):
        name = thruster.attrib["file"].removesuffix(".xml") + ".xml"
        for thruster_folder in (source, source / "Engines", root / "engine"):
            if (thruster_folder / name).exists():
                _require_diameter_unit(thruster_folder / name, fdm["metrics/bw-ft"])
                break
    return fdm
