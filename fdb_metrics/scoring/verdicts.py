"""A verdict for every case, with the clips spread over the cores."""

import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from functools import partial

from tqdm.auto import tqdm

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.listener import Listener
from fdb_metrics.backends.recording import AmbiguousChannels
from fdb_metrics.backends.threads import worker_count
from fdb_metrics.core.options import Options
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Case, Prediction, Unscorable, Verdict
from fdb_metrics.core.signature import labels_digest
from fdb_metrics.scoring.evidence import Evidence
from fdb_metrics.tasks import TASKS


def find_verdicts(
    cases: Sequence[Case], options: Options, protocols: Sequence[Protocol], stop_on_stereo: bool = False
) -> list[list[Verdict]]:
    """One list per protocol, in the order of `cases`. The protocols share one pass of listening."""
    listener = Listener(options)
    examine = partial(_verdicts_of, listener=listener, protocols=protocols, stop_on_stereo=stop_on_stereo)
    sizes = {index: size for index, case in enumerate(cases) if (size := _audio_size(case)) is not None}
    with_audio = sorted(sizes, key=sizes.__getitem__, reverse=True)  # so that no core ends up alone with a long clip
    if with_audio and options.asr is not None:
        _ = listener.recogniser  # a mistyped name should stop the run now, not at the first clip that needs it
    pool = ThreadPoolExecutor(worker_count())
    try:
        futures = {index: pool.submit(examine, cases[index]) for index in with_audio}
        for future in _with_progress(list(futures.values())):
            future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    found = [futures[index].result() if index in futures else examine(case) for index, case in enumerate(cases)]
    return [[verdicts[position] for verdicts in found] for position in range(len(protocols))]


def _with_progress(futures: list[Future[list[Verdict]]]) -> Iterable[Future[list[Verdict]]]:
    delay, pace = (0, 0.2) if sys.stderr.isatty() else (2, 5)  # a log file should not fill up with bars
    finished = as_completed(futures)
    return tqdm(
        finished, "Listening", len(futures), False, unit="clip", delay=delay, mininterval=pace, disable=not futures
    )


def _audio_size(case: Case) -> int | None:
    file = case.prediction.audio if isinstance(case.prediction, Prediction) else None
    return None if file is None else file.path.stat().st_size if file.path.exists() else 0


def _verdicts_of(case: Case, listener: Listener, protocols: Sequence[Protocol], stop_on_stereo: bool) -> list[Verdict]:
    reference, prediction = case.reference, case.prediction
    verdict = partial(Verdict, reference.id, reference.group, reference.task, labels=labels_digest(reference))
    if isinstance(prediction, Unscorable):
        return [verdict(prediction.status, prediction.reason)] * len(protocols)
    try:
        playback = listener.open(prediction.audio) if prediction.audio else None
        evidence = [Evidence(prediction, reference, protocol, listener, playback) for protocol in protocols]
    except BadInput as error:
        if stop_on_stereo and isinstance(error, AmbiguousChannels):
            raise AmbiguousChannels(f"prediction {reference.id!r}: {error}") from error
        return [verdict("failed", str(error))] * len(protocols)
    verdicts = []
    for protocol, gathered in zip(protocols, evidence, strict=True):
        finding = TASKS[reference.task].examine(gathered.heard, reference, protocol)
        verdicts.append(
            verdict(
                "scored",
                " ".join([finding.reason, *gathered.notes.values()]),
                metrics=finding.metrics,
                flags=(*gathered.notes, *finding.flags),
                text=" ".join(word.text for word in gathered.heard.words),
                backchannels=finding.backchannels,
                asr=tuple(sorted(gathered.asr)),
                detector=gathered.detector,
            )
        )
    return verdicts
