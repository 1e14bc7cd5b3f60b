"""What the app does, apart from its widgets. Each method returns HTML in which all text is escaped."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from fdb_datasets import catalog, demo
from fdb_datasets.errors import BadInput, FdbError
from fdb_metrics.app.uploads import Workspace, take_archive, take_audio
from fdb_metrics.core.options import Options, checked_options
from fdb_metrics.core.statistics import Estimate
from fdb_metrics.report.comparison import Comparison, compare
from fdb_metrics.report.figures import ARROWS, heading, shown, shown_p, shown_range
from fdb_metrics.report.page import page
from fdb_metrics.report.sheets import System, systems_in
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.runs.generation import play_demo

ALL_BASELINES = "the three baselines"
MAX_CHANGES = 50
CLIPS = sorted(path.parent.relative_to(demo.CLIPS).as_posix() for path in demo.CLIPS.glob("*/*/input.flac"))


class Desk:
    def __init__(self, options: Options) -> None:
        self._options, self._root = options, Path(tempfile.mkdtemp(prefix="fdb-app-"))
        weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        play_demo(self._root)
        self._baselines = {ALL_BASELINES: self._root} | {path.name: path for path in sorted(self._root.iterdir())}

    def names(self, visitor: Workspace) -> list[str]:
        return [*self._baselines, *visitor.runs]

    def browse(
        self, visitor: Workspace, name: str, protocol: str = "corrected", seconds: float = 1.0, words: int | None = None
    ) -> tuple[str, str]:
        """The report, and the verdicts that these settings change."""
        moved = checked_options(
            {
                "protocol": protocol,
                "backchannel_seconds": None if seconds == 1 else seconds,
                "backchannel_words": words,
            },
            Options,
        )
        options = replace(self._options, **moved)
        systems = self._systems(visitor, name, options, with_scenes=True)
        report = escape(self._scrubbed(visitor, page(systems, private=name in visitor.runs)))  # the upload is their own
        frame = f'<iframe title="Report" class="report" sandbox="allow-scripts" srcdoc="{report}"></iframe>'
        if options == self._options:
            return frame, "<p>These are the benchmark's own thresholds. Move one to see which verdicts change.</p>"
        pairs = zip(self._systems(visitor, name, self._options), systems, strict=True)
        changes = [
            (new.name, change) for old, new in pairs for change in compare(["", ""], [old.result, new.result]).changes
        ]
        rows = [(f"{system}: {change.id}", change.verdicts[1].reason) for system, change in changes]
        return frame, self._scrubbed(visitor, _changes(rows, ["Clip", "Now"]))

    def compare(self, visitor: Workspace, first: str, second: str) -> str:
        sides = [self._systems(visitor, name, self._options) for name in (first, second)]
        if any(len(systems) > 1 for systems in sides):
            raise FdbError("Choose two runs of one system each.")
        return self._scrubbed(visitor, _comparison(compare([first, second], [systems[0].result for systems in sides])))

    def add_audio(self, visitor: Workspace, clip: str, upload: Path) -> str:
        """A model's output for one of the demo's clips. Returns the new run's name."""
        if clip not in CLIPS:
            raise FdbError("Choose the clip that the model heard.")
        subset = clip.partition("/")[0]
        with visitor.new_run(name := f"your audio for {clip}") as folder:
            take_audio(upload, folder / clip / "output.wav")
            shutil.copytree(demo.CLIPS / clip, folder / clip, dirs_exist_ok=True)
            if subset == catalog.BACKCHANNEL:
                shutil.copy(demo.CLIPS / subset / catalog.ICC_DISTRIBUTION.name, folder / subset)
        return name

    def add_archive(self, visitor: Workspace, upload: Path) -> str:
        with visitor.new_run(name := f"your run {upload.stem[:60]}") as folder:
            take_archive(upload, folder)
        return name

    def _systems(self, visitor: Workspace, name: str, options: Options, with_scenes: bool = False) -> list[System]:
        if (folder := (self._baselines | visitor.runs).get(name)) is None:
            raise BadInput("There is no such run.")
        return systems_in(name, score_under([options], folder, with_scenes=with_scenes)[0])

    def _scrubbed(self, visitor: Workspace, text: str) -> str:
        return without_paths(text, [*visitor.runs.values(), self._root])


def without_paths(text: str, folders: Iterable[Path]) -> str:
    """Messages name files by their place on the server."""
    for folder in (*folders, Path(tempfile.gettempdir())):
        text = text.replace(f"{folder}/", "").replace(str(folder), "the upload")
    return text


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f'<div class="figures"><table>{line("th", headings)}{"".join(line("td", row) for row in rows)}</table></div>'


def _changes(rows: Sequence[Sequence[str]], headings: Sequence[str]) -> str:
    title = f"<p><b>Verdicts that changed: {len(rows)}</b></p>"
    return title + (f'<div class="changes">{_table(headings, rows[:MAX_CHANGES])}</div>' if rows else "")


def _comparison(found: Comparison) -> str:
    rows = [
        [
            group.replace("_", " "),
            f"{heading(figure.measure)} {ARROWS[figure.measure.better]}",
            *(shown(Estimate(value, 0)) for value in figure.values),
            shown(figure.differences[0]),
            shown_range(figure.differences[0]),
            shown_p(figure.differences[0].extras.get("p")),
        ]
        for group, figures in found.groups.items()
        for figure in figures
        if not figure.measure.is_diagnostic and set(figure.values) != {None}
    ]
    changes = [(change.id, *(verdict.reason for verdict in change.verdicts)) for change in found.changes]
    parts = ", ".join(found.signature_differences) or "nothing"
    table = _table(["Subset", "Figure", *found.names, "Difference", "95% interval", "p"], rows)
    return f"{table}<p>The signatures differ in: {escape(parts)}.</p>{_changes(changes, ['Clip', *found.names])}"
