"""Rows of Duplex-MPE."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import msgspec
from datasets import Audio, Features, List, Value

from fdb_datasets import mpe
from fdb_datasets.copies import existing_path
from fdb_datasets.errors import Unavailable
from fdb_datasets.files import StoredFile
from fdb_datasets.mpe_release import PREAMBLE, OnHub, Release, find_release
from fdb_datasets.rows import Entry, Row, Splits, share

logger = logging.getLogger(__name__)

DOWNLOADS_AT_ONCE = 8


def features(with_audio: bool) -> Features:
    text, whole = Value("string"), Value("int64")
    turn = {"turn_index": whole} | dict.fromkeys(("speaker", "text", "event_type", "addressee", "speech_act"), text)
    turn |= {"audio_path": text, "duration_s": Value("float64"), "sample_rate": whole}
    columns = dict.fromkeys(("id", "subset", "scenario_id", "pair_id", "addressing", "gold_answer"), text)
    columns |= dict.fromkeys(("setting", "activity", "relation", "device_context", "register"), text)
    columns |= {"n_speakers": whole, "trigger_index": whole, "supporting_indices": List(whole)}
    if with_audio:
        return Features(columns | {"turns": List(turn | {"audio": Audio()}), "preamble": Audio()})
    return Features(columns | {"turns": List(turn)})


@dataclass
class ScenarioSplit:
    release: Release
    scenarios: list[mpe.Scenario]
    with_audio: bool
    _clips: dict[str, StoredFile | None] = field(default_factory=dict)
    _warned: bool = False

    @property
    def size(self) -> int:
        return len(self.scenarios)

    def stamps(self) -> list[str]:
        stamps = [repr(self.release), msgspec.json.encode(self.scenarios).decode()]
        if self.with_audio and not isinstance(self.release, OnHub):
            names = {PREAMBLE, *(name for scenario in self.scenarios for name in _clip_names(scenario))}
            stamps += [file.stamp() for name in sorted(names) if (file := self.release.file(name))]
        return stamps

    def entries(self) -> list[Entry]:
        return [Entry(item.scenario_id, item.addressing, mpe.TASK, item.pair_id) for item in self.scenarios]

    def rows(self, shard: int, count: int) -> Iterator[Row]:
        for scenario in share(self.scenarios, shard, count):
            row = msgspec.to_builtins(scenario) | {"id": scenario.scenario_id, "subset": scenario.addressing}
            if self.with_audio:
                self._find([PREAMBLE, *_clip_names(scenario)])
                row["preamble"] = self._audio(PREAMBLE)
                row["turns"] = [turn | {"audio": self._audio(turn["audio_path"])} for turn in row["turns"]]
            yield row

    def _find(self, names: list[str]) -> None:
        new = [name for name in dict.fromkeys(names) if name not in self._clips]
        with ThreadPoolExecutor(DOWNLOADS_AT_ONCE if isinstance(self.release, OnHub) else 1) as pool:
            self._clips.update(zip(new, pool.map(self.release.file, new), strict=True))

    def _audio(self, name: str | None) -> Row | None:
        """Scenarios share their clips, so a row points to a file instead of holding a copy."""
        file = self._clips.get(name or "")
        if file is None:
            if not self._warned:
                logger.warning("This copy of Duplex-MPE lacks clips, such as %s. Their audio is None.", name)
            self._warned = True
            return None
        return {"bytes": file.read(), "path": name} if file.member else {"bytes": None, "path": str(file.path)}


def _clip_names(scenario: mpe.Scenario) -> list[str]:
    return [turn.audio_path for turn in scenario.turns if turn.audio_path]


def find_splits(condition: str, data_dir: str | None, token: str | bool | None, with_audio: bool) -> Splits:
    release = OnHub(token) if data_dir is None else find_release([existing_path(data_dir)])
    scenarios = release.scenarios(condition) if release else None
    if not (release and scenarios):
        raise Unavailable(f"{data_dir} holds no manifests/{condition}.json with scenarios, unpacked or in a zip.")
    return {mpe.SPLIT: ScenarioSplit(release, scenarios, with_audio)}, {}
