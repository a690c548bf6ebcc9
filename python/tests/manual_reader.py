"""A reader of the manual, who saves the files that a page shows and types its commands."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

from conftest import BUS_NUMBERS, COMMAND, TIMEOUT_S, until

#: Shell functions that note each call of a program in the file `$CALLS`, and do not run it. The
#: shell still splits the words and runs its own tools. What would build or install is passed over.
NOTE_CALLS = r"""
note() { printf '%s\0' "$@" >>"$CALLS"; echo >>"$CALLS"; }
ironbird() { note ironbird "$@"; }
python() { note python "$@"; }
python3() { [ "$1" = -m ] || note python "$@"; }
grep() { note grep "$@"; }
cargo() {
  case "$*" in
  "run --release --example "*) note "examples/$4" "${@:6}" ;;
  "run --release -- "*) note examples/power_limit "${@:4}" ;;
  esac
}
for tool in . cc fgfs ln pip sleep sudo ./client scripts/{bench,build,deb,fly,test,wheel}; do
  eval "$tool() { :; }"
done
"""
#: The commands that own a bus, so that only one of them can run on it at a time.
BACKEND_COMMANDS = {"run", "replay", "qualify"}
#: The commands that act on a running simulation, which a page may take for granted.
CLIENT_COMMANDS = {
    "dis",
    "display",
    "get",
    "send",
    "set",
    "snapshot",
    "station",
    "top",
    "trace",
    "watch",
}
#: The commands and options that keep a process running until it is stopped.
LONG_RUNNING = {"watch", "trace", "station", "node", "--watch"}
#: What a command is given in place of the page's own options, so that it ends soon on any host.
QUICK_OPTIONS = {
    "qualify": {"--steps": "1", "--limit-ms": "10000"},
    "replay": {"--speed": "100"},
}
PRACTICE_BOARD = "examples/practice_board.py"


def option(words, name):
    """Returns the value that follows an option, or None."""
    return words[words.index(name) + 1] if name in words else None


def with_option(words, name, value):
    if name not in words:
        return [*words, name, value]
    index = words.index(name) + 1
    return [*words[:index], value, *words[index + 1 :]]


class Reader:
    """Someone with no hardware, on a host whose network leads nowhere else."""

    def __init__(self, folder):
        self.folder = folder
        self.logs = folder.parent / "logs"
        self.logs.mkdir()
        self.started = []
        #: The running backend of each bus, by the name that the page gives it.
        self.backends = {}
        self.board = None
        self.board_keyboard = None
        self.bus = f"test-manual-{os.getpid()}-{next(BUS_NUMBERS)}"
        self.environment = {
            **os.environ,
            "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin",
            "IRONBIRD_BUS": self.bus,
            "XDG_RUNTIME_DIR": str(self.logs),
            "CALLS": str(self.logs / "calls"),
        }
        self.enter_host = []
        # The host hides real boards and joysticks, so that no example can open one.
        set_up = [
            "ip link set lo up",
            "ip link add eth0 up type veth peer name unused",
            "ip link set unused up",
            "ip address add 10.0.0.1/24 dev eth0",
            "for port in /dev/ttyACM* /dev/ttyUSB* /dev/input/event*; do",
            '[ ! -e "$port" ] || mount --bind /dev/null "$port"',
            "done",
            "echo",
            "exec sleep 600",
        ]
        host = self.start(["unshare", "-Urnm", "sh", "-ec", "\n".join(set_up)])
        until(lambda: self.output_of(host))
        screen_options = ["-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-noreset"]
        screen = self.start(["Xvfb", "-displayfd", "1", *screen_options])
        number = until(lambda: re.search(r"^(\d+)\n", self.output_of(screen), re.MULTILINE))
        self.environment["DISPLAY"] = f":{number[1]}"
        self.enter_host = [
            "nsenter",
            "-t",
            str(host.pid),
            "-U",
            "-n",
            "-m",
            "--preserve-credentials",
        ]

    def start(self, words, stdin=subprocess.PIPE):
        """Starts a process, whose output goes to a log and which `close` will end."""
        if self.enter_host:
            words = [*self.enter_host, "env", "-C", self.folder, *words]
        with open(self.logs / f"{len(self.started)}.log", "w") as log:
            streams = {"stdin": stdin, "stdout": log, "stderr": log}
            process = subprocess.Popen(words, env=self.environment, **streams)
        self.started.append(process)
        return process

    def output_of(self, process):
        return (self.logs / f"{self.started.index(process)}.log").read_text()

    def all_output(self):
        """Returns what every command has printed, with the buses' names as the page has them."""
        text = "\n".join(map(self.output_of, self.started))
        return text.replace(f"{self.bus}-", "").replace(self.bus, "default")

    def assert_ends_with(self, process, statuses):
        assert process.wait(120) in statuses, f"{process.args}: {self.output_of(process)}"

    def wait_for_words(self, process, words):
        """Waits until a process that is to keep running has printed `words`."""
        until(lambda: words in self.output_of(process) or process.poll() is not None)
        assert words in self.output_of(process), f"{process.args}: {self.output_of(process)}"
        assert "error:" not in self.output_of(process), self.output_of(process)

    def save(self, block):
        file = self.folder / block.file
        file.parent.mkdir(exist_ok=True)
        before = file.read_text() + "\n" if block.is_appended else ""
        file.write_text(before + block.text)

    def type_commands(self, script):
        calls = Path(self.environment["CALLS"])
        calls.write_text("")
        shell = ["bash", "-ec", f"{NOTE_CALLS}{script}pwd"]
        last_folder = subprocess.check_output(
            shell, cwd=self.folder, env=self.environment, text=True
        )
        for line in calls.read_text().split("\n")[:-1]:
            program, *words = line.split("\0")[:-1]
            if program == "python":
                self.run_python(words)
            elif program == "grep":
                self.assert_ends_with(self.start([program, *words]), {0})
            else:
                self.run_ironbird(program, words)
        self.folder = Path(last_folder.splitlines()[-1])

    def run_python(self, words):
        if words == [PRACTICE_BOARD]:
            self.board_keyboard, terminal = pty.openpty()
            self.board = self.start([sys.executable, *words], stdin=terminal)
            os.close(terminal)
            self.wait_for_words(self.board, "lever=0")
            return
        if "ironbird.Client" in (self.folder / words[0]).read_text():
            self.need_backend()
        self.assert_ends_with(self.start([sys.executable, *words]), {0})

    def run_ironbird(self, program, words):
        """Runs a command, and checks that it starts or ends as that kind of command should."""
        command = words[0]
        bus = option(words, "--bus")
        if command in BACKEND_COMMANDS or command == "export":
            self.end_backend(bus)
        elif command in CLIENT_COMMANDS and not bus:
            self.need_backend()
        if command == "dis" and len(self.backends) > 1:
            self.wait_for_remote_entity()
        if bus or command == "mirror":
            words = with_option(words, "--bus", f"{self.bus}-{bus or 'default'}")
        if "--verify" not in words:
            for name, value in QUICK_OPTIONS.get(command, {}).items():
                words = with_option(words, name, value)
        if command == "station":
            words = [*words, "--log"]
        process = self.start([COMMAND.parent / program, *words])

        if command == "replay" and "--paused" in words:
            self.wait_for_words(process, "Ctrl-C ends the replay")
            self.backends[bus] = process
        elif command == "run" and "--unpaced" not in words:
            self.wait_for_words(process, "Ctrl-C ends the run")
            self.backends[bus] = process
            self.let_it_fly(bus)
        elif command == "mirror":
            self.wait_for_words(process, "Ctrl-C ends the mirror")
        elif LONG_RUNNING.intersection(words):
            self.wait_for_words(process, "\n")
            assert process.poll() is None, self.output_of(process)
        elif command == "bind":
            self.answer_bind(process, words)
        elif "--lamp-test" in words:
            self.assert_ends_with(process, {1})
            assert "no board is open" in self.output_of(process)
        else:
            self.assert_ends_with(process, {0})

    def wait_for_remote_entity(self):
        dis = [*self.enter_host, COMMAND, "dis", "--json", "--bus", self.bus]
        until(lambda: json.loads(subprocess.check_output(dis))["entities"])

    def let_it_fly(self, bus):
        """Waits for 300 frames, so that the run has something to record and to show."""
        name = f"{self.bus}-{bus}" if bus else self.bus
        get = [*self.enter_host, COMMAND, "get", "sim.frame", "--bus", name]

        def frame():
            return float(subprocess.check_output(get, text=True).split()[-1])

        last_frame = frame() + 300
        until(lambda: frame() > last_frame)

    def answer_bind(self, process, words):
        if "--port" not in words:
            self.assert_ends_with(process, {1})
            assert "there is no joystick or board to bind" in self.output_of(process)
            return
        self.wait_for_words(process, "move it fully DOWN")
        os.write(self.board_keyboard, b"9")
        self.wait_for_words(self.board, "lever=1023")
        os.write(self.board_keyboard, b"0")
        self.assert_ends_with(process, {0})

    def need_backend(self):
        if None not in self.backends:
            self.run_ironbird("ironbird", ["run", "--headless"])

    def end_backend(self, bus):
        """Ends the backend of a bus, if it has one, as Ctrl-C would."""
        if backend := self.backends.pop(bus, None):
            backend.send_signal(signal.SIGINT)
            # A test's machine may miss any budget.
            self.assert_ends_with(backend, {0, 3} if "--enforce" in backend.args else {0})

    def end_backends(self):
        for bus in list(self.backends):
            self.end_backend(bus)

    def close(self):
        for process in reversed(self.started):
            process.terminate()
            process.communicate(timeout=TIMEOUT_S)
        if self.board_keyboard:
            os.close(self.board_keyboard)
