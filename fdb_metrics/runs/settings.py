"""The options of `fdb run` and `generate`."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from fdb_datasets.errors import BadInput, FdbError
from fdb_datasets.files import StoredFile
from fdb_datasets.values import checked
from fdb_metrics.agents.choice import Equipment
from fdb_metrics.core.options import checked_options

_SECRET = re.compile(
    r"api[_-]?key|auth_token|access_token|hf_token|secret|password|authorization|^token$", re.IGNORECASE
)


@dataclass(frozen=True)
class Settings:
    config: Any = field(default_factory=dict)  # a dict, JSON text or a JSON file
    tts: Any = None
    model_asr: Any = None
    clock: Literal["measured", "audio"] = "measured"
    lead_in: Annotated[float, Meta(ge=0, le=60)] = 0.0
    seed: Annotated[int, Meta(ge=0)] = 0
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1
    protocol: Literal["corrected", "official"] = "corrected"  # only Duplex-MPE is played differently
    examiner: Any = None
    examiner_config: Any = field(default_factory=dict)
    pacing: Literal["slow", "fast"] = "slow"
    max_seconds: Annotated[float, Meta(ge=1, le=300)] = 120.0
    batch_size: Annotated[int, Meta(ge=1, le=256)] | None = None
    device: str = "auto"
    trust_remote_code: bool = False

    @property
    def equipment(self) -> Equipment:
        return Equipment(self.device, self.trust_remote_code, self.tts, self.model_asr, self.batch_size)


NAMES = tuple(setting.name for setting in fields(Settings))


def parse_settings(given: Mapping[str, Any]) -> Settings:
    values = checked_options(given, Settings)
    for name in {"config", "examiner_config"} & values.keys():
        values[name] = _config(values[name])
    return Settings(**values)


def _config(given: Any) -> dict[str, Any]:
    def parse(value: Any) -> dict[str, Any]:
        return checked(value, dict[str, Any], "a config, which is a JSON object")

    if isinstance(given, str) and given.lstrip().startswith("{"):
        try:
            config = parse(json.loads(given))
        except json.JSONDecodeError as error:
            raise BadInput(f"The config is not valid JSON: {error}") from error
    else:
        config = StoredFile(Path(given)).parse_json(parse) if isinstance(given, str | os.PathLike) else parse(given)
    _refuse_secrets(config)
    return config


def _refuse_secrets(value: Any) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if _SECRET.search(str(key)) and not str(key).lower().endswith("_env"):
            raise FdbError(
                f"The config is saved with the run, so it may not hold {key!r}. Name a variable in '{key}_env'."
            )
        _refuse_secrets(item)
