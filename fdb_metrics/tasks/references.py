"""A benchmark's own entry as a reference, the same whether it came from a dataset row or from a folder."""

from collections.abc import Mapping
from dataclasses import replace

from fdb_datasets import dialogue, indic, mpe, tool_use
from fdb_metrics.core.samples import Reference
from fdb_metrics.tasks.dialogue import Brief
from fdb_metrics.tasks.indic import Wording
from fdb_metrics.tasks.mpe.figures import items
from fdb_metrics.tasks.tool_use.figures import facets


def for_conversation(name: str, group: str, split: str, goals: Mapping[str, str] | None) -> Reference:
    return Reference(name, group, dialogue.TASK, record=Brief(split, goals))


def for_recording(name: str, group: str, scenario: tool_use.Scenario) -> Reference:
    """Two people recorded some scenarios, and their recordings are resampled together."""
    labels = scenario.recorded_part
    return Reference(name, group, tool_use.TASK, record=labels, cluster=scenario.id or None, facets=facets(scenario))


def for_scenario(name: str, group: str, scenario: mpe.Scenario | None, pair_id: str | None) -> Reference:
    if scenario is None:
        return Reference(name, group, mpe.TASK, cluster=pair_id)
    most = items([turn.event_type for turn in scenario.turns])
    return Reference(name, group, mpe.TASK, record=scenario, cluster=scenario.pair_id or pair_id, items=most)


def for_indic_clip(
    clip: Reference, language: str, metadata: indic.Metadata, english: tuple[str | None, str | None]
) -> Reference:
    conversation = None if metadata.conversation_id is None else str(metadata.conversation_id)
    duration = metadata.clip_duration or clip.duration
    return replace(clip, duration=duration, cluster=conversation, record=Wording(language, *english))
