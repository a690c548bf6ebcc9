"""The wind that an entity meets, with the run's layers and gusts."""

import math
from collections.abc import Mapping


def _turned(first: float, second: float, angle_deg: float) -> tuple[float, float]:
    """A vector in a plane, turned from its first axis towards its second."""
    sin, cos = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    return first * cos - second * sin, first * sin + second * cos


def wind_mps(values: Mapping[str, float]) -> tuple[float, float]:
    """Towards the north and the east.

    The loop works out an aeroplane's air data from the whole wind at its place. So that wind is
    the velocity over the ground, less the velocity through the air. Other kinds of entity show no
    angle of attack, and get the steady wind.
    """
    if "alpha_deg" not in values:
        return _turned(-values["sim.wind.speed_mps"], 0.0, values["sim.wind.from_deg"])
    symmetric, right = _turned(values["airspeed_mps"], 0.0, values["beta_deg"])
    forward, down = _turned(symmetric, 0.0, values["alpha_deg"])
    right, down = _turned(right, down, values["roll_deg"])
    down, forward = _turned(down, forward, values["pitch_deg"])
    air_north, air_east = _turned(forward, right, values["heading_deg"])
    north, east = _turned(values["ground_speed_mps"], 0.0, values["track_deg"])
    return north - air_north, east - air_east
