"""Qwen2.5-Omni and Qwen3-Omni. Their processors need torchvision, so only the parts for text and audio are used."""

import importlib
from typing import Any

from fdb_metrics.agents import chat
from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.agents.weights import OPENING, TurnConfig, Weights
from fdb_metrics.backends.recording import RATE

ARCHITECTURES = {
    "qwen2_5_omni": "Qwen2_5OmniForConditionalGeneration",
    "qwen3_omni_moe": "Qwen3OmniMoeForConditionalGeneration",
}
SPEECH_RATE = 24000
# Qwen2.5-Omni's makers require this exact system message for speech output.
_REQUIRED_OPENING = {
    "qwen2_5_omni": "You are Qwen, a virtual human developed by the Qwen Team, Alibaba Group, capable of perceiving "
    "auditory and visual inputs, as well as generating text and speech."
}


class QwenOmni:
    def __init__(self, weights: Weights, config: TurnConfig) -> None:
        self._kind, self._config = weights.config["model_type"], config
        self._tokenizer, self._extractor = weights.part("AutoTokenizer"), weights.part("WhisperFeatureExtractor")
        self._model = weights.model(ARCHITECTURES[self._kind])
        processing = importlib.import_module(f"transformers.models.{self._kind}.processing_{self._kind}")
        self._token_counts = processing._get_feat_extract_output_lengths

    def __call__(self, turn: Turn) -> Any:
        speech: list[Any] = []

        def complete(messages: chat.Messages) -> dict[str, Any]:
            inputs = self._inputs(turn, messages)
            if turn.session.toolbox:  # a tool call must not be voiced
                text = self._text(self._generate(inputs, generation_mode="text"), inputs)
                if chat.calls_in(text):
                    return {"content": text}
            tokens, waveform = self._generate(inputs)
            speech[:] = [(waveform, SPEECH_RATE)]
            return {"content": self._text(tokens, inputs)}

        chat.converse(turn, turn.audio if len(turn.audio) else OPENING, complete)
        return speech[0] if speech else None

    def _generate(self, inputs: Any, **mode: str) -> Any:
        config = self._config
        settings = {"thinker_max_new_tokens": config.max_new_tokens, "thinker_do_sample": False}
        speaker = {"speaker": config.speaker} if config.speaker else {}
        return self._model.generate(**inputs, **settings | speaker | config.generate | mode)

    def _text(self, tokens: Any, inputs: Any) -> str:
        return self._tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    def _inputs(self, turn: Turn, messages: chat.Messages) -> Any:
        from transformers import BatchFeature

        tokenizer, messages = self._tokenizer, chat.without_tool_roles(messages)
        inputs, counts = {}, []
        if clips := [message["content"] for message in messages if not isinstance(message["content"], str)]:
            features = self._extractor(clips, sampling_rate=RATE, return_attention_mask=True, return_tensors="pt")
            inputs = {
                "input_features": features["input_features"],
                "feature_attention_mask": features["attention_mask"],
            }
            counts = self._token_counts(features["attention_mask"].sum(-1)).tolist()

        def written(content: Any) -> str:
            if isinstance(content, str):
                return content
            return tokenizer.audio_bos_token + tokenizer.audio_token * counts.pop(0) + tokenizer.audio_eos_token

        instructions = chat.instructions_for(turn, self._config.instructions, True)
        system = {"role": "system", "content": f"{_REQUIRED_OPENING.get(self._kind, '')}\n\n{instructions}".strip()}
        text = "".join(
            f"<|im_start|>{item['role']}\n{written(item['content'])}<|im_end|>\n" for item in (system, *messages)
        )
        prompt = tokenizer(f"{text}<|im_start|>assistant\n", return_tensors="pt", return_token_type_ids=False)
        return BatchFeature({**prompt, **inputs}).to(self._model.device, dtype=self._model.dtype)
