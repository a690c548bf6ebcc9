"""A serial board with no hardware, for the tutorial. It has one lever and shows what it is sent.

It makes a pseudo-terminal, links it as `practice-board` in the working folder, and speaks the
protocol `lines` there, as an Arduino would.
"""

import os
import select
import sys
import termios
import tty
from pathlib import Path

PORT = Path("practice-board")
#: The lever's number at the end of its travel, as an Arduino's analog input gives it.
FULL_TRAVEL = 1023
REPORT_PERIOD_S = 0.1


def serve(board: int, keyboard: int) -> None:
    """Reports the lever to Ironbird and shows Ironbird's outputs, until the keyboard closes."""
    lever = 0
    outputs: dict[str, str] = {}
    unfinished_line = ""
    while True:
        readable, _, _ = select.select([board, keyboard], [], [], REPORT_PERIOD_S)
        if keyboard in readable:
            key = os.read(keyboard, 1)
            if not key:
                return
            if key.isdigit():
                lever = int(key) * FULL_TRAVEL // 9
        if board in readable:
            text = unfinished_line + os.read(board, 4096).decode(errors="replace")
            *lines, unfinished_line = text.split("\n")
            for line in filter(str.isprintable, lines):
                name, _, value = line.partition("=")
                outputs[name] = value
        try:
            os.write(board, f"lever={lever}\n".encode())
        except BlockingIOError:
            pass  # Nothing is reading the port.
        shown = "".join(f"   {name}={value}" for name, value in outputs.items())
        print(f"\rlever={lever:<4}{shown}   ", end="", flush=True)


def main() -> None:
    board, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(board, False)
    if PORT.is_symlink():
        PORT.unlink()
    PORT.symlink_to(os.ttyname(port))
    print(f"The practice board is on the port ./{PORT}")
    print("Press a digit from 0 to 9 to move its lever. Press Ctrl-C to unplug it.")

    keyboard = sys.stdin.fileno()
    settings = termios.tcgetattr(keyboard)
    tty.setcbreak(keyboard)
    try:
        serve(board, keyboard)
    except KeyboardInterrupt:
        print()
    finally:
        PORT.unlink()
        termios.tcsetattr(keyboard, termios.TCSADRAIN, settings)


if __name__ == "__main__":
    main()
