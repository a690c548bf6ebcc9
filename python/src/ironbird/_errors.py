"""The exceptions of the package. There is one for each failing status of the C library."""

from . import _abi


class IronbirdError(Exception):
    """Something that was asked of the bus was not done."""


class NoAnswer(IronbirdError, TimeoutError):
    """The loop did not answer in time."""


class InvalidRequest(IronbirdError, ValueError):
    """A name, value or argument is wrong."""


class Refused(IronbirdError):
    """The loop refused the message."""


class NoBackend(IronbirdError, ConnectionError):
    """No backend is running, or it has ended."""


class BusFull(IronbirdError):
    """Every client slot is taken, or this client's ring is full."""


class VersionMismatch(IronbirdError):
    """The backend has another layout version."""


#: Any other failing status is a plain `IronbirdError`.
EXCEPTIONS_BY_STATUS: dict[int, type[IronbirdError]] = {
    _abi.IRONBIRD_TIMEOUT: NoAnswer,
    _abi.IRONBIRD_INVALID: InvalidRequest,
    _abi.IRONBIRD_REFUSED: Refused,
    _abi.IRONBIRD_NO_BACKEND: NoBackend,
    _abi.IRONBIRD_FULL: BusFull,
    _abi.IRONBIRD_VERSION: VersionMismatch,
}
