"""Any ASR, chat model and TTS in a row."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_metrics.agents import chat
from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.agents.weights import OPENING, TurnConfig, Weights
from fdb_metrics.backends.asr.recogniser import Recogniser
from fdb_metrics.backends.chat_templates import render
from fdb_metrics.backends.voices import Voice
from fdb_metrics.core.words import spoken_text


def load(weights: Weights, config: TurnConfig, recogniser: Recogniser, voice: Voice) -> Callable[[Turn], Any]:
    tokenizer = weights.part("AutoTokenizer")
    if not tokenizer.chat_template:
        raise FdbError(f"{weights.source} has no chat template. Name an instruction-tuned model.")
    model = weights.model("AutoModelForCausalLM")

    def reply(turn: Turn) -> Any:
        heard = spoken_text(recogniser.transcribe(turn.audio, config.language).words) if len(turn.audio) else OPENING
        return (
            voice.say(chat.converse(turn, heard, partial(_complete, model, tokenizer, config, turn))) if heard else None
        )

    return reply


def _complete(model: Any, tokenizer: Any, config: TurnConfig, turn: Turn, messages: chat.Messages) -> dict[str, Any]:
    tools = turn.session.tools
    takes_tools = bool(tools) and tools[0]["function"]["name"] in render(tokenizer, messages[:1], tools)
    system = {"role": "system", "content": chat.instructions_for(turn, config.instructions, not takes_tools)}
    if takes_tools:
        text = render(tokenizer, [system, *messages], tools)
    else:
        text = render(tokenizer, [system, *chat.without_tool_roles(messages)])
    prompt = tokenizer(text, add_special_tokens=False, return_tensors="pt", return_token_type_ids=False)
    tokens = model.generate(**prompt.to(model.device), **{"max_new_tokens": config.max_new_tokens} | config.generate)
    new = tokens[0, prompt["input_ids"].shape[1] :]
    if takes_tools and getattr(tokenizer, "response_template", None):
        return tokenizer.parse_response(tokenizer.decode(new), prefix=text, tools=tools)
    return {"content": tokenizer.decode(new, skip_special_tokens=True)}
