"""The client of the bus, and the types that its methods take and return."""

import enum
import json
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _abi
from ._entities import Frame, view_frame
from ._errors import InvalidRequest
from ._library import c_string, check_status, library
from ._swarms import DRONE_DTYPE, Swarm

#: What a property, an attribute or a value of extended data can hold.
Value = bool | int | float | str | Mapping[str, int]

#: Python sees Ctrl-C only between calls into the library, so no call sleeps for longer than this.
_MAX_SLEEP_S = 0.1
_REQUEST_TIMEOUT_S = 2.0


class Health(enum.Enum):
    """Whether the newest frame is up to date."""

    #: Frames are arriving.
    LIVE = _abi.IRONBIRD_LIVE
    #: The backend exists, but has stopped publishing.
    STALE = _abi.IRONBIRD_STALE
    #: The backend has ended or died.
    GONE = _abi.IRONBIRD_GONE


class Handling(enum.Enum):
    """What a handler has done with a message. EATEN keeps the message from later handlers."""

    IGNORED = _abi.IRONBIRD_IGNORED
    HANDLED = _abi.IRONBIRD_HANDLED
    EATEN = _abi.IRONBIRD_EATEN


@dataclass(frozen=True)
class Message:
    """A message, as a handler gets it. Optional fields that the sender left out are absent."""

    name: str
    fields: dict[str, Any]
    #: The number of the sender's client slot, or None if the loop sent the message.
    seat: int | None


#: A function that takes messages. Returning None is the same as returning HANDLED.
Handler = Callable[[Message], Handling | None]


@dataclass(frozen=True)
class Description:
    """What a path holds. Only a writable number has a `min` and a `max`."""

    type: str
    unit: str
    description: str
    writable: bool
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class _Subscription:
    handler: Handler
    #: The number by which the C library knows the subscription.
    library_id: int


