"""Reads the manual's pages, and finds the examples in them."""

import re
from typing import NamedTuple

from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
#: A fenced block, with the paragraph that comes before it.
BLOCK = re.compile(r"((?:^[^`\n].*\n|^`[^`].*\n)*)\n```(\w+).*\n((?:.*\n)*?)```$", re.MULTILINE)
FILE_INSTRUCTION = re.compile(r"([Ss]ave this as|[Aa]dd these lines to the end of) `([^`]+)`")


class Block(NamedTuple):
    language: str
    text: str
    #: The file in which the page tells its reader to put the block.
    file: str | None
    is_appended: bool

    @property
    def is_scenario(self):
        return self.language == "toml" and self.file != "Cargo.toml"

    @property
    def needs_rti(self):
        return self.is_scenario and "[hla]" in self.text


def blocks_of(page):
    blocks = []
    for paragraph, language, text in BLOCK.findall(page.read_text()):
        instruction = FILE_INSTRUCTION.search(" ".join(paragraph.split()))
        verb, file = instruction.groups() if instruction else ("", None)
        blocks.append(Block(language, text, file, "these lines" in verb))
    assert 2 * len(blocks) == page.read_text().count("```"), f"{page.name}: a block is not read"
    return blocks


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")
