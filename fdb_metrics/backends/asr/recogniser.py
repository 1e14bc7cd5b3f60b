"""Turning the `asr=` option into a recogniser. Weights are loaded only for a clip that the cache does not have."""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol

from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput, FdbError, Unavailable
from fdb_datasets.transcripts import parse_transcript
from fdb_metrics.backends.checkpoint import Checkpoint, find_checkpoint
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.threads import LOADING, is_one_of_many
from fdb_metrics.core.naming import name_of
from fdb_metrics.core.options import Options
from fdb_metrics.core.words import Word, Words, timed

DEFAULT_ASR = "nvidia/parakeet-tdt-0.6b-v3"
_REVISIONS = {"parakeet_tdt": (2,)}  # for the cache: raise one whenever the same audio could give other words


@dataclass(frozen=True)
class Transcription:
    words: Words
    by: str  # the model, revision and precision, for the signature


class Transcribe(Protocol):
    def __call__(self, samples: Samples, language: str | None = None) -> Transcription:
        """Of 16 kHz audio. Given a language's code, only the text is wanted, and the words need no times."""


@dataclass(frozen=True)
class Recogniser:
    transcribe: Transcribe  # safe to call from several threads
    key: tuple[object, ...] | None = None  # None: it has no identity that outlasts this process, so is never cached
    # Whisper stretches a word back over any silence before it, so it hears one utterance at a time.
    by_utterance: bool = False


def recogniser_for(options: Options) -> Recogniser:
    asr = DEFAULT_ASR if options.asr is None else options.asr
    if isinstance(asr, str | os.PathLike):
        checkpoint = find_checkpoint(os.fspath(asr))
        settings = (checkpoint, options.device, options.precision, options.trust_remote_code)
        key = (checkpoint.label, options.device, options.precision, *_REVISIONS.get(checkpoint.kind, ()))
        return Recogniser(partial(_transcribe_named, settings), key, checkpoint.kind == "whisper")
    transformers = sys.modules.get("transformers")
    if transformers and hasattr(asr, "save_pretrained"):
        from fdb_metrics.backends.asr.pipeline import WordPipeline

        pipeline = WordPipeline.around(asr)
        label = f"loaded:{type(pipeline.model).__name__}"
        return Recogniser(_one_at_a_time(pipeline, label), by_utterance=pipeline.is_whisper)
    if not callable(asr):
        raise FdbError(f"asr= takes a model name or folder, a transformers pipeline or model, or a callable: {asr!r}")
    label = f"callable:{name_of(asr)}"

    def call(samples: Samples, language: str | None) -> Any:
        return asr({"array": samples, "sampling_rate": RATE} | ({"language": language} if language else {}))

    return Recogniser(_one_at_a_time(call, label))


def _transcribe_named(
    settings: tuple[Checkpoint, str, str, bool], samples: Samples, language: str | None = None
) -> Transcription:
    with LOADING:
        transcribe = _load(*settings)
    return transcribe(samples, language)


@lru_cache(maxsize=2)
def _load(checkpoint: Checkpoint, device: str, precision: str, trust: bool) -> Transcribe:
    import torch

    device = usable_device(device)
    label = f"{checkpoint.label}/{torch.device(device).type}"
    try:
        if checkpoint.kind == "parakeet_tdt":
            from fdb_metrics.backends.asr.parakeet import Parakeet

            parakeet = Parakeet(checkpoint, device, precision)
            return lambda samples, language=None: Transcription(
                parakeet(samples, may_wait=is_one_of_many()), f"{label}/{parakeet.precision}"
            )
        if checkpoint.kind == "nemo":
            from fdb_metrics.backends.asr.nemo_asr import load_nemo

            nemo = load_nemo(checkpoint, device)
            return _one_at_a_time(lambda samples, language: nemo(samples), f"{label}/nemo/float32")
        from fdb_metrics.backends.asr.pipeline import WordPipeline

        return _one_at_a_time(WordPipeline.load(checkpoint, device, trust), f"{label}/float32")
    except FdbError:
        raise
    except (OSError, ValueError) as error:
        raise Unavailable(f"The ASR model {checkpoint.source} could not be loaded: {error}") from error


def _one_at_a_time(transcribe: Callable[[Samples, str | None], Any], label: str) -> Transcribe:
    """Wrap code that returns `{text, chunks}` and may not be thread-safe."""
    lock = threading.Lock()

    def transcribe_safely(samples: Samples, language: str | None = None) -> Transcription:
        with lock:
            transcript = transcribe(samples, language)
        if language and isinstance(text := transcript.get("text") if isinstance(transcript, dict) else transcript, str):
            return Transcription(tuple(Word(word, None, None) for word in text.split()), label)
        try:
            words = parse_transcript(transcript)
        except BadInput as error:
            raise FdbError(f"What the ASR ({label}) returned is {error}") from error
        if not (language or timed(words)):
            raise FdbError(f"The ASR ({label}) returned words without times.")
        return Transcription(words, label)

    return transcribe_safely
