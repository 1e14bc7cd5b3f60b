"""Parakeet TDT from a transformers checkpoint. Importing transformers' own model would take as long as ten clips."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from fdb_datasets.audio import Samples
from fdb_metrics.backends.asr.parakeet.decoder import Decoder, Token
from fdb_metrics.backends.asr.parakeet.encoder import SUBSAMPLING, Encoder
from fdb_metrics.backends.asr.parakeet.linear import has_bfloat16
from fdb_metrics.backends.asr.parakeet.weights import Config, Weights
from fdb_metrics.backends.batches import Batches
from fdb_metrics.backends.checkpoint import Checkpoint
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.threads import one_torch_thread
from fdb_metrics.core.words import Word, Words

FILES = ("config.json", "model.safetensors", "processor_config.json", "tokenizer.json")
UNTIMED_MARKS = frozenset("?'¡¿-:,%/.!")  # as in NeMo, these take no time
BATCH_FRAMES, MAX_ROWS, FRAME_STEP = 8192, 32, 64


class Parakeet:
    def __init__(self, checkpoint: Checkpoint, device: str, precision: str) -> None:
        folder, place = Path(checkpoint.folder_with(FILES)), torch.device(device)
        config = msgspec.convert(checkpoint.config, Config)
        self.precision = "bfloat16" if precision == "auto" and has_bfloat16(place) else "float32"
        try:
            weights = Weights.in_folder(folder, place)
        except SafetensorError as error:
            raise ValueError(f"the weights in {folder} are damaged ({error}). Download them again") from error
        with ThreadPoolExecutor(1) as pool, one_torch_thread():
            encoder = pool.submit(Encoder, weights, config.encoder_config, getattr(torch, self.precision))
            from transformers import ParakeetFeatureExtractor

            self._extract = ParakeetFeatureExtractor.from_pretrained(folder)
            self._tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
            self._decode, self._encode = Decoder(weights, config), encoder.result()
        self._batches = Batches(self._tokens, torch.OutOfMemoryError)
        self.gains_from_batches = place.type != "cpu"

    def __call__(self, samples: Samples, may_wait: bool = False) -> Words:
        """A clip that `may_wait` shares a batch. The batch's shape follows from the clip's own length, and so do the
        kernels and their rounding, whatever the other clips are."""
        with one_torch_thread():
            inputs = self._extract(samples, sampling_rate=RATE, return_tensors="pt")
            features = inputs.input_features[0, : int(inputs.attention_mask.sum())]
        frames = _frames(features)
        if may_wait and self.gains_from_batches:
            frames = FRAME_STEP * ceil(frames / FRAME_STEP)
            tokens = self._batches.result(features, frames, min(MAX_ROWS, ceil(BATCH_FRAMES / frames)))
        else:
            (tokens,) = self._tokens([features], frames, 1)
        stream, seconds = DecodeStream(skip_special_tokens=True), self._extract.hop_length / RATE * SUBSAMPLING
        return words_from_pieces(
            (text, frame * seconds, (frame + duration) * seconds)
            for token, frame, duration in tokens
            if (text := stream.step(self._tokenizer, token)) is not None
        )

    def _tokens(self, clips: Sequence[Any], frames: int, rows: int) -> list[list[Token]]:
        with one_torch_thread(), torch.inference_mode():
            return self._decode(self._encode(clips, rows, frames), list(map(_frames, clips)))


def _frames(features: Any) -> int:
    return ceil(len(features) / SUBSAMPLING)


def words_from_pieces(pieces: Iterable[tuple[str, float, float]]) -> Words:
    """A piece with a leading space starts a word."""
    words: list[Word] = []
    for text, start, end in pieces:
        if words and not text.startswith(" "):
            last = words[-1]
            words[-1] = Word(last.text + text, last.start, last.end if text in UNTIMED_MARKS else end)
        else:
            words.append(Word(text.lstrip(), start, end))
    return tuple(word for word in words if word.text)
