"""The manual's examples run, and its tables keep up with the code."""

import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import evaluate
import pytest
from datasets import load_dataset_builder

from fdb_datasets import catalog
from fdb_metrics import modules
from fdb_metrics.cli.arguments import build_parser
from fdb_metrics.core.options import Options
from fdb_metrics.runs import settings

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for pattern in ("README.md", "docs/*.md", "cards/**/*.md")
    for path in ROOT.glob(pattern)
}
EXAMPLES = [(page, code) for page, text in PAGES.items() for code in re.findall(r"```python\n(.*?)```", text, re.S)]


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_example(page, code):
    assert "assert " in code
    exec(compile(code, page, "exec"), {})


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!http)(.*?)\)", text)]
    assert links
    for page, link in links:
        path, _, heading = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), (page, link)
        assert not heading or f"# {heading}\n".replace("-", " ") in target.read_text("utf-8").lower(), (page, link)


def test_each_command_in_the_manual_is_one_that_fdb_takes():
    commands = [line for text in PAGES.values() for line in re.findall(r"^ *fdb (.*)", text, re.MULTILINE)]
    assert len(commands) > 10
    for command in commands:
        build_parser().parse_args(shlex.split(command, comments=True))


def undocumented(names, page):
    return [name for name in names if f"`{name}`" not in PAGES[page]]


@pytest.mark.parametrize("name", modules.NAMES)
def test_each_key_is_on_its_card(name):
    assert undocumented(evaluate.load(name).scope.keys, f"cards/metrics/{name}.md") == []


@pytest.mark.parametrize(
    ("name", "config"), [("fdb", "v2"), ("fdb", "v3"), ("indic_fdb", "all"), ("duplex_mpe", "explicit")]
)
def test_each_column_is_on_its_card(name, config):
    assert undocumented(load_dataset_builder(name, config).info.features, f"cards/datasets/{name}.md") == []


def test_the_generated_parts_of_the_cards_are_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/update_cards.py", "--check"], check=True)


def test_each_option_column_and_split_is_documented():
    assert undocumented({*settings.NAMES} - {"repeats"}, "docs/running.md") == []
    assert undocumented([option.name for option in fields(Options)], "docs/scoring.md") == []
    assert (
        undocumented([*load_dataset_builder("fdb", "demo").info.features, *catalog.RELEASED], "cards/datasets/fdb.md")
        == []
    )
