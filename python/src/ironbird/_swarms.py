"""A swarm's drones, as a NumPy array."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from . import _abi

#: The layout of `ironbird_drone`. Vectors are north, east and down. The quaternion is x, y, z, w.
DRONE_DTYPE = _abi.ironbird_drone_dtype


@dataclass(frozen=True)
class Swarm:
    """A copy of one swarm, or of the show, at one moment."""

    #: The time that the drones are at, as `sim.time_s` counts.
    time_s: float
    #: The origin of the drones' positions. It moves when the swarm has flown far from it.
    origin_ecef_m: tuple[float, ...]
    #: The axes at the origin, as a unit quaternion: x, y, z, w.
    ecef_from_ned: tuple[float, ...]
    #: The drones in the order of their numbers, so drone 1 has index 0.
    drones: npt.NDArray[np.void]
