"""Rewrite the parts of the cards that come from the code: metadata, tables of configs, fields and keys, citations.

python scripts/update_cards.py
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import datasets
import evaluate
import yaml

from fdb_datasets import indic
from fdb_datasets.benchmarks import BENCHMARKS
from fdb_datasets.licences import terms_of
from fdb_metrics import modules
from fdb_metrics.tasks import TASKS

CARDS = Path(__file__).parents[1] / "cards"
MARK = "<!-- The rest of this card is written by scripts/update_cards.py. -->"


def table(headings: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def kind(feature: object) -> str:
    if isinstance(feature, dict):
        return "{" + ", ".join(f"{name}: {kind(part)}" for name, part in feature.items()) + "}"
    if isinstance(feature, datasets.List):
        return f"list of {kind(feature.feature)}"
    return feature.dtype if isinstance(feature, datasets.Value) else type(feature).__name__


def cited(citations: list[str]) -> str:
    return "## BibTeX\n\n```bibtex\n" + "\n".join(filter(None, dict.fromkeys(citations))) + "\n```\n"


def dataset_parts(name: str) -> tuple[dict, str]:
    own = {key: found for key, found in BENCHMARKS.items() if found.dataset == name}
    infos = {key: found.builder(found.configs[0], None).info for key, found in own.items()}
    configs, fields = [], {}
    for key, found in own.items():
        for terms in dict.fromkeys(terms_of(key, split) for split in found.splits):
            splits = ", ".join(f"`{split}`" for split in found.splits if terms_of(key, split) == terms)
            configs.append(
                [
                    ", ".join(f"`{config}`" for config in found.configs),
                    splits,
                    terms.licence or f"not published: {terms.why_not}",
                ]
            )
        for column, feature in infos[key].features.items():
            fields.setdefault((column, kind(feature)), []).append(key)
    metadata = {
        "pretty_name": {"fdb": "Full-Duplex-Bench", "indic_fdb": "IndicFDB", "duplex_mpe": "Duplex-MPE"}[name],
        "license": sorted(
            {terms_of(key, split).licence or "other" for key, found in own.items() for split in found.splits}
        ),
        "language": list(indic.LANGUAGES.values()) if name == "indic_fdb" else ["en"],
        "task_categories": ["audio-to-audio"],
        "tags": ["audio", "full-duplex", "benchmark"],
    }
    rows = [[f"`{column}`", found, ", ".join(keys)] for (column, found), keys in fields.items()]
    width = 3 if len(own) > 1 else 2
    types = table(["Field", "Type", "In"][:width], [row[:width] for row in rows])
    text = f"## Licences\n\n{table(['Configs', 'Splits', 'Licence'], configs)}\n## Types\n\n{types}\n"
    return metadata, text + cited([info.citation for info in infos.values()])


def metric_parts(name: str) -> tuple[dict, str]:
    scope = evaluate.load(name).scope
    tasks_by_row = defaultdict(list)
    for task in scope.tasks:
        for measure in TASKS[task].measures:
            if scope.reports(measure.key) and not measure.is_diagnostic:
                row = (f"`{measure.key}`", measure.better or "neither", "yes" if measure.needs_judge else "no")
                tasks_by_row[row].append(f"`{task}`")
    rows = [[*row, ", ".join(tasks)] for row, tasks in tasks_by_row.items()]
    metadata = {"title": name, "sdk": "gradio", "sdk_version": "6.34.0", "python_version": "3.11", "app_file": "app.py"}
    metadata |= {"license": "apache-2.0", "tags": ["evaluate", "metric", "fdb-eval"]}
    tasks = " or ".join(f"`{task}`" for task in scope.tasks)
    text = f"## At a glance\n\nIt scores rows whose task is {tasks}. The code is under Apache-2.0.\n\n"
    text += table(["Key", "Better", "Needs a judge", "Tasks"], rows) + "\n" if rows else ""
    return metadata, text + cited([scope.citation])


def cards() -> Iterator[tuple[Path, str]]:
    parts = {
        f"datasets/{name}": dataset_parts(name)
        for name in dict.fromkeys(found.dataset for found in BENCHMARKS.values())
    }
    for name, (metadata, generated) in (
        parts | {f"metrics/{name}": metric_parts(name) for name in modules.NAMES}
    ).items():
        path = CARDS / f"{name}.md"
        written = re.sub(r"\A---\n.*?\n---\n", "", path.read_text("utf-8"), flags=re.DOTALL).partition(MARK)[0].strip()
        header = yaml.safe_dump(metadata, sort_keys=False, default_flow_style=None)
        yield (
            path,
            f"---\n{header}---\n\n{written}\n\n{MARK}\n\n{generated}",
        )


if __name__ == "__main__":
    stale = [(path, text) for path, text in cards() if path.read_text("utf-8") != text]
    if "--check" in sys.argv and stale:
        sys.exit(f"Out of date: {', '.join(path.name for path, _ in stale)}")
    for path, text in stale:
        path.write_text(text, "utf-8")
