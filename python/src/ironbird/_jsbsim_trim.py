"""A trim for straight and level flight, for aircraft with constant-speed propellers.

JSBSim's own trim runs the engines in steps of 0.5 s, in which such a propeller and its governor
diverge. This one runs them at the model's own step, with the aircraft held still.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The properties that the trim moves. Each array below has the throttle first, and then these.
_UNKNOWNS = (
    "ic/theta-rad",
    "fcs/pitch-trim-cmd-norm",
    "fcs/aileron-cmd-norm",
    "fcs/rudder-cmd-norm",
    "ic/phi-rad",
)
_FIRST_GUESS = np.array([0.7, 0.03, 0.0, 0.0, 0.0, 0.0])
_LOWER_BOUNDS = np.array([0.0, -0.2, -1.0, -1.0, -1.0, -0.2])
_UPPER_BOUNDS = np.array([1.0, 0.3, 1.0, 1.0, 1.0, 0.2])
#: The step in each unknown by which the first Jacobian is measured.
_PROBE_STEPS = np.array([0.1, 0.01, 0.02, 0.02, 0.02, 0.01])
#: The accelerations that the trim brings to zero, each with its tolerance.
_TOLERANCES = {
    "accelerations/udot-ft_sec2": 0.02,
    "accelerations/vdot-ft_sec2": 0.02,
    "accelerations/wdot-ft_sec2": 0.02,
    "accelerations/pdot-rad_sec2": 0.002,
    "accelerations/qdot-rad_sec2": 0.002,
    "accelerations/rdot-rad_sec2": 0.002,
}
_MAX_ITERATIONS = 15

_Vector = NDArray[np.float64]


def trim_level(fdm: Any, spool_engines: Callable[[float], None]) -> float | None:
    """Finds the trim by Broyden's method, and returns its throttle, or None if there is none.

    `spool_engines` runs them at a throttle until they are steady. The aircraft must be held still.
    """

    def errors_at(point: _Vector) -> _Vector:
        """The accelerations at `point`, each as a multiple of its tolerance."""
        for name, value in zip(_UNKNOWNS, point[1:], strict=True):
            fdm[name] = value
        fdm.run_ic()
        spool_engines(float(point[0]))
        return np.array([fdm[name] / tolerance for name, tolerance in _TOLERANCES.items()])

    point = _FIRST_GUESS
    # The first run also brings the engines up from their start, so its result is not used.
    errors_at(point)
    errors = errors_at(point)
    # The Jacobian is for steps that are given as multiples of the probe steps.
    probes = np.diag(_PROBE_STEPS)
    jacobian = np.column_stack([errors_at(point + probe) - errors for probe in probes])
    for _ in range(_MAX_ITERATIONS):
        if not np.isfinite(jacobian).all():
            return None
        newton_step, *_ = np.linalg.lstsq(jacobian, -errors, rcond=None)
        next_point = np.clip(point + newton_step * _PROBE_STEPS, _LOWER_BOUNDS, _UPPER_BOUNDS)
        next_errors = errors_at(next_point)
        if np.abs(next_errors).max() < 1:
            return float(next_point[0])
        step = (next_point - point) / _PROBE_STEPS
        if not step.any():
            return None
        jacobian += np.outer(next_errors - errors - jacobian @ step, step) / (step @ step)
        point = next_point
        errors = next_errors
    return None
