"""A seat on the bus."""

import enum
import json
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._entities import Frame, view
from ._errors import TIMEOUT, InvalidRequest
from ._library import RawFrame, RawHandler, c_string, checked, library
from ._swarms import DRONE_DTYPE, RawSwarm, Swarm

#: What a property, an attribute or a value of extended data can hold.
Value = bool | int | float | str | Mapping[str, int]

# Python sees Ctrl-C only between calls into the library.
_SLICE_S = 0.1


class Health(enum.Enum):
    """Whether the newest frame can be believed."""

    LIVE = 0
    STALE = 1
    GONE = 2


class Handling(enum.Enum):
    """A handler's answer. EATEN keeps the message from later handlers."""

    IGNORED = 0
    HANDLED = 1
    EATEN = 2


@dataclass(frozen=True)
class Message:
    """A message, as a handler gets it. Optional fields that were left out are absent."""

    name: str
    fields: dict[str, Any]
    #: The sender's seat; None for the loop.
    seat: int | None


#: Returning None is returning HANDLED.
Handler = Callable[[Message], Handling | None]


@dataclass(frozen=True)
class Description:
    """What a path holds."""

    type: str
    unit: str
    description: str
    writable: bool
    min: float | None = None
    max: float | None = None


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot go on the bus")


def _encoded(value: object) -> bytes:
    try:
        return json.dumps(value, allow_nan=False, default=_plain).encode()
    except (TypeError, ValueError) as error:
        raise InvalidRequest(str(error)) from None


