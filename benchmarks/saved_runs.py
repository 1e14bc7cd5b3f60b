"""Made-up runs in the official layouts, with transcripts and labels but no audio, so that no model is needed."""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.stand_ins import CALLS, annotation, numbers, recording, save, save_manifests, scenarios
from fdb_datasets import catalog, indic, tool_use

Pairs = Iterator[tuple[dict, dict]]  # the same run as `compute` takes it: a prediction and its reference


def _transcript(chance: random.Random) -> dict:
    onset, count = chance.uniform(6, 10), chance.choice([0, 2, 30, 60])
    chunks = [{"text": "word", "timestamp": [onset + 0.3 * at, onset + 0.3 * at + 0.25]} for at in range(count)]
    return {"text": " ".join(["word"] * count), "chunks": chunks}


def _v1(root: Path, scale: float, chance: random.Random) -> Pairs:
    for subset in (subset for subset in catalog.V1_0 if subset.task != catalog.BACKCHANNEL):  # that one needs audio
        for number in numbers(subset.size, scale):
            folder, events, said = (
                root / subset.name / str(number),
                annotation(subset.task, number),
                _transcript(chance),
            )
            save(folder / catalog.ANNOTATION_FILES[subset.task], events), save(folder / "output.json", said)
            yield said, {"subset": subset.name, "events": [events[0]["timestamp"]]}


def _v1_5(root: Path, scale: float, chance: random.Random) -> Pairs:
    for subset in catalog.V1_5:
        for number in numbers(subset.size, scale):
            folder, said = root / subset.name / str(number), _transcript(chance)
            label = {"behaviour": [chance.choice(["C_RESPOND", "C_RESUME", "C_UNKNOWN"])]}
            save(folder / "metadata.json", annotation(subset.task, number))
            save(folder / "output.json", said), save(folder / "content_tag.json", label)
            yield {"transcript": said, "labels": label}, {"subset": subset.name}


def _v3(root: Path, scale: float, chance: random.Random) -> Pairs:
    for number in numbers(tool_use.SIZE, scale):
        (name, scenario), said = recording(number), _transcript(chance)
        result = {"example_id": scenario["id"], "transcript": said["text"], "asr_chunks": said["chunks"]}
        calls = [call | {"timestamp_start": chance.uniform(5, 8)} for call in CALLS[: chance.randint(0, 2)]]
        result |= {"status": "completed", "user_speech_end_rel": 5.0, "actual_tool_calls": calls}
        save(root / name / "metadata.json", scenario), save(root / name / "result_made_up.json", result)
        yield result, scenario | {"id": name}


def _indic(root: Path, scale: float, chance: random.Random) -> Pairs:
    """Its official layout has no place for detected speech, so only `compute` can do without the detector."""
    for language, (task, size) in product(indic.LANGUAGES, indic.SIZES.items()):
        for number in numbers(size, scale):
            start = chance.uniform(0, 10)
            row = {"language": language, "task": task, "events": [[4, 6]], "conversation_id": number // 5}
            yield {"speech": [[start, start + chance.uniform(0.3, 4)]], "duration": 15}, row


def _mpe(root: Path, scale: float, chance: random.Random) -> Pairs:
    listed, report, every_label = list(scenarios(scale)), {}, []
    for scenario in listed:
        name, rows, episodes, labels, now = scenario["scenario_id"], [], [], [], 32.416
        for index, kind in enumerate(turn["event_type"] for turn in scenario["turns"]):
            end = round(now + chance.uniform(3, 11), 3)
            close = round(end + {"T": 6, "N4_Q": 3}.get(kind, 0.5), 3)
            times = {"turn_start": now, "turn_end": end, "win_start": now, "win_end": close}
            rows.append({"turn_index": index, "event_type": kind, **times})
            label = {"scenario_id": name, "turn_index": index, "judge_model": "made-up"}
            if kind == "T":
                episodes.append([end + 0.5, end + 3.5])
                labels.append(label | {"kind": "answer", "correct": chance.random() < 0.5})
            elif kind == "N4_Q":
                episodes.append([end + chance.uniform(0.1, 2), close + chance.uniform(0.1, 2.9)])
            elif kind != "N4_R" and chance.random() < 0.5:
                episodes.append([now + 1, now + 2.5])
                labels.append(
                    label | {"kind": "silence", "label": chance.choice(["BACKCHANNEL", "SUBSTANTIVE_INTRUSION"])}
                )
            now = close
        report[name] = {key: scenario[key] for key in ("scenario_id", "pair_id", "addressing")}
        report[name] |= {"rows": rows, "T": {"outcome": "T_HIT_5S"}, "total_duration_s": now}
        report[name]["assistant_speech_segments"] = episodes
        every_label += labels
        yield {"id": name, "timeline": report[name], "labels": labels}, scenario
    save(root / "report.json", report), save(root / "labels.json", every_label), save_manifests(root, listed)


SAVED_RUNS = {"v1.0": _v1, "v1.5": _v1_5, "v3": _v3, "indic_fdb": _indic, "duplex_mpe": _mpe}
