"""The functions of ironbird.h."""

import ctypes
import importlib.util
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p

from ._errors import BY_STATUS, InvalidRequest, IronbirdError


class RawFrame(ctypes.Structure):
    _fields_ = (
        ("instance", c_uint64),
        ("sequence", c_uint64),
        ("deadline_ns", c_uint64),
        ("entity_count", c_size_t),
        ("entities", c_void_p),
    )


RawHandler = ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p, c_char_p, c_int)

_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "error": (c_char_p, []),
    "attach": (c_int, [c_char_p, c_double, POINTER(c_void_p)]),
    "detach": (None, [c_void_p]),
    "health": (c_int, [c_void_p]),
    "set_rate": (c_int, [c_void_p, c_double]),
    "wait": (c_int, [c_void_p, c_double]),
    "frame_begin": (c_int, [c_void_p, POINTER(RawFrame)]),
    "frame_end": (c_int, [c_void_p]),
    "swarm_copy": (c_int, [c_void_p, c_char_p, c_void_p, c_void_p, c_size_t]),
    "set_json": (c_int, [c_void_p, c_char_p, c_char_p]),
    "get_json": (c_int, [c_void_p, c_char_p, POINTER(c_char_p)]),
    "describe": (c_int, [c_void_p, c_char_p, POINTER(c_char_p)]),
    "send": (c_int, [c_void_p, c_char_p, c_char_p]),
    "request": (c_int, [c_void_p, c_char_p, c_char_p, c_double]),
    "subscribe": (c_int, [c_void_p, c_char_p, RawHandler, c_void_p, POINTER(c_uint64)]),
    "unsubscribe": (c_int, [c_void_p, c_uint64]),
    "dispatch": (c_int, [c_void_p, POINTER(c_uint64)]),
    "mapping_keep": (c_void_p, [c_void_p]),
    "mapping_drop": (None, [c_void_p]),
}


def _load() -> ctypes.CDLL:
    found = importlib.util.find_spec("ironbird._client")
    if found is None:
        raise ImportError("ironbird's library is not built; install the package with pip")
    loaded = ctypes.CDLL(found.origin)
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"ironbird_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def checked(status: int) -> int:
    """Raises the exception for a negative status."""
    if status < 0:
        raise BY_STATUS.get(status, IronbirdError)(library.ironbird_error().decode())
    return status


def c_string(text: str) -> bytes:
    """C would stop reading at a zero, and so act on another name."""
    if "\0" in text:
        raise InvalidRequest(f"{text!r} has a zero byte")
    return text.encode()
