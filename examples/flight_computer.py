"""What a flight computer sends: here, one UAV that flies a circle 30 m up.

ironbird run formation --set 'node.fc={address="127.0.0.1", uavs=["ownship"]}'
"""

import itertools
import math
import socket
import struct
import sys
import time

hub = ("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 14600)
link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
start = time.monotonic()
for sequence in itertools.count():
    ms = int((time.monotonic() - start) * 1000)
    turn = ms / 10_000 % math.tau
    state = (20 * math.sin(turn), 20 - 20 * math.cos(turn), -30, turn, 0, 0)
    link.sendto(struct.pack("<HI6f", sequence % 2**16, ms % 2**32, *state), hub)
    time.sleep(0.02)
