"""Scores in a model's card (`model-index`) and in its `.eval_results/`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from huggingface_hub import EvalResult, EvalResultEntry, eval_result_entries_to_yaml
from huggingface_hub.repocard import REGEX_YAML_BLOCK
from huggingface_hub.repocard_data import eval_results_to_model_index

from fdb_datasets.errors import BadInput
from fdb_datasets.files import write_whole

from .hub import commit, talking_about
from .parquet import CARD

RESULTS = ".eval_results/fdb-eval.yaml"
TASK = "audio-to-audio"


class Score(NamedTuple):
    dataset: str  # its id on the Hub
    title: str
    config: str
    split: str
    metric: str
    value: float
    signature: str

    @property
    def task_id(self) -> str:
        """An entry of `.eval_results` has one value and no field for the metric."""
        return f"{self.config}.{self.split}.{self.metric}"


def updated_files(name: str, card: str, results: str, scores: Sequence[Score]) -> dict[str, bytes]:
    """Earlier scores on the same splits are replaced. Everything else in the two files stays."""
    block = REGEX_YAML_BLOCK.search(card)
    try:
        metadata = (yaml.safe_load(block[2]) if block else None) or {}
        (index := metadata.setdefault("model-index", [])).extend([] if index else [{"name": name}])
        places = {(score.dataset, score.config, score.split) for score in scores}
        kept = [
            item
            for item in index[0].get("results") or ()
            if tuple(map(item["dataset"].get, ("type", "config", "split"))) not in places
        ]
        entries = [
            item
            for item in yaml.safe_load(results) or ()
            if (item["dataset"]["id"], *item["dataset"]["task_id"].rsplit(".", 2)[:2]) not in places
        ]
    except (yaml.YAMLError, AttributeError, LookupError, TypeError) as error:
        raise BadInput(
            f"The metadata of {CARD}, or {RESULTS}, cannot be read, so nothing was changed: {error}"
        ) from error
    index[0]["results"] = kept + eval_results_to_model_index(name, list(map(_in_card, scores)))[0]["results"]
    entries += eval_result_entries_to_yaml(
        [EvalResultEntry(score.dataset, score.task_id, score.value, notes=score.signature) for score in scores]
    )
    body = card[block.end() :] if block else card
    return {CARD: f"---\n{_dumped(metadata)}---\n{body}".encode(), RESULTS: _dumped(entries).encode()}


def _dumped(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def _in_card(score: Score) -> EvalResult:
    place: dict[str, Any] = {"dataset_config": score.config, "dataset_split": score.split}
    return EvalResult(
        TASK, score.dataset, score.title, score.metric, score.value, metric_args={"signature": score.signature}, **place
    )


def write_to_folder(folder: Path, scores: Sequence[Score]) -> None:
    card, results = (
        (folder / name).read_text("utf-8-sig") if (folder / name).exists() else "" for name in (CARD, RESULTS)
    )
    for name, content in updated_files(folder.absolute().name, card, results, scores).items():
        write_whole(folder / name, content)


def write_to_hub(repository: str, scores: Sequence[Score]) -> None:
    with talking_about(repository) as api:
        names = api.list_repo_files(repository)
        card, results = (
            Path(api.hf_hub_download(repository, name)).read_text("utf-8-sig") if name in names else ""
            for name in (CARD, RESULTS)
        )
        commit(api, repository, "model", updated_files(repository.rpartition("/")[2], card, results, scores))
