"""Recognising each benchmark's official output layout."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fdb_datasets.errors import BadInput
from fdb_datasets.walk import list_directory
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Case
from fdb_metrics.runs.layouts import clips, dialogue, indic, labels, mpe, own, tool_use
from fdb_metrics.runs.layouts.tree import Tree

# The v1 reader comes last, because it would take the others' folders for subsets under names of their own.
_READERS = (
    own.read_cases,
    mpe.read_cases,
    tool_use.read_cases,
    indic.read_cases,
    dialogue.read_cases,
    clips.read_cases,
)
_LAYOUTS = f"""Expected one of:
  v1.0, v1.5  <subset>/<id>/output.wav or output.json, where <subset> is one of {clips.SUBSETS},
              or where each sample has its annotation file
  v2          <Split>/<id>/A.wav and B.wav, or the judge's <Split>/<id>.json
  v3          <recording>/result_<provider>.json
  IndicFDB    <language>/<task>/<sample>/output.wav
  Duplex-MPE  report.json
  a folder that fdb run wrote"""


def read_cases(root: Path, data: Sequence[Path], options: Options, label_path: Path | None = None) -> list[Case]:
    if not root.is_dir():
        raise BadInput(f"{root} is not a folder. If it is an archive, unpack it first.")
    tree = Tree(root, list_directory(root), data, options, label_path)
    cases = [case for read in _READERS for case in read(tree)]
    cases = labels.attach(cases or labels.lone_behaviour_labels(tree), tree)
    if not cases:
        raise BadInput(f"{root} holds no outputs of a benchmark. {_LAYOUTS}")
    if repeated := [name for name, count in Counter(case.reference.id for case in cases).items() if count > 1]:
        raise BadInput(f"{root} holds {repeated[0]} more than once. Name the folder of the run that you mean.")
    return cases
