"""A swarm's drones, as a NumPy array."""

import ctypes
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

#: `ironbird_drone`. Vectors are north, east and down, and the quaternion is x, y, z, w.
DRONE_DTYPE = np.dtype(
    [
        ("position_ned_m", "f4", (3,)),
        ("velocity_ned_mps", "f4", (3,)),
        ("ned_from_body", "f4", (4,)),
        ("battery", "f4"),
        ("light", "u1", (3,)),
        ("status", "u1"),
    ]
)


class RawSwarm(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 16),
        ("first", ctypes.c_uint32),
        ("count", ctypes.c_uint32),
        ("time_s", ctypes.c_double),
        ("origin_ecef_m", ctypes.c_double * 3),
        ("ecef_from_ned", ctypes.c_double * 4),
        ("centre_ned_m", ctypes.c_float * 3),
        ("radius_m", ctypes.c_float),
    )


@dataclass(frozen=True)
class Swarm:
    """A copy of one swarm, or of the show, at one moment."""

    #: As `sim.time_s` counts.
    time_s: float
    #: What positions are measured from. It moves when the swarm has flown far from it.
    origin_ecef_m: tuple[float, ...]
    #: A unit quaternion: x, y, z, w.
    ecef_from_ned: tuple[float, ...]
    #: Member 1 is first.
    drones: npt.NDArray[np.void]
