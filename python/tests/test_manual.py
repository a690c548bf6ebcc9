"""The manual is true: its examples run and print what it shows, and its links lead somewhere."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import jsonschema
import pytest
from conftest import COMMAND, ROOT
from manual_pages import PAGES, blocks_of, name_of
from manual_reader import Reader

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

#: What a page shows and the output need not have: a gap, and words that depend on the host's speed.
UNCHECKED = r"^…$|PASSED: the run held its real-time budget\.| The longest delay was .*"
#: A number, with its unit if it is a time.
NUMBER = r"-?\d+(?:\.\d+)?(?: (?:µs|ms|s)\b)?"


@pytest.fixture
def reader(tmp_path):
    """A reader of the manual, in a clone that has the files that the manual takes for granted."""
    if subprocess.run(["unshare", "-Urnm", "true"], check=False).returncode != 0:
        pytest.skip("needs user namespaces")
    clone = tmp_path / "ironbird"
    shutil.copytree(ROOT / "examples", clone / "examples")
    shutil.copy(ROOT / "Cargo.lock", clone)
    (clone / "rig.toml").write_text("include = ['circuit']")
    with zipfile.ZipFile(clone / "my-show.zip", "w") as show:
        for left_m in [0, 5]:
            show.writestr(f"{left_m}.csv", f"0,0,{left_m},0\n5000,0,{left_m},5\n")
    (clone / "srtm").mkdir()
    (clone / "srtm/N47E011.hgt").write_bytes(bytes(2 * 1201**2))
    reader = Reader(clone)
    yield reader
    reader.close()


def has_examples(page):
    # The scenarios of a page that needs an RTI are only checked against the schema.
    if any(block.needs_rti for block in blocks_of(page)):
        return False
    return any(
        block.is_scenario or (block.language == "sh" and "ironbird " in block.text)
        for block in blocks_of(page)
    )


def without_numbers(text):
    return re.sub(r"[ \t]+", " ", re.sub(NUMBER, "N", text))


def fly_briefly(reader, block):
    """Flies a part of a scenario that its page gives no command for."""
    (reader.folder / "part.toml").write_text(block.text)
    (reader.folder / "whole.toml").write_text("include = ['circuit', 'part.toml']")
    options = ["--headless", "--duration", "0.01", "--bus", f"{reader.bus}-part"]
    reader.assert_ends_with(reader.start([COMMAND, "run", "whole.toml", *options]), {0})


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_examples_run_and_print_what_the_page_shows(page, reader):
    shown_lines = []
    for block in blocks_of(page):
        if block.file:
            reader.save(block)
        elif block.is_scenario:
            fly_briefly(reader, block)
        elif block.language == "sh":
            reader.type_commands(block.text)
        elif block.language == "output":
            shown_lines += block.text.splitlines()
    reader.end_backends()

    printed = without_numbers(reader.all_output())
    for line in shown_lines:
        assert without_numbers(re.sub(UNCHECKED, "", line)) in printed, reader.all_output()


def test_plug_in_recipe_shows_the_example_that_the_tests_build():
    blocks = blocks_of(ROOT / "docs/recipes/plugin.md")
    [source] = [block.text for block in blocks if block.file == "src/main.rs"]
    assert source == (ROOT / "examples/power_limit.rs").read_text()


def test_troubleshooting_quotes_messages_that_the_product_has():
    folders = ["src", "runtime", "io", "display"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.rs")]
    source = "".join(file.read_text() for file in files)
    # A string of Rust may go on after a backslash at the end of its line.
    source = re.sub(r"\\\n\s*", "", source)
    quotations = re.findall("^> (.*)", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert quotations
    for quotation in quotations:
        pattern = r"\{[^}]*\}".join(map(re.escape, quotation.split("…")))
        assert re.search(pattern, source), quotation


def test_every_page_is_linked_from_the_readme():
    readme = (ROOT / "README.md").read_text()
    for page in PAGES[1:]:
        assert f"]({page.relative_to(ROOT)})" in readme, page.name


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
    texts += [block.text for page in PAGES for block in blocks_of(page) if block.is_scenario]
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
