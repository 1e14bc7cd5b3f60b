"""Playing rows into a run folder, skipping whatever it already holds."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import count, islice
from typing import Any

from fdb_datasets.errors import BadInput, FdbError
from fdb_metrics.backends.threads import progress
from fdb_metrics.runs.folder import Record, RunFolder, append
from fdb_metrics.runs.jobs import Job, Unreadable, jobs_for
from fdb_metrics.runs.stage import Outcome, Stage

logger = logging.getLogger(__name__)

MAX_WARNINGS = 5


def described(stage: Stage) -> dict[str, Any]:
    """Everything that shapes the audio, and so must stay the same when a run is resumed."""
    settings = stage.settings
    names = ("config", "clock", "lead_in", "seed", "repeats")
    described = {**stage.system.description, **{name: getattr(settings, name) for name in names}}
    if stage.examiner:
        described |= {"examiner": dict(stage.examiner.description)}
        described |= {name: getattr(settings, name) for name in ("examiner_config", "pacing", "max_seconds")}
    return described


def play_rows(
    stage: Stage, rows: Iterable[tuple[int, Any]], folder: RunFolder, shard: tuple[int, int], total: int | None
) -> list[str]:
    """`rows` come with their places in the data. Returns their ids, in order."""
    ids: dict[str, None] = {}
    with (
        folder.appending(shard) as results,
        progress(total and total * stage.settings.repeats, "Playing", "sample") as bar,
    ):
        done = {
            key: (record.inputs, record.fields.get("playback", {}).get("sources"))
            for key, record in folder.records().items()
            if record.error is None
        }

        failures = count()

        def note(record: Record) -> None:
            append(results, record)
            bar.update()
            if record.error and next(failures) < MAX_WARNINGS:
                logger.warning("%s failed: %s", record.id, record.error)

        def jobs() -> Iterator[Job]:
            for position, row in rows:
                if isinstance(row, Unreadable):
                    for repeat in range(stage.settings.repeats):
                        note(Record(row.id, repeat, 0, "", {}, row.cause))
                    continue
                for job in jobs_for(row, position, stage.settings.seed, stage.settings.repeats):
                    if job.repeat == 0 and job.id in ids:
                        raise BadInput(f"The id {job.id!r} occurs more than once.")
                    ids[job.id] = None
                    if (job.id, job.repeat) not in done:
                        stage.check(job)
                        yield job
                    elif done[job.id, job.repeat] != (job.digest, stage.sources(job)):
                        raise FdbError(f"{folder.path} has {job.id} from other data or settings. Name a new folder.")
                    else:
                        bar.update()

        for record in _played(stage, jobs(), folder):
            note(record)
    return list(ids)


def _played(stage: Stage, jobs: Iterator[Job], folder: RunFolder) -> Iterator[Record]:
    """Only as many rows are read as are being played."""

    def play(batch: list[Job]) -> list[Record]:
        return [_saved(stage, job, outcome, folder) for job, outcome in zip(batch, stage.play(batch), strict=True)]

    batches = iter(lambda: list(islice(jobs, stage.system.batch_size)), [])
    if stage.workers == 1:
        yield from (record for batch in batches for record in play(batch))
        return
    with ThreadPoolExecutor(stage.workers) as pool, stage.stopping_on_error():
        playing: set[Future[list[Record]]] = set()
        while playing := playing | {
            pool.submit(play, batch) for batch in islice(batches, stage.workers - len(playing))
        }:
            finished, playing = wait(playing, return_when=FIRST_COMPLETED)
            yield from (record for future in finished for record in future.result())


def _saved(stage: Stage, job: Job, outcome: Outcome, folder: RunFolder) -> Record:
    record = Record(job.id, job.repeat, job.seed, job.digest, job.reference)
    if isinstance(outcome, str):
        record.error = outcome.encode(errors="replace").decode()
        return record
    inputs = {"input": "audio", "clean_input": "clean"} if job.keeps_inputs else {}
    for role, (samples, rate) in outcome.recordings.items():
        record.files[role] = folder.save_audio(job.id, job.repeat, role, samples, rate)
    record.files |= {
        role: folder.save_audio(job.id, 0, role, *job.clip(name)) for role, name in inputs.items() if name in job.inputs
    }
    record.fields = outcome.fields | {"playback": outcome.ending | {"sources": stage.sources(job)}}
    return record
