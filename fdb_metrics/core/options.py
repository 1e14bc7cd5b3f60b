"""The options that the command line, `score_folder` and every `evaluate` module share."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Meta

from fdb_datasets.errors import FdbError
from fdb_datasets.values import checked


@dataclass(frozen=True)
class Options:
    protocol: Literal["corrected", "official"] = "corrected"
    backchannel_seconds: Annotated[float, Meta(gt=0, le=60)] | None = None
    backchannel_words: Annotated[int, Meta(ge=0)] | None = None
    lead_in: Annotated[float, Meta(ge=0, le=60)] = 0.0
    channel: Annotated[int, Meta(ge=0)] | None = None
    asr: Any = None  # a model name or folder, a pipeline, a loaded model or a callable
    retranscribe: bool = False
    device: str = "auto"
    precision: Literal["auto", "float32"] = "auto"
    trust_remote_code: bool = False
    cache: bool = True

    judge: Any = None  # a model's name, a pipeline, a loaded model or a callable
    judge_url: str | None = field(default=None, repr=False)  # it may hold a password
    judge_settings: dict[str, Any] | None = None
    judge_concurrency: Annotated[int, Meta(ge=1, le=256)] | None = None
    judge_retries: Annotated[int, Meta(ge=0, le=10)] = 4
    judge_timeout: Annotated[float, Meta(gt=0, le=3600)] = 120.0
    rubric: Any = None  # a file, or a mapping from rubric name to file
    translator: Any = None  # as `judge`, or a callable of text and language

    prosody: bool = False
    quality: Any = "auto"  # "auto", "utmosv2", "squim", "none" or a callable
    outliers: Literal["trim", "iqr", "mad", "zscore", "winsor", "none"] = "trim"
    pair_outliers: Literal["mad", "iqr", "none"] = "mad"


def parse_options(given: Mapping[str, Any]) -> Options:
    values = checked_options(given, Options)
    if "judge" not in values and (
        idle := [name for name in values if name.startswith(("judge_", "rubric", "translator"))]
    ):
        raise FdbError(f"{idle[0]} has no effect unless a judge is named, with judge= or --judge.")
    return Options(**values)


def checked_options(given: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The values for the dataclass `kind`. None stands for an option's default."""
    schemas = {option.name: option.type for option in fields(kind)}
    values = {}
    for name, value in given.items():
        if name not in schemas:
            hint = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, schemas, n=1))
            raise FdbError(f"Unknown option {name!r}.{hint} The options are: {', '.join(schemas)}.")
        if value is not None:
            values[name] = value if schemas[name] is Any else _checked(name, value, schemas[name])
    return values


def _checked(name: str, value: Any, schema: Any) -> Any:
    choices = f" ({' or '.join(get_args(schema))})" if get_origin(schema) is Literal else ""
    return checked(str(value) if name == "device" else value, schema, f"a valid {name}{choices}")
