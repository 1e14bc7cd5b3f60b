"""The commands that compare runs, write reports and start the app. Each returns its exit status."""

import sys
from contextlib import redirect_stdout
from json import dumps
from pathlib import Path
from typing import Any

from fdb_datasets.copies import existing_path
from fdb_datasets.errors import FdbError
from fdb_datasets.files import write_whole
from fdb_metrics.cli.messages import say
from fdb_metrics.cli.options import parsed_options
from fdb_metrics.cli.scoring import score_status
from fdb_metrics.core.garbage import few_full_collections
from fdb_metrics.core.results import Result
from fdb_metrics.report import comparison, documents
from fdb_metrics.report.differences import print_comparison
from fdb_metrics.report.page import AUDIO_CLIPS, page
from fdb_metrics.report.sheets import System, systems_in
from fdb_metrics.runs.folder_scoring import score_under

_DOCUMENTS = {".md": documents.markdown, ".tex": documents.latex, ".csv": documents.table_of_values}
_UNTELLING = ("v1", "v1.0", "v1_0", "v1.5", "v1_5", "results", "outputs")


def _scored(
    folders: list[str], data: list[str], given: dict[str, Any], with_scenes: bool = False
) -> list[tuple[str, Result]]:
    """Each with its folder's name, or as much of its path as tells it from the others."""
    options, paths = parsed_options(given), [existing_path(folder) for folder in folders]
    names = [path.parent.name if path.name.lower() in _UNTELLING else path.name for path in paths]
    names = [name if names.count(name) == 1 else folder for name, folder in zip(names, folders, strict=True)]
    with redirect_stdout(sys.stderr):
        return [
            (name, score_under([options], path, data, None, with_scenes)[0])
            for name, path in zip(names, paths, strict=True)
        ]


@few_full_collections()
def compare(folders: list[str], data: list[str], samples: bool, json: bool, **given: Any) -> int:
    systems = [system for found in _scored(folders, data, given) for system in systems_in(*found)]
    found = comparison.compare([system.name for system in systems], [system.result for system in systems])
    if json:
        print(dumps(found.to_json(), indent=2))
    else:
        print_comparison(found, samples)
    return int(
        any(counts["unpaired"] for counts in found.counts.values())
        or any(score_status(system.result) for system in systems)
    )


@few_full_collections()
def report(
    folders: list[str], output: list[str], data: list[str], private: bool, audio_clips: int | None, **given: Any
) -> int:
    targets = [Path(name) for name in output]
    if strange := [target for target in targets if target.suffix.lower() not in (".html", *_DOCUMENTS)]:
        raise FdbError(f"{strange[0]} must end in .html, {', '.join(_DOCUMENTS)}.")
    scored = _scored(folders, data, given, any(target.suffix.lower() == ".html" for target in targets))
    status = [score_status(result) for _, result in scored]
    if min(status) == 2:
        raise FdbError("Nothing could be scored, so there is nothing to report.")
    systems = [system for found in scored for system in systems_in(*found)]
    for target in targets:
        write_report(systems, target, private, AUDIO_CLIPS if audio_clips is None else max(0, audio_clips))
    return int(any(status))


def write_report(systems: list[System], target: Path, private: bool = False, audio_clips: int = AUDIO_CLIPS) -> None:
    write = _DOCUMENTS.get(target.suffix.lower())
    text = write(systems) if write else page(systems, target.absolute().parent, audio_clips, private)
    write_whole(target, text.encode(errors="replace"))
    say(f"wrote {target.absolute()}")


def app(host: str, port: int | None, **given: Any) -> int:
    from fdb_metrics.app import launch

    launch(host, port, parsed_options(given))
    return 0
