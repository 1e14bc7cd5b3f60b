"""A methods paragraph made from a result's signature, and the citations that it owes."""

from collections.abc import Iterator, Sequence

from fdb_datasets import catalog, citations
from fdb_metrics.core.results import Result
from fdb_metrics.core.signature import parts_of
from fdb_metrics.core.statistics import RESAMPLES
from fdb_metrics.report.sheets import BENCHMARK_OF, System

NOT_COMPARABLE = "Not comparable with the rows scored here, because the samples, protocol, ASR, judge or prompt differ."
_PROTOCOLS = {
    "corrected": "which keeps the benchmark's definitions and thresholds and removes the bugs of its scripts",
    "official": "which repeats the arithmetic of the benchmark's scripts",
}
_CLOCKS = {
    "audio": "Times are on the audio clock, without compute time.",
    "measured": "The model's measured compute time was added to each reply.",
    "wall": "Times are on the wall clock, network included.",
}
_SENTENCES = {
    "model": "The model was {}.",
    "model_asr": "It heard through {}.",
    "tts": "It spoke through {}.",
    "endpointing": "Its turns were taken with {}.",
    "device": "It ran on {}.",
    "seed": "The seed was {}.",
    "examiner": "The examiner and the longest conversation were {}.",
    "pacing": "The pacing was {}.",
    "playback": "Scenarios were played under the {} protocol.",
    "backchannel_seconds": "Speech of {} s or more counted as a takeover.",
    "backchannel_words": "More than {} words counted as a takeover.",
    "detector": "Speech was detected with {}.",
    "asr": "Words came from {}.",
    "judge": "The judge was {}.",
    "rubric": "Its rubric was {}, not the benchmark's own prompt unless marked custom.",
    "translator": "Translations came from {}.",
    "prosody": "Prosody was measured with {}.",
}
_SUPPLIED = {
    "asr": "Transcripts were supplied with the outputs.",
    "detector": "Speech spans were supplied with the outputs.",
}


def methods(result: Result) -> str:
    return " ".join(_sentences(result))


def _sentences(result: Result) -> Iterator[str]:
    parts, groups = parts_of(result.signature), result.groups.values()
    benchmarks = " and ".join(dict.fromkeys(BENCHMARK_OF[group.task][0] for group in groups))
    counts = {status: sum(group.counts[status] for group in groups) for status in ("missing", "failed", "unjudged")}
    samples = {verdict.id.removesuffix(f"@{verdict.seed}") for verdict in result.samples}
    data = f"{len(samples)} samples of {benchmarks}"
    if any(group.partial for group in groups):
        data = f"{data}, which is not the whole release,"
    if not result.groups.keys().isdisjoint(
        subset.name for subset in catalog.DEMO if subset.name not in catalog.RELEASED
    ):
        data = f"{data.partition(' of ')[0]} in the format of {benchmarks}, which are not the benchmark's own subsets,"
    protocol = parts["protocol"]
    yield f"We scored {data} with fdb-eval {parts['fdb-eval']} under its {protocol} protocol, {_PROTOCOLS[protocol]}."
    if gaps := [f"{count} {status}" for status, count in counts.items() if count]:
        yield f"Each figure covers the samples that have it ({', '.join(gaps)})."
    for name, sentence in _SENTENCES.items():
        if parts.get(name, "none") != "none":
            yield _SUPPLIED[name] if parts[name] == "supplied" else sentence.format(parts[name])
    yield from (_CLOCKS[clock] for clock in parts["clock"].split("+") if clock in _CLOCKS)
    if parts["lead_in"] != "0":
        yield f"Each input was preceded by {parts['lead_in']} s of silence, which was removed before scoring."
    yield f"Intervals are 95%: Wilson's for rates of independent samples, else a bootstrap of {RESAMPLES:,} resamples."


def citations_owed(systems: Sequence[System]) -> list[str]:
    groups = [item for system in systems for item in system.result.groups.items()]
    owed = [BENCHMARK_OF[group.task][1] for _, group in groups]
    owed += [citations.CANDOR for name, _ in groups if "candor" in name.lower()]
    return list(dict.fromkeys([*owed, *(citations.ICC for name, _ in groups if name.endswith("icc_backchannel"))]))
