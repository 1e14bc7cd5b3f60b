"""The options that the command line, `score_folder` and every `evaluate` module share."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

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


def parse_options(given: Mapping[str, Any]) -> Options:
    """None stands for an option's default."""
    schemas = {option.name: option.type for option in fields(Options)}
    values = {}
    for name, value in given.items():
        if value is None and name == "judge":
            continue
        if name == "judge":
            raise FdbError("This version has no judges, so it cannot give a rating. Leave out judge=.")
        if name not in schemas:
            hint = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, schemas, n=1))
            raise FdbError(f"Unknown option {name!r}.{hint} The options are: {', '.join(schemas)}.")
        if value is not None:
            values[name] = value if name == "asr" else _checked(name, value, schemas[name])
    return Options(**values)


def _checked(name: str, value: Any, schema: Any) -> Any:
    choices = f" ({' or '.join(schema.__args__)})" if name in ("protocol", "precision") else ""
    return checked(str(value) if name == "device" else value, schema, f"a valid {name}{choices}")
