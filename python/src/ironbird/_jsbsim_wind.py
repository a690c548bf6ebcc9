"""The wind that an entity meets, with the run's layers and gusts."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class Wind(NamedTuple):
    """The velocity of the air over the ground."""

    north_mps: float
    east_mps: float


def _rotated(first: float, second: float, angle_deg: float) -> tuple[float, float]:
    """Rotates a vector in a plane, from its first axis towards its second."""
    sin = math.sin(math.radians(angle_deg))
    cos = math.cos(math.radians(angle_deg))
    return first * cos - second * sin, first * sin + second * cos


def wind_mps(values: Mapping[str, float]) -> Wind:
    """Works out the wind at an entity from its properties.

    The loop works out an aeroplane's air data from the whole wind at its position. So that wind is
    the velocity over the ground, less the velocity through the air. Other kinds of entity show no
    angle of attack, and get the steady wind.
    """
    if "alpha_deg" not in values:
        return Wind(*_rotated(-values["sim.wind.speed_mps"], 0.0, values["sim.wind.from_deg"]))

    # The velocity through the air goes from wind axes to body axes, and then to level axes.
    in_symmetry_plane, body_right = _rotated(values["airspeed_mps"], 0.0, values["beta_deg"])
    body_forward, body_down = _rotated(in_symmetry_plane, 0.0, values["alpha_deg"])
    level_right, unrolled_down = _rotated(body_right, body_down, values["roll_deg"])
    _, level_forward = _rotated(unrolled_down, body_forward, values["pitch_deg"])
    air_north, air_east = _rotated(level_forward, level_right, values["heading_deg"])

    ground_north, ground_east = _rotated(values["ground_speed_mps"], 0.0, values["track_deg"])
    return Wind(ground_north - air_north, ground_east - air_east)
