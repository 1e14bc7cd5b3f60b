"""A run folder in its benchmark's official layout, for the official scripts."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fdb_datasets import audio, catalog, dialogue, indic, mpe, tool_use
from fdb_datasets.errors import BadInput, FdbError
from fdb_datasets.files import StoredFile, escapes, write_whole
from fdb_metrics.backends.listener import Listener
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Prediction, Reference, Track
from fdb_metrics.core.words import Words, as_transcript
from fdb_metrics.modules.references import task_of
from fdb_metrics.runs.folder import Record, RunFolder
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks.tool_use.request import at_first_pause

PROVIDER = "fdb"
UNFINISHED = ".unfinished"
_CLIP_FILES = {"audio": "output", "clean": "clean_output", "input": "input", "clean_input": "clean_input"}


def export_run(path: Path, destination: Path, options: Options) -> int:
    """Returns how many samples were written. With several repeats, each gets a folder `seed_<n>`."""
    folder = RunFolder(path)
    unfinished = destination / UNFINISHED  # half an export must not be scored as if it were the run
    if destination.exists() and set(destination.iterdir()) - {unfinished}:
        raise FdbError(f"{destination} is not empty. Name a new folder.")
    records, manifest = folder.records(), folder.manifest
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    try:
        for repeat in manifest.repeats:
            place = unfinished / (f"seed_{manifest.settings['seed'] + repeat}" if len(manifest.repeats) > 1 else "")
            writer = _Writer(folder, place, Listener(options))
            own = (record for record in records.values() if record.repeat == repeat and record.reference)
            for record in own:
                writer.write(record)
            writer.finish()
        for child in list(unfinished.iterdir()):
            child.rename(destination / child.name)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return sum(record.error is None for record in records.values())


class _Writer:
    def __init__(self, folder: RunFolder, root: Path, listener: Listener) -> None:
        self._folder, self._root, self._listener = folder, root, listener
        self._whole_run: dict[str, dict[str, Any]] = defaultdict(dict)  # files that all samples add to

    def write(self, record: Record) -> None:
        writers: dict[str | None, Callable[[Record], None]] = {
            dialogue.TASK: self._conversation,
            tool_use.TASK: self._recording,
            mpe.TASK: self._scenario,
        }
        writers.get(task_of(record.reference), self._clip)(record)

    def finish(self) -> None:
        for name, content in self._whole_run.items():
            self._json(name, content)

    def _path(self, name: str) -> Path:
        if escapes(name):
            raise BadInput(f"The id in {name!r} cannot be a folder's name.")
        return self._root / name

    def _json(self, name: str, content: Any) -> None:
        write_whole(self._path(name), json.dumps(content, indent=2).encode())

    def _wav(self, record: Record, role: str, name: str) -> str | None:
        """Returns its hash."""
        if role not in record.files:
            return None
        samples, rate = audio.decode(self._file(record, role).read())
        write_whole(self._path(name), content := audio.encode(samples[:, 0], rate))
        return hashlib.sha256(content).hexdigest()

    def _file(self, record: Record, role: str) -> StoredFile:
        return StoredFile(self._folder.path / record.files[role][0])

    def _clip(self, record: Record) -> None:
        row, task = record.reference, task_of(record.reference)
        self._path(record.id).mkdir(parents=True, exist_ok=True)
        for role, stem in _CLIP_FILES.items():
            self._wav(record, role, f"{record.id}/{stem}.wav")
        times = [[event["start"], event["end"]] for event in row.get("events") or ()]
        context, text = row.get("context_text"), row.get("event_text")
        if task == catalog.OVERLAP:
            self._json(
                f"{record.id}/metadata.json",
                {"context_text": context, "current_turn_text": text, "timestamps": times[0]},
            )
        elif task in catalog.ANNOTATION_FILES:
            texts = {"context": context, "interrupt": text} if task == catalog.INTERRUPTION else {}
            self._json(f"{record.id}/{catalog.ANNOTATION_FILES[task]}", [texts | {"timestamp": pair} for pair in times])
        elif task not in indic.SIZES and (weights := row.get("backchannel_distribution")):
            self._whole_run[catalog.ICC_DISTRIBUTION.name][record.id.rpartition("/")[2]] = weights

    def _conversation(self, record: Record) -> None:
        row, place = record.reference, f"{record.id.partition('.')[0]}/{record.id}"
        prompts = {"system_prompt": row.get("examiner_system_prompt"), "task_prompt": row.get("examiner_task_prompt")}
        self._json(f"{place}/prompt.json", prompts | {"staged_reveal": row.get("staged_reveal")})
        self._wav(record, "examiner", f"{place}/A.wav")
        self._wav(record, "audio", f"{place}/B.wav")

    def _scenario(self, record: Record) -> None:
        settings = self._folder.manifest.settings
        run = self._whole_run["run.json"]
        condition = record.reference["addressing"]
        run |= {
            "model": settings["model"],
            "config": settings["config"],
            "condition": condition if run.get("condition") in (None, condition) else "all",
        }
        if record.error is None:
            digest = self._wav(record, "audio", f"audio/{record.id}.wav")
            self._whole_run["report.json"][record.id] = record.fields["timeline"] | {"assistant_audio_sha256": digest}

    def _recording(self, record: Record) -> None:
        """v3's scorers never open audio, so the transcripts are made here."""
        row = record.reference
        scenario = {key: row[key] for key in tool_use.Scenario.__struct_fields__ if row.get(key) is not None}
        self._json(f"{record.id}/metadata.json", scenario | {"id": row.get("example_id")})
        result = {"example_id": row.get("example_id"), "pid": row.get("speaker_id"), "category": row.get("domain")}
        result |= {"title": row.get("title"), "provider": PROVIDER, "status": "inference_error", "error": record.error}
        if record.error is None:
            self._wav(record, "input", f"{record.id}/input.wav")
            self._wav(record, "audio", f"{record.id}/output_{PROVIDER}.wav")
            asked, said = (self._words(record, role) for role in ("input", "audio"))
            del result["error"]
            result |= {"status": "completed", "actual_tool_calls": record.fields["tool_calls"]}
            for prefix, words in (("input_", asked), ("", said)):
                result |= dict(
                    zip((f"{prefix}transcript", f"{prefix}asr_chunks"), as_transcript(words).values(), strict=True)
                )
            result["user_speech_end_rel"] = at_first_pause(asked, "")
            result |= {"audio_agent_speech_start": said[0].start} if said and asked else {}
        self._json(f"{record.id}/result_{PROVIDER}.json", result)

    def _words(self, record: Record, role: str) -> Words:
        hearing = Hearing(Reference("", "", ""), Prediction(), self._listener.options, bool, self._listener, {})
        return (hearing.input if role == "input" else hearing.output)(Track(self._file(record, role))).words
