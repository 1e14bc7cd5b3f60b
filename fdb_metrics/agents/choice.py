"""From whatever names a model to a system that can be played. No weights are loaded here."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_datasets.values import checked
from fdb_metrics.agents import System, audio_chat, cascade, moshi, own, qwen_omni, realtime
from fdb_metrics.agents.baselines import BASELINES
from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.agents.weights import TurnConfig, Weights, turn_takers
from fdb_metrics.backends.asr.recogniser import recogniser_for
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.backends.voices import voice_for
from fdb_metrics.core.naming import name_of
from fdb_metrics.core.options import Options


@dataclass(frozen=True)
class Equipment:
    """What a system may be built with besides its model."""

    device: str = "auto"
    trust_remote_code: bool = False
    tts: Any = None
    asr: Any = None
    batch_size: int | None = None


def system_for(model: Any, config: Mapping[str, Any], equipment: Equipment) -> System:
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        if name.startswith(("ws://", "wss://", "realtime:")):
            server, settings = realtime.Server.named(name), _settings(config, realtime.RealtimeConfig)
            workers = equipment.batch_size or realtime.CONCURRENCY
            return System(
                {"model": server.label}, lambda: lambda _: [realtime.RealtimeAgent(server, settings)], 1, workers
            )
        if name in BASELINES:
            return System({"model": name}, partial(own.load, BASELINES[name], config))
        if ":" in name and not Path(name).exists():
            return System({"model": Path(name).name}, partial(own.load, own.imported(name), config))
        return _from_weights(Weights.of(name, equipment.device, equipment.trust_remote_code), config, equipment)
    if "transformers" in sys.modules and hasattr(model, "save_pretrained") and not hasattr(model, "feed"):
        loaded = getattr(model, "model", model) if hasattr(model, "task") else model  # a pipeline's
        return _from_weights(Weights.of(loaded, equipment.device, equipment.trust_remote_code), config, equipment)
    label = f"python:{name_of(model)}"
    return System({"model": label}, partial(own.load, model, config))


def _settings(config: Mapping[str, Any], schema: Any) -> Any:
    return checked(config, schema, f"a config for this model, which takes {', '.join(schema.__struct_fields__)}")


def _from_weights(weights: Weights, config: Mapping[str, Any], equipment: Equipment) -> System:
    kind, (architecture, *_) = weights.config.get("model_type"), weights.config.get("architectures") or [""]
    hears = bool(weights.config.get("audio_config")) or {"encoder_config", "text_config"} <= weights.config.keys()
    writes = architecture.endswith(("ForCausalLM", "LMHeadModel"))
    if not (kind in ("moshi", *qwen_omni.ARCHITECTURES) or (hears and architecture) or writes):
        raise FdbError(
            f"{weights.source or weights.label} is a {kind} model. The built-in agents take Moshi, Qwen2.5-Omni, "
            f"Qwen3-Omni, chat models that hear audio, and text chat models. {own.HOW_TO_WRAP}"
        )
    described = {"model": weights.label, "device": usable_device(weights.device).partition(":")[0]}
    if kind == "moshi":
        size = equipment.batch_size or moshi.BATCH_SIZE
        load = partial(moshi.load, weights, _settings(config, moshi.MoshiConfig), size)
        return System(described | {"batch": str(size)}, load, size)

    settings = _settings(config, TurnConfig)
    described["endpointing"] = str(settings)
    load_reply: Callable[[], Callable[[Turn], Any]] = partial(qwen_omni.QwenOmni, weights, settings)
    if kind not in qwen_omni.ARCHITECTURES:
        voice = voice_for(equipment.tts, weights.device, equipment.trust_remote_code)
        described["tts"] = voice.label
        load_reply = partial(audio_chat.load, weights, settings, voice)
        if not hears:
            asr = recogniser_for(
                Options(asr=equipment.asr, device=weights.device, trust_remote_code=equipment.trust_remote_code)
            )
            described["model_asr"] = str(asr.key[0]) if asr.key else "python"
            load_reply = partial(cascade.load, weights, settings, asr, voice)
    return System(described, lambda: turn_takers(load_reply(), settings))
