"""Models that hear audio and write text, such as Qwen2-Audio and Voxtral, with a TTS."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import soundfile

from fdb_metrics.agents import chat
from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.agents.weights import OPENING, TurnConfig, Weights
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.voices import Voice


def load(weights: Weights, config: TurnConfig, voice: Voice) -> Callable[[Turn], Any]:
    import transformers

    processor, (architecture, *_) = weights.part("AutoProcessor"), weights.config["architectures"]
    model = weights.model(architecture if hasattr(transformers, architecture) else "AutoModelForMultimodalLM")

    def reply(turn: Turn) -> Any:
        heard = turn.audio if len(turn.audio) else OPENING
        return voice.say(chat.converse(turn, heard, partial(_complete, model, processor, config, turn)))

    return reply


def _complete(model: Any, processor: Any, config: TurnConfig, turn: Turn, messages: chat.Messages) -> dict[str, Any]:
    """Voxtral takes audio only from files, and no system message beside it."""
    with tempfile.TemporaryDirectory(prefix="fdb-") as folder:
        conversation: chat.Messages = []
        for at, message in enumerate(chat.without_tool_roles(messages)):
            content = message["content"]
            if isinstance(content, str):
                parts = [{"type": "text", "text": content}]
            else:
                soundfile.write(path := Path(folder, f"{at}.wav"), content, RATE)
                parts = [{"type": "audio", "path": str(path)}]
            conversation.append({"role": message["role"], "content": parts})
        conversation[0]["content"].append(
            {"type": "text", "text": chat.instructions_for(turn, config.instructions, True)}
        )
        prompt = processor.apply_chat_template(
            conversation, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
    settings = {"max_new_tokens": config.max_new_tokens} | config.generate
    tokens = model.generate(**prompt.to(model.device, dtype=model.dtype), **settings)
    return {"content": processor.decode(tokens[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)}
