"""Loads the C library, and converts what goes in and out of its functions."""

import ctypes
import importlib.util

from ._abi import SIGNATURES
from ._errors import EXCEPTIONS_BY_STATUS, InvalidRequest, IronbirdError


def _load() -> ctypes.CDLL:
    # The library is installed as if it were an extension module, but it cannot be imported as one.
    spec = importlib.util.find_spec("ironbird._client")
    if spec is None:
        raise ImportError("ironbird's library is not built; install the package with pip")
    loaded = ctypes.CDLL(spec.origin)
    for name, signature in SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype = signature.result
        function.argtypes = signature.parameters
    return loaded


library = _load()


def check_status(status: int) -> int:
    """Raises the exception for a negative status, and returns any other."""
    if status < 0:
        exception_type = EXCEPTIONS_BY_STATUS.get(status, IronbirdError)
        raise exception_type(library.ironbird_error().decode())
    return status


def c_string(text: str) -> bytes:
    """Encodes `text` for C, which would stop reading at a zero and so act on another name."""
    if "\0" in text:
        raise InvalidRequest(f"{text!r} has a zero byte")
    return text.encode()
