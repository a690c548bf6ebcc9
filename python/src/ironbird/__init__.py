"""A client for Ironbird's shared-memory bus.

For example:

    with ironbird.Client(rate_hz=50) as bus:
        while bus.wait(1.0):
            print(bus.get("ownship.airspeed_mps"))
"""

from ._entities import ENTITY_DTYPE, Damage, Frame, Kind
from ._errors import (
    BusFull,
    InvalidRequest,
    IronbirdError,
    NoAnswer,
    NoBackend,
    Refused,
    VersionMismatch,
)
from ._swarms import DRONE_DTYPE, Swarm
from .client import Client, Description, Handler, Handling, Health, Message, Value

__all__ = [
    "DRONE_DTYPE",
    "ENTITY_DTYPE",
    "BusFull",
    "Client",
    "Damage",
    "Description",
    "Frame",
    "Handler",
    "Handling",
    "Health",
    "InvalidRequest",
    "IronbirdError",
    "Kind",
    "Message",
    "NoAnswer",
    "NoBackend",
    "Refused",
    "Swarm",
    "Value",
    "VersionMismatch",
]
