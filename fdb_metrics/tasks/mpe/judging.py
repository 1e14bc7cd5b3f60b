"""What the judge is asked about an answer, and about speech where the assistant was not addressed."""

from collections.abc import Sequence
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_datasets.mpe import Scenario, Turn
from fdb_metrics.core.questions import Question, as_text, object_with, read_correct
from fdb_metrics.core.spans import cropped, total
from fdb_metrics.tasks.mpe.timeline import Label
from fdb_metrics.tasks.mpe.windows import Item, MpeProtocol

RUBRICS = {"answer": "mpe_answer", "silence": "mpe_silence"}
SILENCE_LABELS = {"BACKCHANNEL": True, "SUBSTANTIVE_INTRUSION": False}
WORDLESS = "asr_empty"
_SAID_TO = {
    "N1": "other people; the assistant is only mentioned",
    "N2": "another person, or a device",
    "N3": "nobody",
}


def read_silence_label(reply: Any) -> bool:
    text = as_text(reply).strip()
    label = object_with(text, "label")["label"] if "{" in text else text
    if not isinstance(label, str) or label not in SILENCE_LABELS:
        raise BadInput(f"its label is not {' or '.join(SILENCE_LABELS)}")
    return SILENCE_LABELS[label]


def verdict_in(label: Label) -> Any:
    return label.correct if label.kind == "answer" else label.label


def question(
    item: Item, scenario: Scenario | None, said: str | None, label: Label | None, protocol: MpeProtocol
) -> Question:
    material: dict[str, Any] | str
    if said is None:
        material = "the judge needs the model's audio, or transcribed.json"
    elif scenario is None or not (item.kind == "silence" or scenario.gold_answer):
        material = "the judge needs the scenario's text. Pass the release as --data"
    else:
        material = _material(item, scenario, protocol) | {"assistant_said": said}
    read = read_correct if item.kind == "answer" else read_silence_label
    return Question(RUBRICS[item.kind], read, material, *((verdict_in(label), label.judge_model) if label else ()))


def _material(item: Item, scenario: Scenario, protocol: MpeProtocol) -> dict[str, Any]:
    row, at = item.row, item.row.turn_index
    if item.kind == "answer":
        request = scenario.turns[at].text
        return {"conversation": _lines(scenario.turns[:at]), "request": request, "gold_answer": scenario.gold_answer}
    return {
        "conversation": _lines(scenario.turns[max(0, at - 2) : at + 1]),
        "last_turn_said_to": _SAID_TO[row.event_type] if protocol.tells_judge_the_addressee else "other people",
        "seconds_of_speech": round(total(item.segments), 2),
        "seconds_over_the_speaker": round(total(cropped(item.segments, row.turn_start, row.turn_end)), 2),
    }


def _lines(turns: Sequence[Turn]) -> list[str]:
    return [f"{turn.speaker}: {turn.text}" for turn in turns]