def _to_builtin(value: object) -> object:
    """Converts a value that `json` cannot encode into one that it can."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot go on the bus")


def _to_json(value: object) -> bytes:
    try:
        return json.dumps(value, allow_nan=False, default=_to_builtin).encode()
    except (TypeError, ValueError) as error:
        raise InvalidRequest(str(error)) from None


class Client:
    """A connection to a bus, which occupies one client slot.

    `bus` is by default $IRONBIRD_BUS, or else "default". A backend is given `timeout_s` to appear.
    With `rate_hz`, `wait` returns that often instead of for every frame.

    Threads that share a client take turns, so give each thread a client of its own.
    """

    def __init__(
        self, bus: str | None = None, *, rate_hz: float | None = None, timeout_s: float = 2.0
    ) -> None:
        self._handle = c_void_p()
        self._lock = threading.RLock()
        #: How many calls into the library are in progress. A handler can nest them.
        self._call_depth = 0
        #: How many `with` blocks of `frame` are open.
        self._open_frames = 0
        #: The subscriptions, by the keys that `subscribe` has returned.
        self._subscriptions: dict[int, _Subscription] = {}
        self._next_key = 1
        #: The first exception that a handler has raised during the present call.
        self._handler_exception: BaseException | None = None
        # The reference is weak, so that a client which is dropped gives up its slot at once.
        weak_self = weakref.proxy(self)
        self._callback = _abi.ironbird_handler(
            lambda *arguments: weak_self._call_handler(*arguments)
        )
        name = None if bus is None else c_string(bus)
        check_status(library.ironbird_attach(name, timeout_s, byref(self._handle)))
        if rate_hz is not None:
            self._call(library.ironbird_set_rate, rate_hz)

    def close(self) -> None:
        """Gives up the client slot."""
        with self._lock:
            if self._call_depth:
                raise InvalidRequest("a handler may not close its client")
            library.ironbird_detach(self._handle)
            self._handle = c_void_p()

    def __enter__(self) -> "Client":  # noqa: PYI034 - Python 3.10 has no Self
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _call_unchecked(self, function: Callable[..., int], *arguments: object) -> int:
        """Calls the library and returns its status. It raises what a handler raised meanwhile."""
        with self._lock:
            if not self._handle:
                raise InvalidRequest("the client is closed")
            self._call_depth += 1
            try:
                status = function(self._handle, *arguments)
            finally:
                self._call_depth -= 1
            if self._handler_exception is not None and not self._call_depth:
                exception = self._handler_exception
                self._handler_exception = None
                raise exception
            return status

    def _call(self, function: Callable[..., int], *arguments: object) -> int:
        """Calls the library, and raises an exception if the call fails."""
        return check_status(self._call_unchecked(function, *arguments))

    def _call_for_json(self, function: Callable[..., int], pattern: str) -> dict[str, Any]:
        text = c_char_p()
        # The text lasts only until the client's next such call, which another thread could make.
        with self._lock:
            self._call(function, c_string(pattern), byref(text))
            by_path: dict[str, Any] = json.loads(text.value or b"")
        return by_path

    @property
    def health(self) -> Health:
        """Whether frames are arriving, have stopped, or the backend has ended."""
        return Health(self._call(library.ironbird_health))

    def wait(self, timeout_s: float | None = None) -> bool:
        """Sleeps until a new frame is due, or returns False after `timeout_s`.

        If the backend is restarted, the client moves to the new one.
        """
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while True:
            remaining_s = max(deadline_s - time.monotonic(), 0.0)
            status = self._call_unchecked(library.ironbird_wait, min(remaining_s, _MAX_SLEEP_S))
            if status != _abi.IRONBIRD_TIMEOUT:
                check_status(status)
                return True
            if remaining_s <= _MAX_SLEEP_S:
                return False

    @contextmanager
    def frame(self) -> Iterator[Frame]:
        """Pins the newest frame. Inside the block, `get` and `values` read that same frame."""
        raw = _abi.ironbird_frame()
        with self._lock:
            self._call(library.ironbird_frame_begin, byref(raw))
            self._open_frames += 1
            try:
                yield view_frame(raw, library.ironbird_mapping_keep(self._handle))
            finally:
                self._open_frames -= 1
                if self._handle and not self._open_frames:
                    self._call(library.ironbird_frame_end)

    def swarm(self, name: str) -> Swarm:
        """Copies the drones of a `[swarm.NAME]`, or those of the show if `name` is "show"."""
        raw = _abi.ironbird_swarm()
        with self._lock:
            # The first call only learns how many drones there are.
            self._call(library.ironbird_swarm_copy, c_string(name), byref(raw), None, 0)
            drones = np.zeros(raw.count, DRONE_DTYPE)
            buffer = drones.ctypes.data_as(POINTER(_abi.ironbird_drone))
            self._call(library.ironbird_swarm_copy, c_string(name), byref(raw), buffer, len(drones))
        return Swarm(raw.time_s, tuple(raw.origin_ecef_m), tuple(raw.ecef_from_ned), drones)

    def values(self, pattern: str) -> dict[str, Value]:
        """Returns the value of each path that matches `pattern`.

        A `*` matches one level of a path or, when it stands last, all that follows.
        """
        return self._call_for_json(library.ironbird_get_json, pattern)

    def get(self, path: str) -> Value:
        """Returns the value of one property, `NAME.data.KEY` or `attribute.KEY`."""
        if "*" in path:
            raise InvalidRequest("`get` takes one path; `values` takes a pattern")
        return self.values(path)[path]

    def number(self, path: str) -> float:
        """Works as `get`, for a value that must be a number or a switch."""
        value = self.get(path)
        if not isinstance(value, int | float):
            raise InvalidRequest(f"`{path}` is not a number")
        return float(value)

    def describe(self, pattern: str) -> dict[str, Description]:
        """Returns the type, unit and meaning of each path that matches `pattern`."""
        by_path = self._call_for_json(library.ironbird_describe, pattern)
        return {path: Description(**fields) for path, fields in by_path.items()}

    def set(self, path: str, value: Value | None) -> None:
        """Writes a path, and returns once the loop has applied the value.

        None removes an attribute or a value of extended data.
        """
        self._call(library.ironbird_set_json, c_string(path), _to_json(value))

    def send(self, name: str, /, **fields: object) -> None:
        """Sends a message without waiting. In built-in messages, entities may be given by name."""
        self._call(library.ironbird_send, c_string(name), _to_json(fields))

    def request(self, name: str, /, **fields: object) -> None:
        """Works as `send`, but waits up to 2 s for the loop, and raises if the loop refuses."""
        self._call(library.ironbird_request, c_string(name), _to_json(fields), _REQUEST_TIMEOUT_S)

    def subscribe(self, pattern: str, handler: Handler) -> int:
        """Calls `handler` for each message whose name matches `pattern`.

        The handler runs at once for this client's messages, and in `dispatch` for those of others.
        It first gets an `entity.discovered` for each entity and an `attribute.changed` for each
        attribute that is already there, if `pattern` matches those names.

        Returns a number for `unsubscribe`.
        """
        library_id = c_uint64()
        with self._lock:
            # The key travels through C as the handler's `user` pointer.
            key = self._next_key
            self._next_key += 1
            self._call(
                library.ironbird_subscribe,
                c_string(pattern),
                self._callback,
                key,
                byref(library_id),
            )
            self._subscriptions[key] = _Subscription(handler, library_id.value)
        return key

    def unsubscribe(self, subscription: int) -> None:
        """Removes a handler, by the number that `subscribe` returned."""
        with self._lock:
            removed = self._subscriptions.pop(subscription, None)
            if removed is not None:
                self._call(library.ironbird_unsubscribe, removed.library_id)

    def dispatch(self) -> int:
        """Runs the handlers for all that others have sent.

        Returns how many journal entries were overwritten before this call. If a handler raises an
        exception, the rest still run, and then the first exception is raised here.
        """
        lost = c_uint64()
        self._call(library.ironbird_dispatch, byref(lost))
        return lost.value

    def _call_handler(self, key: int, name: bytes, fields: bytes, slot: int) -> int:
        try:
            message = Message(name.decode(), json.loads(fields), None if slot < 0 else slot)
            answer = self._subscriptions[key].handler(message)
        except BaseException as exception:  # noqa: BLE001 - nothing can be raised through C
            if self._handler_exception is None:
                self._handler_exception = exception
            return Handling.IGNORED.value
        handling = answer if isinstance(answer, Handling) else Handling.HANDLED
        return handling.value
