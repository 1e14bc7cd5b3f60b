"""Parakeet TDT through transformers, with a greedy decoding loop that skips the overhead of `generate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoModelForTDT, AutoProcessor, logging

from fdb_datasets.audio import Samples
from fdb_metrics.backends.asr import fast_layers
from fdb_metrics.backends.checkpoint import Checkpoint
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.threads import one_torch_thread
from fdb_metrics.core.words import Word, Words

FILES = ("config.json", "model.safetensors", "processor_config.json", "tokenizer.json", "tokenizer_config.json")


class Parakeet:
    def __init__(self, model: Any, processor: Any, precision: str) -> None:
        self.model, self.processor, self.device = model.eval(), processor, model.device
        processor.decoder_type = "tdt"  # left unset, it is worked out from the whole vocabulary for every token
        reduced = precision == "auto" and fast_layers.has_bfloat16(model.device)
        self.precision = "bfloat16" if reduced else "float32"
        fast_layers.accelerate(model, getattr(torch, self.precision))

    @classmethod
    def load(cls, checkpoint: Checkpoint, device: str, precision: str) -> "Parakeet":
        folder = checkpoint.folder_with(FILES)
        with _no_loading_bar():
            processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            # The fused attention kernel is slower here, because every layer passes it a full matrix of biases.
            model = AutoModelForTDT.from_pretrained(
                folder, dtype=torch.float32, attn_implementation="eager", trust_remote_code=False
            )
        return cls(model.to(device), processor, precision)

    def __call__(self, samples: Samples) -> Words:
        with one_torch_thread(), torch.inference_mode():
            inputs = self.processor.feature_extractor(samples, sampling_rate=RATE, return_tensors="pt")
            features = inputs.input_features[:, : int(inputs.attention_mask.sum())].to(self.device)
            tokens, durations = self._decode(self.model.get_audio_features(features).pooler_output[0])
        _, (pieces,) = self.processor.decode(torch.tensor([tokens]), durations=torch.tensor([durations]))
        return words_from_pieces(pieces)

    def _decode(self, frames: Any) -> tuple[list[int], list[int]]:
        """Each step picks a token, or the blank, and how many frames to move on by."""
        config = self.model.config
        tokens, durations = [config.blank_token_id], [0]
        context, state = self._predict(config.blank_token_id, None)
        position = stalled = 0
        while position < len(frames):
            logits = self.model.joint(context, frames[position : position + 1])[0]
            token = int(logits[: config.vocab_size].argmax())
            duration = config.durations[int(logits[config.vocab_size :].argmax())]
            stalled = 0 if duration else stalled + 1
            if stalled and (token == config.blank_token_id or stalled >= config.max_symbols_per_step):
                duration, stalled = 1, 0
            if token != config.blank_token_id:
                context, state = self._predict(token, state)
            tokens.append(token)
            durations.append(duration)
            position += duration
        return tokens, durations

    def _predict(self, token: int, state: list[Any] | None) -> tuple[Any, Any]:
        decoder = self.model.decoder
        hidden, state = decoder.lstm(decoder.embedding.weight[token : token + 1], state)
        return decoder.decoder_projector(hidden), state


def words_from_pieces(pieces: list[dict[str, Any]]) -> Words:
    """A piece with a leading space starts a word."""
    words: list[Word] = []
    for piece in pieces:
        if words and not piece["token"].startswith(" "):
            words[-1] = words[-1]._replace(text=words[-1].text + piece["token"], end=piece["end"])
        else:
            words.append(Word(piece["token"].lstrip(), piece["start"], piece["end"]))
    return tuple(word for word in words if word.text)


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """Keep transformers' bar for loading weights from cutting through ours."""
    previous = logging.set_tqdm_hook(lambda make, args, kwargs: make(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)
