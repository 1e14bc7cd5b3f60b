"""A Parakeet TDT checkpoint as transformers saves it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import torch
from safetensors import safe_open

from fdb_metrics.backends.asr.parakeet.linear import Linear


class EncoderConfig(msgspec.Struct):
    num_hidden_layers: int
    hidden_size: int
    scale_input: bool
    hidden_act: Literal["silu"] = "silu"
    subsampler_hidden_act: Literal["relu"] = "relu"
    subsampling_factor: Literal[8] = 8
    subsampling_conv_kernel_size: Literal[3] = 3
    subsampling_conv_stride: Literal[2] = 2


class Config(msgspec.Struct):
    encoder_config: EncoderConfig
    vocab_size: int
    blank_token_id: int
    durations: list[int]
    num_decoder_layers: int
    max_symbols_per_step: int
    hidden_act: Literal["relu"] = "relu"


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`."""

    files: Mapping[str, Any]  # by a tensor's name
    device: Any
    prefix: str = ""

    @classmethod
    def in_folder(cls, folder: Path, device: Any) -> "Weights":
        files: list[Any] = [safe_open(path, "pt") for path in sorted(folder.glob("*.safetensors"))]
        return cls({name: file for file in files for name in file.keys()}, device)  # noqa: SIM118

    def __truediv__(self, name: object) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Any:
        """A copy, so that the file is not kept in memory."""
        return self._mapped(name).to(torch.float32, copy=True)

    def bias(self) -> Any:
        return self["bias"] if f"{self.prefix}bias" in self.files else None

    def linear(self, dtype: Any = torch.float32, typical_rows: int = 256) -> Linear:
        return Linear(self._mapped("weight"), self.bias(), dtype, typical_rows)

    def _mapped(self, name: str) -> Any:
        if (name := self.prefix + name) not in self.files:
            raise ValueError(f"no .safetensors file has the tensor {name}")
        return self.files[name].get_tensor(name).to(self.device)
