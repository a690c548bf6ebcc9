"""The manual is true: its commands run, its links lead somewhere, and its files match the schemas."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile

import jsonschema
import pytest
from conftest import BUS_NUMBERS, COMMAND, ROOT, TIMEOUT_S, until

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
#: Shell functions that note each call of the product in the file `calls`, and do not run it. The
#: shell still splits the words and runs its own tools. What would build or install is passed over.
NOTE_CALLS = r"""
note() { printf '%s\0' "$@" >>calls; echo >>calls; }
ironbird() { note ironbird "$@"; }
cargo() { if [ "$1 $3" = "run --example" ]; then note "examples/$4" "${@:6}"; fi; }
for tool in cc pip fgfs sudo ./client scripts/{fly,test,deb,build,wheel}; do eval "$tool() { :; }"; done
"""
#: The commands that own the bus, so that only one of them can run at a time.
BACKEND_COMMANDS = {"run", "replay", "qualify"}
#: The commands and options that keep a process running until it is stopped.
LONG_RUNNING = {"watch", "trace", "station", "mirror", "node", "--watch"}
#: The arguments that a command needs, besides the page's, to print something or to end soon.
EXTRA_ARGUMENTS = {
    "station": ["--log"],
    "qualify": ["--steps", "1", "--limit-ms", "10000", "--set", "world.terrain=none"],
}


def code_blocks(page, language):
    """Returns the text of each fenced block of one language on a page."""
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def is_manifest(block):
    """Returns whether a block of TOML is a crate's manifest, and so is no scenario."""
    return block.startswith("[package]")


