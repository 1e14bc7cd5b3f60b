"""The `evaluate.Metric` that every module extends.

Inputs never pass through evaluate's Arrow layer, which rounds floats and refuses streams. Each process scores its own
samples, and only the verdicts are handed to the stock `compute`, which gathers them across processes.
"""

import abc
import inspect
import json
from typing import Any

import datasets
import evaluate
import msgspec

from fdb_datasets import citations
from fdb_datasets.errors import BadInput
from fdb_metrics.core.garbage import few_full_collections
from fdb_metrics.core.options import Options, parse_options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.modules.pairing import Pairs
from fdb_metrics.modules.scope import Scope
from fdb_metrics.scoring.summary import summarise, warn_of_gaps
from fdb_metrics.scoring.verdicts import find_verdicts
from fdb_metrics.tasks import TASKS

__all__ = ["Metric", "Scope", "citations", "keys_of"]

_INPUTS = """
Args:
    predictions: per sample, audio (a path, {array, sampling_rate} or (tensor, rate)), a word-timed transcript
        ({text, chunks}), a dict of those and the fields on the metric's card, or None for no output.
    references: dataset rows, or dicts with the columns that the metric reads.
    return_samples: also return each sample's verdict and reason.
    Options: {options}.
Returns:
    {keys}, each with _ci and _n; the counts of samples; and the signature.
"""


def keys_of(*tasks: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(measure.key for task in tasks for measure in TASKS[task].measures))


class Metric(evaluate.Metric, abc.ABC):
    @property
    @abc.abstractmethod
    def scope(self) -> Scope: ...

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if misplaced := kwargs.keys() - inspect.signature(evaluate.Metric).parameters.keys():
            raise BadInput(f"Pass {', '.join(sorted(misplaced))} to compute(), not to evaluate.load().")
        if kwargs.get("config_name") not in (None, "default"):
            raise BadInput("This metric has no configs. Pass options such as protocol= to compute().")
        alone = kwargs.get("num_process", 1) == 1
        # One process needs no lock files. Several must wait for the slowest to finish transcribing.
        super().__init__(*args, **{"timeout": 3600} | kwargs | ({"keep_in_memory": True} if alone else {}))
        self._pairs = Pairs(self.scope)
        self._awaiting_retry = False

    def _info(self) -> evaluate.MetricInfo:
        inputs = _INPUTS.replace("{options}", ", ".join(Options.__annotations__))
        return evaluate.MetricInfo(
            description=type(self).__doc__,
            citation=self.scope.citation,
            inputs_description=inputs.replace("{keys}", ", ".join(self.scope.keys)),
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def __len__(self) -> int:
        return len(self._pairs.cases)

    def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
        """Add one prediction and its reference."""
        # `evaluate.combine` spells the two arguments in the plural.
        prediction, reference = plural.pop("predictions", prediction), plural.pop("references", reference)
        self.add_batch(predictions=[prediction], references=[reference], **plural)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **options: Any) -> None:
        """Add predictions and their references."""
        if options:
            raise BadInput(f"Pass {', '.join(options)} to compute(), not to add() or add_batch().")
        if self._awaiting_retry:  # the samples of a failed compute must not join another result
            self._pairs, self._awaiting_retry = Pairs(self.scope), False
        with few_full_collections():
            self._pairs.add(predictions, references)

    def compute(self, *, predictions: Any = None, references: Any = None, **given: Any) -> dict[str, Any] | None:
        """Score the samples given here and those added before. After an error, a bare call tries them again."""
        try:
            return_samples = bool(given.pop("return_samples", False))
            options = parse_options(given | {"prosody": self.scope.prosody})
            if predictions is not None or references is not None:
                self.add_batch(predictions=predictions, references=references)
            if not self._pairs.cases and self.num_process == 1:
                raise BadInput("There is nothing to score: pass predictions and references, or add() some first.")
            result = self._gathered(options, return_samples)
        except BaseException:
            self._awaiting_retry = True
            raise
        self._pairs, self._awaiting_retry = Pairs(self.scope), False
        return result

    @few_full_collections()
    def _gathered(self, options: Options, return_samples: bool) -> Any:
        (verdicts,) = find_verdicts(self._pairs.cases, [options], self.scope.reports, stop_on_stereo=True)
        encoded = [json.dumps(msgspec.to_builtins(verdict)) for verdict in verdicts]
        super().add_batch(predictions=encoded, references=[""] * len(encoded))
        return super().compute(options=options, return_samples=return_samples)

    def _compute(self, predictions: list[str], references: Any, options: Options, return_samples: bool) -> Any:
        result = summarise([msgspec.convert(json.loads(verdict), Verdict) for verdict in predictions], options)
        warn_of_gaps(result, self.scope.reports)
        return result.to_flat(self.scope.reports, return_samples)
