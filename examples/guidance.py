"""A guidance law from Python: the drones of a swarm whirl around their middle.

ironbird run formation --set swarm.ring.count=12 --set camera.entity=ring
"""

import numpy as np

import ironbird

with ironbird.Client(rate_hz=20) as client:
    while client.wait(1.0):
        places = client.swarm("ring").drones["position_ned_m"]
        for member, out in enumerate(places - places.mean(axis=0), start=1):
            velocity = np.cross([0, 0, 0.2], out)
            client.send(
                "formation.steer",
                formation="ring",
                member=member,
                velocity_ned_mps=velocity.tolist(),
            )