class Reader:
    """Someone who types a page's commands, on a host whose only network is its own loopback."""

    def __init__(self, folder):
        self.folder = folder
        self.backend = None
        self.started = []
        self.bus = f"test-manual-{os.getpid()}-{next(BUS_NUMBERS)}"
        network = "ip link set lo up && ip address add 10.0.0.1/32 dev lo && echo && exec sleep 600"
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin"
        self.environment = {**os.environ, "PATH": path, "IRONBIRD_BUS": self.bus}
        self.host = self.start(["unshare", "-Urn", "sh", "-c", network])
        until(lambda: self.output_of(self.host))
        screen = self.start(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"])
        number = until(lambda: re.search(r"^(\d+)\n", self.output_of(screen), re.MULTILINE))
        self.environment["DISPLAY"] = f":{number[1]}"

    def start(self, words):
        """Starts a process, whose output goes to a log and which `close` will end."""
        with open(self.folder / f"{len(self.started)}.log", "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(words, cwd=self.folder, env=self.environment, **streams)
        self.started.append(process)
        return process

    def output_of(self, process):
        return (self.folder / f"{self.started.index(process)}.log").read_text()

    def assert_ends_with(self, process, statuses):
        assert process.wait(120) in statuses, f"{process.args}: {self.output_of(process)}"

    def end_backend(self):
        """Ends the running backend, if there is one, as Ctrl-C would."""
        if self.backend:
            self.backend.send_signal(signal.SIGINT)
            # A test's machine may miss any budget.
            self.assert_ends_with(self.backend, {0, 3} if "--enforce" in self.backend.args else {0})
        self.backend = None

    def run(self, program, command, *words):
        """Runs a command, and checks that it starts or ends as that kind of command should."""
        if command in BACKEND_COMMANDS:
            self.end_backend()
        extra = (
            ["--bus", f"{self.bus}-wall"]
            if command == "mirror"
            else EXTRA_ARGUMENTS.get(command, [])
        )
        enter = ["nsenter", "-t", str(self.host.pid), "-U", "-n", "--preserve-credentials"]
        process = self.start([*enter, COMMAND.parent / program, command, *words, *extra])
        if command == "run":
            until(lambda: "Ctrl-C" in self.output_of(process) or process.poll() is not None)
            self.backend = process
        elif LONG_RUNNING & {command, *words}:
            until(lambda: self.output_of(process))
            assert process.poll() is None, self.output_of(process)
            assert "error:" not in self.output_of(process)
        elif command == "bind":
            self.assert_ends_with(process, {1})
            assert "there is no joystick or board to bind" in self.output_of(process)
        else:
            self.assert_ends_with(process, {0})

    def close(self):
        for process in reversed(self.started):
            process.terminate()
            process.wait(TIMEOUT_S)


@pytest.fixture
def reader(tmp_path):
    """A reader of the manual, who has the files that the manual takes its reader to have."""
    if subprocess.run(["unshare", "-Urn", "true"], check=False).returncode != 0:
        pytest.skip("needs user namespaces")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ["my-cockpit.toml", "rig.toml"]:
        (tmp_path / name).write_text("include = ['circuit']\nchannel.front.size_px = [160, 120]")
    with zipfile.ZipFile(tmp_path / "my-show.zip", "w") as show:
        for left_m in [0, 5]:
            show.writestr(f"{left_m}.csv", f"0,0,{left_m},0\n5000,0,{left_m},5\n")
    (tmp_path / "srtm").mkdir()
    (tmp_path / "srtm/N47E011.hgt").write_bytes(bytes(2 * 1201**2))
    reader = Reader(tmp_path)
    yield reader
    reader.close()


def has_commands(page):
    return any(
        re.search("^(ironbird|cargo run) ", block, re.MULTILINE)
        for block in code_blocks(page, "sh")
    )


@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=lambda page: page.name)
def test_commands_do_their_work(page, reader):
    script = NOTE_CALLS + "".join(code_blocks(page, "sh"))
    subprocess.run(["bash", "-ec", script], cwd=reader.folder, check=True)
    calls = [line.split("\0")[:-1] for line in (reader.folder / "calls").read_text().split("\n")]
    scenario = "formation" if page.name == "formations.md" else "rig.toml"
    for program, command, *words in filter(None, calls):
        # Most commands need a run to act on, which the page takes for granted.
        if not reader.backend and command not in BACKEND_COMMANDS:
            reader.run(
                "ironbird", "run", scenario, "--headless", "--set", "dis.listen=0.0.0.0:3000"
            )
        reader.run(program, command, *words)
    reader.end_backend()


def test_links_lead_to_files_and_headings():
    def anchor(heading):
        return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")

    for page in PAGES:
        for path, fragment in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if fragment:
                headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
                assert fragment in map(anchor, headings), f"{page.name}: {path}#{fragment}"


def validator(*options):
    """Returns a validator for what `ironbird schema` prints, which must be a valid schema."""
    schema = json.loads(subprocess.check_output([COMMAND, "schema", *options]))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_every_scenario_and_type_here_matches_its_schema():
    scenarios = validator()
    types = validator("--types")
    folders = ["configs/scenarios", "examples", "tests"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.toml")]
    texts = [file.read_text() for file in [*files, ROOT / "configs/cockpit.toml"]]
    texts += [text for page in PAGES for text in code_blocks(page, "toml") if not is_manifest(text)]
    for text in texts:
        scenarios.validate(tomllib.loads(text))
    for file in ROOT.glob("configs/types/*.toml"):
        types.validate(tomllib.loads(file.read_text()))
    types.validate(tomllib.loads("parent = 'trainer'\nengine = false\ncontact.nose = false"))


@pytest.mark.parametrize(
    "mistake",
    [
        "rate = 100",
        "entity.a.trim = 'yes'",
        "entity.a.components = [{ type = 'threshold', abov = 1 }]",
        "joystick.s.buttons.1.shifted.too = 'sim.frozen'",
        "serial.p.protocol = 'line'",
        "property.sim.a.b.type = 'boolean'",
        "type.mine.engine.power_kw = 1",
        "budget.channel.front.limit_ms = 40",
    ],
)
def test_schema_finds_the_mistakes_that_the_command_does(mistake, tmp_path):
    (tmp_path / "s.toml").write_text(f"include = ['circuit']\n{mistake}")
    assert subprocess.run([COMMAND, "check", tmp_path / "s.toml"], check=False).returncode == 2
    assert not validator().is_valid(tomllib.loads(mistake))