class Client:
    """A seat on a bus. Threads that share one take turns, so give each its own.

    `bus` is by default $IRONBIRD_BUS, or "default". A backend gets `timeout_s` to appear. With
    `rate_hz`, `wait` returns that often instead of for every frame.
    """

    def __init__(
        self, bus: str | None = None, *, rate_hz: float | None = None, timeout_s: float = 2.0
    ) -> None:
        self._handle = c_void_p()
        self._lock = threading.RLock()
        self._depth = 0
        self._open_frames = 0
        self._handlers: dict[int, Handler] = {}
        self._next_key = 1
        self._subscriptions: dict[int, int] = {}
        self._failure: BaseException | None = None
        # Weak, so that a client which is dropped gives up its seat at once.
        weak = weakref.proxy(self)
        self._callback = RawHandler(lambda *arguments: weak._call_handler(*arguments))
        name = None if bus is None else c_string(bus)
        checked(library.ironbird_attach(name, timeout_s, byref(self._handle)))
        if rate_hz is not None:
            self._call("set_rate", rate_hz)

    def close(self) -> None:
        """Gives up the seat."""
        with self._lock:
            if self._depth:
                raise InvalidRequest("a handler may not close its client")
            library.ironbird_detach(self._handle)
            self._handle = c_void_p()

    def __enter__(self) -> "Client":  # noqa: PYI034 - Python 3.10 has no Self
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _status(self, function: str, *arguments: object) -> int:
        """Calls the library, and raises whatever a handler raised meanwhile."""
        with self._lock:
            if not self._handle:
                raise InvalidRequest("the client is closed")
            self._depth += 1
            try:
                status: int = getattr(library, f"ironbird_{function}")(self._handle, *arguments)
            finally:
                self._depth -= 1
            if self._failure is not None and not self._depth:
                failure, self._failure = self._failure, None
                raise failure
            return status

    def _call(self, function: str, *arguments: object) -> int:
        return checked(self._status(function, *arguments))

    def _object(self, function: str, pattern: str) -> dict[str, Any]:
        text = c_char_p()
        with self._lock:
            self._call(function, c_string(pattern), byref(text))
            found: dict[str, Any] = json.loads(text.value or b"")
        return found

    @property
    def health(self) -> Health:
        """Whether frames are arriving, have stopped, or the backend has ended."""
        return Health(self._call("health"))

    def wait(self, timeout_s: float | None = None) -> bool:
        """Sleeps until a new frame is due; False at the time-out. It finds a restarted backend."""
        until = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while True:
            left_s = max(until - time.monotonic(), 0.0)
            status = self._status("wait", min(left_s, _SLICE_S))
            if status != TIMEOUT:
                return checked(status) == 0
            if left_s <= _SLICE_S:
                return False

    @contextmanager
    def frame(self) -> Iterator[Frame]:
        """Pins the newest frame. Inside the block, `get` and `values` read that same frame."""
        raw = RawFrame()
        with self._lock:
            self._call("frame_begin", byref(raw))
            self._open_frames += 1
            try:
                yield view(raw, library.ironbird_mapping_keep(self._handle))
            finally:
                self._open_frames -= 1
                if self._handle and not self._open_frames:
                    self._call("frame_end")

    def swarm(self, name: str) -> Swarm:
        """A copy of the drones of a `[swarm.NAME]`, or of the `show`."""
        raw = RawSwarm()
        with self._lock:
            self._call("swarm_copy", c_string(name), byref(raw), None, 0)
            drones = np.zeros(raw.count, DRONE_DTYPE)
            self._call("swarm_copy", c_string(name), byref(raw), drones.ctypes.data, len(drones))
        return Swarm(raw.time_s, tuple(raw.origin_ecef_m), tuple(raw.ecef_from_ned), drones)

    def values(self, pattern: str) -> dict[str, Value]:
        """Path and value of all that fits `pattern`, where `*` is one level or all that follows."""
        return self._object("get_json", pattern)

    def get(self, path: str) -> Value:
        """One property, `NAME.data.KEY` or `attribute.KEY`."""
        if "*" in path:
            raise InvalidRequest("`get` takes one path; `values` takes a pattern")
        return self.values(path)[path]

    def number(self, path: str) -> float:
        """As `get`, for a value that must be a number or a switch."""
        value = self.get(path)
        if not isinstance(value, int | float):
            raise InvalidRequest(f"`{path}` is not a number")
        return float(value)

    def describe(self, pattern: str) -> dict[str, Description]:
        """The type, unit and meaning of all that fits `pattern`."""
        found = self._object("describe", pattern)
        return {path: Description(**about) for path, about in found.items()}

    def set(self, path: str, value: Value | None) -> None:
        """Returns once the loop has applied it. None removes an attribute or extended data."""
        self._call("set_json", c_string(path), _encoded(value))

    def send(self, name: str, /, **fields: object) -> None:
        """Sends a message without waiting. Entities may be given by name in built-in ones."""
        self._call("send", c_string(name), _encoded(fields))

    def request(self, name: str, /, **fields: object) -> None:
        """As `send`, but waits up to 2 s for the loop to take it, and raises if it refuses."""
        self._call("request", c_string(name), _encoded(fields), 2.0)

    def subscribe(self, pattern: str, handler: Handler) -> int:
        """Calls `handler` at once for this client's messages, and in `dispatch` for others'.

        It first gets an `entity.discovered` for each entity and an `attribute.changed` for each
        attribute that is already there, if `pattern` fits them.
        """
        subscription = c_uint64()
        with self._lock:
            key, self._next_key = self._next_key, self._next_key + 1
            self._call("subscribe", c_string(pattern), self._callback, key, byref(subscription))
            self._handlers[key] = handler
            self._subscriptions[key] = subscription.value
        return key

    def unsubscribe(self, subscription: int) -> None:
        """Removes a handler, by the number that `subscribe` gave."""
        with self._lock:
            if self._handlers.pop(subscription, None) is not None:
                self._call("unsubscribe", self._subscriptions.pop(subscription))

    def dispatch(self) -> int:
        """Runs the handlers. Returns how many journal entries were lost by coming too late.

        If a handler raises, the rest still run, and then the first exception is raised here.
        """
        lost = c_uint64()
        self._call("dispatch", byref(lost))
        return lost.value

    def _call_handler(self, key: int, name: bytes, fields: bytes, seat: int) -> int:
        try:
            message = Message(name.decode(), json.loads(fields), None if seat < 0 else seat)
            answer = self._handlers[key](message)
        except BaseException as failure:  # noqa: BLE001 - nothing can be raised through C
            self._failure = self._failure or failure
            return Handling.IGNORED.value
        return (answer if isinstance(answer, Handling) else Handling.HANDLED).value
