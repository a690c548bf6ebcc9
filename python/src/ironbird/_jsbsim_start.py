"""Steps that bring a JSBSim aircraft to a steady start, before its first state is sent."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._jsbsim_files import Refusal

_INTEGRATORS = [
    f"simulation/integrator/{order}/{motion}"
    for order in ("rate", "position")
    for motion in ("rotational", "translational")
]
_NO_INTEGRATOR = 0
#: The contact points are measured at this height, where none of them is underground.
_CLEARANCE_FT = 200.0
#: An aircraft is set down with this bank, so that a glider leans on a wing instead of balancing.
_LEAN_DEG = 0.2
_MAX_BANK_DEG = 25.0
_MAX_SETTLING_S = 30.0
#: An aircraft is at rest once it has been slower than these two speeds for `_REST_S`.
_REST_FPS = 0.02
_REST_RADPS = 0.002
_REST_S = 0.5


@contextmanager
def held_still(fdm: Any) -> Iterator[None]:
    """Inside the block, steps run the engines and systems, but move nothing and burn no fuel."""
    integrators = {name: fdm[name] for name in _INTEGRATORS}
    for name in integrators:
        fdm[name] = _NO_INTEGRATOR
    fdm["propulsion/fuel_freeze"] = True
    # Actuators then go straight to their commands, with no lag or hysteresis.
    fdm.set_trim_status(True)
    yield
    fdm.set_trim_status(False)
    fdm["propulsion/fuel_freeze"] = False
    for name, integrator in integrators.items():
        fdm[name] = integrator
    fdm.run_ic()


def _contact_points(fdm: Any, group: str) -> list[str]:
    """The property paths of the wheels and skids (`gear`), or of the other points (`contact`)."""
    count = fdm.get_ground_reactions().get_num_gear_units()
    paths = (f"{group}/unit[{unit}]" for unit in range(count))
    return [path for path in paths if fdm.get_property_manager().hasNode(f"{path}/AGL-ft")]


def _is_still(fdm: Any) -> bool:
    rate_radps = math.hypot(*(fdm[f"velocities/{axis}-rad_sec"] for axis in "pqr"))
    return abs(fdm["velocities/v-down-fps"]) < _REST_FPS and rate_radps < _REST_RADPS


def _settle(fdm: Any) -> bool:
    """Runs until the aircraft is at rest. Returns False if it does not come to rest in time."""
    step_s = fdm.get_delta_t()
    still_s = 0.0
    for _ in range(round(_MAX_SETTLING_S / step_s)):
        fdm.run()
        still_s = still_s + step_s if _is_still(fdm) else 0.0
        if still_s >= _REST_S:
            return True
    return False


def stand_on_gear(fdm: Any) -> None:
    """Sets the aircraft down, lets it settle, and makes its resting pose the initial condition.

    JSBSim's own ground trim fails for some aircraft, and ends the process for some gliders.
    """
    wheels = _contact_points(fdm, "gear")
    if not wheels:
        raise Refusal("it has no wheels or skids to stand on; start it in the air")
    fdm["ic/h-agl-ft"] = _CLEARANCE_FT
    fdm["ic/phi-deg"] = _LEAN_DEG
    fdm.run_ic()
    points = wheels + _contact_points(fdm, "contact")
    fdm["ic/h-agl-ft"] = _CLEARANCE_FT - min(fdm[f"{point}/AGL-ft"] for point in points)
    fdm.run_ic()

    if not _settle(fdm):
        raise Refusal(
            "it does not come to rest on its gear, which may be too stiff for the step;"
            " raise `jsbsim.rate_hz`, or start it in the air"
        )
    if not fdm["gear/wow"] or abs(fdm["attitude/phi-deg"]) > _MAX_BANK_DEG:
        raise Refusal("it does not stand upright on its gear; start it in the air")
    fdm["ic/phi-deg"] = fdm["attitude/phi-deg"]
    fdm["ic/theta-deg"] = fdm["attitude/theta-deg"]
    fdm["ic/h-agl-ft"] = fdm["position/h-agl-ft"]
    fdm.run_ic()
