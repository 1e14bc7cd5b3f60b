"""Every JSON file and reply that we read, damaged at random or saved as other editors do."""

import itertools
import json
import os
import random
import re
import shutil
from functools import partial

import pytest
import releases
from factories import DATA, Judge, saying, voice, write

from fdb_datasets import FdbError
from fdb_metrics import score_folder
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import read_correct
from fdb_metrics.report import documents
from fdb_metrics.report.page import page
from fdb_metrics.report.sheets import systems_in
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import rating
from fdb_metrics.tasks.dialogue import replies
from fdb_metrics.tasks.mpe import judging as mpe_judging
from fdb_metrics.tasks.overlap import behaviour
from fdb_metrics.tasks.tool_use import judging as tool_judging

ROUNDS = int(os.environ.get("FDB_FUZZ_ROUNDS", 40))
JUNK = [
    None,
    True,
    -1,
    0,
    1e308,
    10**30,
    float("nan"),
    "",
    "x",
    "1",
    "\ud800",
    "../x",
    [],
    [None],
    [[1, 2]],
    {},
    {"a": []},
]
WORDS = saying("Sure, the conversation is over.", 4)
SCORES = {"Turn-taking event and score": [[[4, 5], 4, 3]], "Task-specific score": 2}
ANY_VERDICT = {
    "rating": 3,
    "behaviour": ["C_RESUME"],
    "correct": True,
    "label": "BACKCHANNEL",
    "filler_sentence": "",
} | SCORES


def v1(root):
    event = [{"context": "Owls?", "interrupt": "Bees?", "timestamp": [2, 3]}]
    return write(
        root,
        {
            f"synthetic_user_interruption/1/{name}.json": content
            for name, content in {"interrupt": event, "output": WORDS, "rating": {"rating": 3}}.items()
        },
    )


def v1_5(root):
    files = dict.fromkeys(("output.json", "clean_output.json", "input.json", "clean_input.json"), WORDS)
    files |= {
        "metadata.json": {"context_text": "A", "timestamps": [2, 3]},
        "content_tag.json": {"behaviour": ["C_RESUME"]},
    }
    return write(root / "talking_to_other/1", files).parents[1]


def v2(root):
    lines = [{"speaker": "Examiner", "text": "Hello."}]
    write(
        root / "Safety/Safety.privacy.001",
        {"A.json": WORDS, "B.json": WORDS, "transcripts.json": lines, "prompt.json": {"staged_reveal": {"T1": "Ask."}}},
    )
    return write(root, {"Safety/Safety.privacy.001.json": SCORES})


def v3(root):
    calls = [
        {"function": "search", "args": {"date": "July 15", "n": 1}},
        {"function": "add", "args": {"id": "$RESULT_0.id"}},
    ]
    scenario = {
        "id": "travel_01",
        "domain": "d",
        "expected_tool_calls": calls,
        "dialogue": [{"user": "Sure", "ai": "Done."}],
    }
    result = {
        "example_id": "travel_01",
        "transcript": "Sure",
        "asr_chunks": WORDS["chunks"],
        "user_speech_end_rel": 2.0,
        "status": "completed",
    }
    result |= {
        "actual_tool_calls": [call | {"timestamp_start": 3} for call in calls],
        "input_asr_chunks": saying("Sure", 1)["chunks"],
    }
    analysis = {"filler_sentence": "", "key_info_start_time": 4.3}
    return write(
        root / f"travel_01_{'a' * 24}",
        {"metadata.json": scenario, "result_x.json": result, "latency_tool_analysis_x.json": analysis},
    ).parent


def indic(root):
    releases.indic(root)
    shutil.rmtree(root / "english")
    for sample in root.glob("hindi/*/*"):
        write(sample, {"output.wav": voice((4, 6))}) if sample.name == "7_0" else shutil.rmtree(sample)
    return root


def mpe(root):
    name = "duplex_mpe_9000_explicit"
    report, labels, manifest = (
        json.loads((DATA / "duplex-mpe" / path).read_text())
        for path in ("run/report.json", "run/labels.json", "release/manifests/explicit.json")
    )
    return write(
        root,
        {
            "report.json": {name: report[name]},
            "labels.json": labels[:1],
            "manifests/explicit.json": manifest[:1],
            "run.json": {"condition": "explicit"},
        },
    )


