"""Making the stock `Audio` feature work through soundfile wherever torchcodec cannot decode.

A subclass would not do: `datasets` turns it back into `Audio` when it reloads a prepared copy.
"""

import os
from functools import cache, wraps
from multiprocessing.reduction import ForkingPickler
from typing import Any

OPT_OUT = "FDB_AUDIO_FALLBACK"


class DecodedAudio(dict[str, Any]):
    """`path`, `array` and `sampling_rate`. As with torchcodec, `array` is the mean of the channels."""

    channels: Any = None  # (frames, channels), kept so that scoring never hears two voices mixed


def install() -> None:
    if os.environ.get(OPT_OUT) == "0":
        return
    from datasets import Audio
    from multiprocess.reduction import ForkingPickler as DillForkingPickler

    def unless_torchcodec_works(stock: Any, fallback: Any) -> Any:
        @wraps(stock)
        def method(*args: Any, **kwargs: Any) -> Any:
            return (stock if _torchcodec_works() else fallback)(*args, **kwargs)

        return method

    Audio.encode_example = unless_torchcodec_works(Audio.encode_example, _encode_example)
    Audio.decode_example = unless_torchcodec_works(Audio.decode_example, _decode_example)
    # A spawned worker imports this package, and so gets the fallback, when it unpickles the feature.
    for pickler in (ForkingPickler, DillForkingPickler):
        pickler.register(Audio, lambda feature: (_new_audio_feature, (), vars(feature)))


def _new_audio_feature() -> Any:
    from datasets import Audio

    return Audio()


@cache
def _torchcodec_works() -> bool:
    import numpy as np

    from fdb_datasets import audio

    try:
        from torchcodec.decoders import AudioDecoder

        AudioDecoder(audio.encode(np.zeros(1600, np.float32), 16000)).get_all_samples()
    except Exception:  # absent, built for another torch, or without FFmpeg: each raises something else
        return False
    return True


def _encode_example(self: Any, value: Any) -> dict[str, Any]:
    from fdb_datasets import audio

    if isinstance(value, str | os.PathLike):
        return {"bytes": None, "path": os.fspath(value)}
    if isinstance(value, bytes | bytearray):
        return {"bytes": value, "path": None}
    if value and "array" in value:
        return {"bytes": audio.encode(audio.from_array(value["array"]), int(value["sampling_rate"])), "path": None}
    if not value or (value.get("bytes") is None and value.get("path") is None):
        raise ValueError(f"An audio value needs 'array', 'bytes' or 'path', but got {value!r}.")
    return {"bytes": value.get("bytes"), "path": value.get("path")}


def _decode_example(self: Any, value: Any, token_per_repo_id: dict[str, Any] | None = None) -> Any:
    from datasets import DownloadConfig
    from datasets.utils.file_utils import xopen

    from fdb_datasets import audio

    if not self.decode:
        raise RuntimeError("This feature has decode=False. Cast it to Audio(decode=True) first.")
    content = value["bytes"]
    if content is None:
        tokens = (token for repo, token in (token_per_repo_id or {}).items() if f"datasets/{repo}" in value["path"])
        with xopen(value["path"], "rb", download_config=DownloadConfig(token=next(tokens, None))) as file:
            content = file.read()
    samples, rate = audio.decode(content)
    samples = audio.resample(samples, rate, self.sampling_rate or rate)
    decoded = DecodedAudio(path=value["path"], array=samples.mean(axis=1), sampling_rate=self.sampling_rate or rate)
    if samples.shape[1] > 1 and self.num_channels != 1:
        decoded.channels = samples
    return decoded
