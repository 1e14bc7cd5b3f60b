"""Whisper and CTC models, through the transformers speech recognition pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.errors import FdbError
from fdb_metrics.backends.asr.checkpoint import Checkpoint
from fdb_metrics.backends.recording import RATE

TASK = "automatic-speech-recognition"
WORD_TIMED_TYPES = ("ctc", "ctc_with_lm", "seq2seq_whisper")


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Keep transformers' bar for loading weights from cutting through ours. Downloads keep their own."""
    previous = transformers.logging.set_tqdm_hook(lambda make, args, kwargs: make(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous)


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
        with quiet_loading():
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
        parts = {"tokenizer": source, "feature_extractor": source}
        return cls(transformers.pipeline(TASK, loaded, **parts, device=loaded.device, trust_remote_code=False))

    def __call__(self, samples: Samples) -> Any:
        rate = self.pipeline.feature_extractor.sampling_rate
        settings = {}
        if self.is_whisper and getattr(self.model.generation_config, "is_multilingual", False):
            settings["generate_kwargs"] = {"language": "en"}  # language detection goes astray on a lone "mm-hm"
        return self.pipeline(audio.resample(samples, RATE, rate), return_timestamps="word", **settings)
