"""A frame's entities, as a NumPy view of shared memory."""

import ctypes
import enum
import weakref
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from . import _abi
from ._library import library

#: The layout of `ironbird_entity`. Names are UTF-8, and the quaternion is x, y, z, w.
ENTITY_DTYPE = _abi.ironbird_entity_dtype


class Kind(enum.IntEnum):
    """The values of the `kind` column."""

    OBJECT = _abi.IRONBIRD_OBJECT
    FIXED_WING = _abi.IRONBIRD_FIXED_WING
    MULTIROTOR = _abi.IRONBIRD_MULTIROTOR
    GROUND_VEHICLE = _abi.IRONBIRD_GROUND_VEHICLE
    BALLISTIC = _abi.IRONBIRD_BALLISTIC


class Damage(enum.IntEnum):
    """The values of the `damage` column."""

    NONE = _abi.IRONBIRD_UNDAMAGED
    SLIGHT = _abi.IRONBIRD_SLIGHT
    MODERATE = _abi.IRONBIRD_MODERATE
    DESTROYED = _abi.IRONBIRD_DESTROYED


@dataclass(frozen=True)
class Frame:
    """One frame. Its entities do not change inside the `with` block. Copy them to keep them."""

    #: A number that differs for every run of the backend.
    instance: int
    #: The number of the frame among those published, from 1.
    sequence: int
    #: When the frame was due, as `time.monotonic_ns` counts.
    deadline_ns: int
    #: A read-only view of the entities in shared memory, in rising order of id. One with the
    #: value 2 set in its `flags` has just left a large exercise.
    entities: npt.NDArray[np.void]


def view_frame(raw: _abi.ironbird_frame, mapping: int) -> Frame:
    """Wraps a frame of the C library, without copying its entities.

    The array takes over `mapping`, which is from `ironbird_mapping_keep`. So an array that is kept
    for too long holds wrong values, but reading it never crashes.
    """
    address = ctypes.addressof(raw.entities.contents)
    size = raw.entity_count * ENTITY_DTYPE.itemsize
    memory = (ctypes.c_ubyte * size).from_address(address)
    finalizer = weakref.finalize(memory, library.ironbird_mapping_drop, mapping)
    # Other exit handlers may still read the array.
    finalizer.atexit = False
    entities = np.frombuffer(memoryview(memory).toreadonly(), dtype=ENTITY_DTYPE)
    return Frame(raw.instance, raw.sequence, raw.deadline_ns, entities)
