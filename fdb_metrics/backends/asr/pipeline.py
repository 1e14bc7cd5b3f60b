"""Whisper and CTC models, through the transformers speech recognition pipeline."""

from typing import Any

import torch
import transformers

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.errors import FdbError
from fdb_metrics.backends.checkpoint import Checkpoint
from fdb_metrics.backends.recording import RATE

TASK = "automatic-speech-recognition"
USUAL_WORDS_PER_SECOND, FASTEST_WORDS_PER_SECOND = 3, 7
WORD_TIMED_TYPES = ("ctc", "ctc_with_lm", "seq2seq_whisper")


class WordPipeline:
    def __init__(self, pipeline: Any) -> None:
        self.pipeline, self.model = pipeline, pipeline.model
        if getattr(pipeline, "type", None) not in WORD_TIMED_TYPES:
            raise FdbError(
                f"{type(self.model).__name__} gives no word times through a pipeline. Pass a Whisper or CTC model, the "
                "name or folder of a Parakeet TDT model, or a callable that returns {text, chunks}."
            )
        self.is_whisper = pipeline.type == "seq2seq_whisper"

    @classmethod
    def load(cls, checkpoint: Checkpoint, device: str, trust_remote_code: bool) -> "WordPipeline":
        pipeline = transformers.pipeline(
            TASK,
            checkpoint.source,
            revision=checkpoint.revision,
            device=device,
            dtype=torch.float32,
            trust_remote_code=trust_remote_code,
        )
        return cls(pipeline)

    @classmethod
    def around(cls, loaded: Any) -> "WordPipeline":
        if isinstance(loaded, transformers.Pipeline):
            return cls(loaded)
        source = loaded.name_or_path
        parts = {
            "tokenizer": transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False),
            "feature_extractor": transformers.AutoFeatureExtractor.from_pretrained(source, trust_remote_code=False),
        }
        return cls(transformers.pipeline(TASK, loaded, **parts, device=loaded.device))

    def __call__(self, samples: Samples, language: str | None = None) -> Any:
        resampled = audio.resample(samples, RATE, self.pipeline.feature_extractor.sampling_rate)
        if not self.is_whisper:
            return self.pipeline(resampled, return_timestamps="word")
        seconds = len(samples) / RATE
        settings: dict[str, Any] = {"max_length": min(440, int(30 + 20 * seconds)), "num_beams": 1}
        if getattr(self.model.generation_config, "is_multilingual", False):
            settings["language"] = language or "en"  # language detection goes astray on a lone "mm-hm"
        if language not in (None, "en"):  # other scripts take several times as many tokens
            return self.pipeline(resampled, return_timestamps=True, generate_kwargs=settings | {"max_length": 440})
        chunks = self.pipeline(resampled, return_timestamps="word", generate_kwargs=settings)["chunks"]
        return within_reason(chunks, seconds)


def within_reason(chunks: list[dict[str, Any]], seconds: float) -> list[dict[str, Any]]:
    """On a brief sound Whisper can repeat itself for hundreds of words, with times far past the clip's end."""
    if len(chunks) > 2 + FASTEST_WORDS_PER_SECOND * seconds:
        chunks = chunks[: max(1, int(USUAL_WORDS_PER_SECOND * seconds))]
    return [chunk | {"timestamp": [time and min(time, seconds) for time in chunk["timestamp"]]} for chunk in chunks]
