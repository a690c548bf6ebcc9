"""Steps JSBSim's F-16, trimmed as in NASA's case 11, and prints the microseconds a step takes.

Its arguments are the step in seconds and the number of steps.
"""

import sys
import time
from collections import deque
from itertools import islice

import jsbsim

TRIM_ALTITUDE_FT = 10_013
TRIM_AIRSPEED_FPS = 565.685

step_s = float(sys.argv[1])
steps = int(sys.argv[2])
jsbsim.FGJSBBase().debug_lvl = 0
model = jsbsim.FGFDMExec(None)
model.load_model("f16")
model.set_dt(step_s)
model["ic/h-sl-ft"] = TRIM_ALTITUDE_FT
model["ic/vt-fps"] = TRIM_AIRSPEED_FPS
model["gear/gear-cmd-norm"] = model["gear/gear-pos-norm"] = 0
model["propulsion/set-running"] = -1
model.run_ic()
model["simulation/do_simple_trim"] = 1

began = time.perf_counter()
# This calls `run` from C, so that no Python is interpreted between steps.
deque(islice(iter(model.run, False), steps), maxlen=0)
taken_s = time.perf_counter() - began
assert abs(model.get_sim_time() - steps * step_s) < 1, "it stopped early"
assert abs(model["position/h-sl-ft"] - TRIM_ALTITUDE_FT) < 500, "it left its trim"
print(taken_s / steps * 1e6)
