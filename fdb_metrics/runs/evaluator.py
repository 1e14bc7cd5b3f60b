"""From a model to its scores in one call, in the manner of `evaluate`'s other evaluators."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import datasets
import evaluate

from fdb_datasets.errors import FdbError
from fdb_metrics.core.options import Options, parse_options
from fdb_metrics.runs.folder import RunFolder
from fdb_metrics.runs.folder_scoring import score_folder
from fdb_metrics.runs.generation import generate
from fdb_metrics.runs.settings import NAMES


class FullDuplexEvaluator(evaluate.Evaluator):
    def __init__(self, task: str = "full-duplex", default_metric_name: str | None = None) -> None:
        super().__init__(task, default_metric_name)

    def predictions_processor(self, predictions: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {"predictions": predictions}

    def compute(
        self,
        model_or_pipeline: Any = None,
        data: Any = None,
        subset: str | None = None,
        split: str | None = None,
        metric: Any = None,
        *,
        data_dir: str | None = None,
        output_dir: str | None = None,
        return_samples: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """`data` is rows, or a dataset's name with its config as `subset`. Without `metric`, every figure of the
        benchmark is given. `options` are those of `generate` and of the metrics."""
        if model_or_pipeline is None or data is None:
            raise FdbError("compute needs a model and data.")
        scoring = {name: value for name, value in options.items() if name not in NAMES or name in _SHARED}
        parse_options(scoring)  # a mistake should not wait for hours of playing
        metric = self.prepare_metric(metric) if metric or self.default_metric_name else None
        if isinstance(data, str):
            data = datasets.load_dataset(data, subset, split=split, data_dir=data_dir, streaming=True)
        outputs = generate(
            model_or_pipeline, data, output_dir, **{name: options[name] for name in NAMES if name in options}
        )
        if metric is None:
            return score_folder(outputs.folder, **scoring).to_flat(lambda key: True, return_samples)
        references = _references(RunFolder(outputs.folder), [output["id"] for output in outputs])
        return metric.compute(
            **self.predictions_processor(outputs), references=references, return_samples=return_samples, **scoring
        )


_SHARED = {option.name for option in fields(Options)} - {"lead_in"}  # a lead-in is gone from the saved audio


def _references(folder: RunFolder, ids: list[str]) -> Iterator[dict[str, Any]]:
    """From the run, since `data` may be a stream that has been used up."""
    records = folder.records()
    return (folder.reference(records[name, 0]) for name in ids)
