"""How far each figure moves with the choices that papers make differently."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import TRANSLATION
from fdb_metrics.core.results import Result
from fdb_metrics.core.words import spoken_text
from fdb_metrics.tasks import CLIP_TASKS, TASKS

# By the official arithmetic, since that is what the papers started from.
PUBLISHED_THRESHOLDS: dict[str, dict[str, Any]] = {
    "the paper's under two words": {"backchannel_seconds": 1.0, "backchannel_words": 1},
    "Raon-Speech's 1.5 s, 5 words": {"backchannel_seconds": 1.5, "backchannel_words": 5},
}
BASE = "as scored"


@dataclass(frozen=True)
class Sensitivity:
    variants: dict[str, Result]  # the first is the result itself
    agreement: dict[str, dict[str, Any]]  # by variant: WER or kappa against the first

    def figures(self) -> dict[str, dict[str, dict[str, float]]]:
        """By group and key, each variant's value. One that lacks samples or verdicts of the first has none."""
        found: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for name, group in self.variants[BASE].groups.items():
            for label, result in self.variants.items():
                own = result.groups.get(name)
                if (
                    own is None
                    or own.counts["failed"] + own.counts["missing"] > group.counts["failed"] + group.counts["missing"]
                ):
                    continue
                lacks_verdicts = own.counts["unjudged"] > group.counts["unjudged"] and label not in self.agreement
                for measure in TASKS[group.task].measures:
                    value = own.metrics[measure.key].value
                    if value is not None and not measure.is_diagnostic and not (lacks_verdicts and measure.needs_judge):
                        found[name][measure.key][label] = value
        return found

    def to_json(self) -> dict[str, Any]:
        results = {
            group: {
                key: {"values": values, "min": min(values.values()), "max": max(values.values())}
                for key, values in keys.items()
            }
            for group, keys in self.figures().items()
        }
        signatures = {label: result.signature for label, result in self.variants.items()}
        return {"signatures": signatures, "results": results, "agreement": self.agreement}


def examine(
    score: Callable[[Sequence[Options]], list[Result]],
    options: Options,
    recognisers: Sequence[Any],
    judges: Sequence[Any],
) -> Sensitivity:
    """`recognisers` and `judges` are all that were named, including the first ones, which are in `options`."""
    other = "official" if options.protocol == "corrected" else "corrected"
    rules = {BASE: options, f"{other} protocol": replace(options, protocol=other)}  # type: ignore[arg-type]
    rules |= {label: replace(options, protocol="official", **rule) for label, rule in PUBLISHED_THRESHOLDS.items()}
    variants = dict(zip(rules, score(list(rules.values())), strict=True))
    base, agreement = variants[BASE], {}
    if not any(group.task in CLIP_TASKS for group in base.groups.values()):
        variants = {label: result for label, result in variants.items() if label not in PUBLISHED_THRESHOLDS}
    is_supplied = any("supplied" in verdict.sources.get("asr", ()) for verdict in base.samples)
    for asr in recognisers[0 if is_supplied else 1 :]:
        (variants[f"ASR {asr}"],) = score([replace(options, asr=asr, retranscribe=True)])
        agreement[f"ASR {asr}"] = _word_error_rate(base, variants[f"ASR {asr}"])
    for judge in judges[1:]:
        (variants[f"judge {judge}"],) = score([replace(options, judge=judge)])
        agreement[f"judge {judge}"] = {"kappa": _kappas(base, variants[f"judge {judge}"])}
    return Sensitivity(variants, agreement)


def _word_error_rate(base: Result, other: Result) -> dict[str, Any]:
    import jiwer

    first, second = (
        {item.id: spoken_text(item.scene.lanes[-1].words) for item in result.samples if item.scene}
        for result in (base, other)
    )
    names = [name for name in first if name in second]
    if not any(first[name] for name in names):
        return {"wer": None, "n": 0}
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.wer_default])
    return {
        "wer": jiwer.wer([first[name] for name in names], [second[name] for name in names], plain, plain),
        "n": len(names),
    }


def _kappas(base: Result, other: Result) -> dict[str, dict[str, Any]]:
    theirs = {verdict.id: verdict.rulings for verdict in other.samples}
    pairs: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
    for verdict in base.samples:
        for rubric in verdict.rulings.keys() - {TRANSLATION}:
            both = zip(verdict.rulings[rubric], theirs.get(verdict.id, {}).get(rubric, ()), strict=False)
            pairs[rubric] += [pair for pair in both if None not in pair]
    return {rubric: {"value": cohens_kappa(found), "n": len(found)} for rubric, found in sorted(pairs.items())}


def cohens_kappa(pairs: Sequence[tuple[Any, Any]]) -> float | None:
    """None where both judges only ever give one and the same verdict."""
    from scipy.stats.contingency import crosstab, expected_freq

    if len(levels := sorted({ruling for pair in pairs for ruling in pair})) < 2:
        return None
    table = crosstab(*zip(*pairs, strict=True), levels=(levels, levels)).count / len(pairs)
    chance = np.trace(expected_freq(table))
    return float((np.trace(table) - chance) / (1 - chance))
