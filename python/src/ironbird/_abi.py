"""The constants, layouts and signatures of ironbird.h, which documents them.

This file is generated from runtime/bus/c/src. Do not edit it, but run
`IRONBIRD_REGENERATE=1 cargo test -p ironbird-c`.
"""

import ctypes
from typing import NamedTuple

import numpy as np

IRONBIRD_HALTED = 1
IRONBIRD_REMOVED = 2

# enum ironbird_status
IRONBIRD_OK = 0
IRONBIRD_TIMEOUT = -1
IRONBIRD_INVALID = -2
IRONBIRD_REFUSED = -3
IRONBIRD_NO_BACKEND = -4
IRONBIRD_FULL = -5
IRONBIRD_VERSION = -6
IRONBIRD_FAILED = -7

# enum ironbird_health
IRONBIRD_LIVE = 0
IRONBIRD_STALE = 1
IRONBIRD_GONE = 2

# enum ironbird_handling
IRONBIRD_IGNORED = 0
IRONBIRD_HANDLED = 1
IRONBIRD_EATEN = 2

# enum ironbird_kind
IRONBIRD_OBJECT = 0
IRONBIRD_FIXED_WING = 1
IRONBIRD_MULTIROTOR = 2
IRONBIRD_GROUND_VEHICLE = 3
IRONBIRD_BALLISTIC = 4

# enum ironbird_damage
IRONBIRD_UNDAMAGED = 0
IRONBIRD_SLIGHT = 1
IRONBIRD_MODERATE = 2
IRONBIRD_DESTROYED = 3

ironbird_entity_dtype = np.dtype(
    [
        ("name", "S48"),
        ("display_name", "S48"),
        ("id", "u4"),
        ("parent", "u4"),
        ("schema", "u4"),
        ("first_value", "u4"),
        ("flags", "u4"),
        ("kind", "u2"),
        ("damage", "u2"),
        ("dis_type", "u2", (8,)),
        ("position_ecef_m", "f8", (3,)),
        ("velocity_ecef_mps", "f8", (3,)),
        ("acceleration_ecef_mps2", "f8", (3,)),
        ("ecef_from_body", "f8", (4,)),
        ("body_rates_radps", "f8", (3,)),
    ]
)

ironbird_drone_dtype = np.dtype(
    [
        ("position_ned_m", "f4", (3,)),
        ("velocity_ned_mps", "f4", (3,)),
        ("ned_from_body", "f4", (4,)),
        ("battery", "f4"),
        ("light", "u1", (3,)),
        ("status", "u1"),
    ]
)


class ironbird_entity(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 48),
        ("display_name", ctypes.c_char * 48),
        ("id", ctypes.c_uint32),
        ("parent", ctypes.c_uint32),
        ("schema", ctypes.c_uint32),
        ("first_value", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("kind", ctypes.c_uint16),
        ("damage", ctypes.c_uint16),
        ("dis_type", ctypes.c_uint16 * 8),
        ("position_ecef_m", ctypes.c_double * 3),
        ("velocity_ecef_mps", ctypes.c_double * 3),
        ("acceleration_ecef_mps2", ctypes.c_double * 3),
        ("ecef_from_body", ctypes.c_double * 4),
        ("body_rates_radps", ctypes.c_double * 3),
    )


class ironbird_frame(ctypes.Structure):
    _fields_ = (
        ("instance", ctypes.c_uint64),
        ("sequence", ctypes.c_uint64),
        ("deadline_ns", ctypes.c_uint64),
        ("entity_count", ctypes.c_size_t),
        ("entities", ctypes.POINTER(ironbird_entity)),
    )


class ironbird_swarm(ctypes.Structure):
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


class ironbird_drone(ctypes.Structure):
    _fields_ = (
        ("position_ned_m", ctypes.c_float * 3),
        ("velocity_ned_mps", ctypes.c_float * 3),
        ("ned_from_body", ctypes.c_float * 4),
        ("battery", ctypes.c_float),
        ("light", ctypes.c_uint8 * 3),
        ("status", ctypes.c_uint8),
    )


class Signature(NamedTuple):
    """The types of a function, as ctypes needs them."""

    result: type | None
    parameters: list[type]


ironbird_handler = ctypes.CFUNCTYPE(
    ctypes.c_int,
    ctypes.c_void_p,  # user
    ctypes.c_char_p,  # name
    ctypes.c_char_p,  # json
    ctypes.c_int,  # seat
)

SIGNATURES = {
    "ironbird_error": Signature(
        result=ctypes.c_char_p,
        parameters=[],
    ),
    "ironbird_attach": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_char_p,  # bus
            ctypes.c_double,  # timeout_s
            ctypes.POINTER(ctypes.c_void_p),  # client
        ],
    ),
    "ironbird_detach": Signature(
        result=None,
        parameters=[
            ctypes.c_void_p,  # client
        ],
    ),
    "ironbird_health": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
        ],
    ),
    "ironbird_set_rate": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_double,  # rate_hz
        ],
    ),
    "ironbird_wait": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_double,  # timeout_s
        ],
    ),
    "ironbird_frame_begin": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.POINTER(ironbird_frame),  # frame
        ],
    ),
    "ironbird_frame_end": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
        ],
    ),
    "ironbird_swarm_copy": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # name
            ctypes.POINTER(ironbird_swarm),  # swarm
            ctypes.POINTER(ironbird_drone),  # drones
            ctypes.c_size_t,  # room
        ],
    ),
    "ironbird_get": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # path
            ctypes.POINTER(ctypes.c_double),  # value
        ],
    ),
    "ironbird_set": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # path
            ctypes.c_double,  # value
        ],
    ),
    "ironbird_set_json": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # path
            ctypes.c_char_p,  # json
        ],
    ),
    "ironbird_get_json": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # pattern
            ctypes.POINTER(ctypes.c_char_p),  # json
        ],
    ),
    "ironbird_describe": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # pattern
            ctypes.POINTER(ctypes.c_char_p),  # json
        ],
    ),
    "ironbird_send": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # name
            ctypes.c_char_p,  # json
        ],
    ),
    "ironbird_request": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # name
            ctypes.c_char_p,  # json
            ctypes.c_double,  # timeout_s
        ],
    ),
    "ironbird_subscribe": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_char_p,  # pattern
            ironbird_handler,  # handler
            ctypes.c_void_p,  # user
            ctypes.POINTER(ctypes.c_uint64),  # id
        ],
    ),
    "ironbird_unsubscribe": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.c_uint64,  # id
        ],
    ),
    "ironbird_dispatch": Signature(
        result=ctypes.c_int,
        parameters=[
            ctypes.c_void_p,  # client
            ctypes.POINTER(ctypes.c_uint64),  # lost
        ],
    ),
    "ironbird_mapping_keep": Signature(
        result=ctypes.c_void_p,
        parameters=[
            ctypes.c_void_p,  # client
        ],
    ),
    "ironbird_mapping_drop": Signature(
        result=None,
        parameters=[
            ctypes.c_void_p,  # mapping
        ],
    ),
}