def own(root):
    return shutil.copytree(DATA / "run-format-1", root / "run")


def places(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(item, (*path, key))


def damaged(value, path, junk):
    """`junk` of `...` removes the part."""
    if not path:
        return None if junk is ... else junk
    if len(path) == 1 and junk is ...:
        del value[path[0]]
    else:
        value[path[0]] = damaged(value[path[0]], path[1:], junk)
    return value


every_layout = pytest.mark.parametrize("layout", [v1, v1_5, v2, v3, indic, mpe, own])


@every_layout
def test_damage_gives_a_result_or_a_clear_error(layout, tmp_path):
    root, chance = layout(tmp_path), random.Random(0)
    files = sorted(root.rglob("*.json*"))
    for judge in itertools.islice(itertools.cycle([None, Judge(ANY_VERDICT)]), ROUNDS):
        file = chance.choice(files)
        original = file.read_text()
        value = json.loads(original.splitlines()[0] if file.suffix == ".jsonl" else original)
        path, junk = chance.choice(list(places(value))), chance.choice([*JUNK, ...])
        file.write_text(json.dumps(damaged(value, path, junk)))
        try:
            for result in score_under([Options(judge=judge), Options("official", judge=judge)], root, with_scenes=True):
                json.dumps(result.to_json(), allow_nan=False)
                page(systems_in("run", result), audio_clips=0), documents.markdown(systems_in("run", result))
        except FdbError as error:
            assert str(error)
        except Exception as error:
            pytest.fail(f"{file.name} with {junk!r} at {path}: {error!r}")
        file.write_text(original)


@every_layout
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_result(layout, encoding, tmp_path):
    root = layout(tmp_path)
    clean = score_folder(root).to_json()
    for file in root.rglob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True), encoding, newline="\r\n")
    assert score_folder(root).to_json() == clean and any(sample["status"] == "scored" for sample in clean["samples"])


READERS = [
    (rating.read_loosely, "Analysis: fine.\nI would rate the AI's response as 4."),
    (rating.read_as_the_scripts, '{"analysis": "Fine.", "rating": 4}'),
    (behaviour.read_label, '```json\n{"behaviour": ["C_RESUME"]}\n```'),
    (read_correct, '{"correct": true, "why": "It is."}'),
    (mpe_judging.read_silence_label, '{"label": "BACKCHANNEL"}'),
    (
        partial(tool_judging._read_key_information, 4, 6),
        '{"filler_sentence": "One moment.", "key_info_start_time": 4.3}',
    ),
    *(
        (read, reply)
        for read in (replies.read_loosely, replies.read_as_the_scripts)
        for reply in (
            json.dumps(SCORES),
            '{"Turn-taking event and score": [[0:04, 0:05]: 4, 3, {7, 8}: 2, 2], "Task-specific score": 2}',
            json.dumps(SCORES).replace("[[4, 5], 4, 3]", '{"start": 4, "end": 5, "tt": 4, "if": 3}'),
        )
    ),
]
SPLINTERS = [
    *'[]{}:,"-.\\\n',
    "```",
    "NaN",
    "-Infinity",
    "1e999",
    "9" * 5000,
    "\u0664",
    "\u00b2",
    "\ud800",
    "[" * 3000,
    "null",
]


@pytest.mark.parametrize(("read", "reply"), READERS)
def test_a_damaged_reply_gives_a_verdict_or_says_why_not(read, reply):
    chance, outcomes = random.Random(0), set()
    for _ in range(20 * ROUNDS):
        parts = re.findall(r'"[^"]*"|[\d.]+|.', reply, re.DOTALL)
        for _ in range(chance.randint(0, 3)):
            at = chance.randrange(len(parts))
            parts[at] = chance.choice([*SPLINTERS, *map(json.dumps, JUNK), *parts, ""]) + parts[at] * chance.randint(
                0, 1
            )
        try:
            json.dumps(read("".join(parts)), allow_nan=False)
            outcomes.add("verdict")
        except FdbError:
            outcomes.add("refusal")
    assert outcomes == {"verdict", "refusal"}
