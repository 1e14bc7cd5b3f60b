"""The report as one HTML page that needs no network. All text reaches it as JSON, and is only ever shown as text."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.words import word_spans
from fdb_metrics.report.figures import ARROWS, heading, shown, shown_interval
from fdb_metrics.report.methods import NOT_COMPARABLE, citations_owed, methods
from fdb_metrics.report.page.sound import Sound
from fdb_metrics.report.sheets import Sheet, System, sheets_for
from fdb_metrics.tasks import TASKS

AUDIO_CLIPS = 120
WITHHELD = "This clip may be from CANDOR, so its audio and words are left out. A report made with --private has them."
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:)?[/\\](?=\S)[^:\n]*[/\\]""")  # of an absolute path


def page(
    systems: Sequence[System], beside: Path | None = None, audio_clips: int = AUDIO_CLIPS, private: bool = False
) -> str:
    """The worst `audio_clips` clips have their audio inside. The others link to it from the folder `beside`."""

    def may_show(verdict: Verdict) -> bool:
        return private or not (verdict.scene and verdict.scene.is_restricted)

    sound = Sound([list(filter(may_show, system.result.samples)) for system in systems], audio_clips, beside)
    data = {
        "sheets": [_sheet(sheet) for sheet in sheets_for(systems)],
        "systems": [
            {
                "name": name,
                "methods": methods(result),
                "signature": result.signature,
                "groups": {
                    key: {"counts": group.counts, "partial": group.partial} for key, group in result.groups.items()
                },
                "clips": [_clip(verdict, sound if may_show(verdict) else None) for verdict in result.samples],
            }
            for name, result in systems
        ],
        "audio": sound.embedded,
        "citations": citations_owed(systems),
        "notes": {"notComparable": NOT_COMPARABLE, "withheld": WITHHELD},
    }
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = {"style": style, "script": script, "digest": digest}
    parts["data"] = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], template)


def _sheet(sheet: Sheet) -> dict[str, Any]:
    columns = [
        {
            "subset": subset,
            "of": measure.of,
            "heading": heading(measure),
            "arrow": ARROWS[measure.better],
            "better": measure.better,
        }
        for subset, measure in sheet.columns
    ]
    rows = [
        {
            "name": row.name,
            "system": row.system,
            "credit": sheet.footnote(row),
            "comparable": row.comparable,
            "cells": [cell and [shown(cell), shown_interval(cell)] for cell in map(row.cells.get, sheet.columns)],
        }
        for row in sheet.rows
    ]
    return {"title": sheet.title, "columns": columns, "rows": rows, "credits": sheet.credits}


def _clip(verdict: Verdict, sound: Sound | None) -> dict[str, Any]:
    """`sound` is None for a clip whose audio and words are withheld. Those that its reason quotes go too."""
    keys = [measure.of for measure in TASKS[verdict.task].measures if not measure.is_diagnostic]
    # The page gets shared, and a failure names its file by a path that tells who made it.
    reason = verdict.reason if verdict.status == "scored" else _FOLDERS.sub("", verdict.reason)
    clip = {
        "id": verdict.id,
        "subset": verdict.group,
        "status": verdict.status,
        "metrics": {key: round(value, 3) for key in keys if (value := verdict.metrics.get(key)) is not None},
        "reason": reason if sound else re.sub(r' \(".*"\)', "", reason, flags=re.DOTALL),
        "flags": verdict.flags,
    }
    if (scene := verdict.scene) is None:
        return clip
    lanes = [
        {
            "name": lane.name,
            "speech": [_rounded(span) for span in lane.speech],
            "words": [
                [*_rounded(span), word.text]
                for word, span in zip(lane.words, word_spans(lane.words), strict=True)
                if sound and word.text
            ],
            "audio": sound and sound.source(lane),
        }
        for lane in scene.lanes
    ]
    events = [[*_rounded(span), label] for span, label in scene.events]
    return clip | {"lanes": lanes, "events": events, "duration": round(scene.duration, 2), "withheld": sound is None}


def _rounded(span: Sequence[float]) -> list[float]:
    return [round(time, 2) for time in span]
