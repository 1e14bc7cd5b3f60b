"""Matrix products on weights that are laid out once. This file reaches into torch's oneDNN operators."""

from typing import Any

import torch
from torch.nn import functional


def has_bfloat16(device: Any) -> bool:
    """In hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return _has_onednn(device) and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _has_onednn(device: Any) -> bool:
    is_x86 = torch.cpu.get_capabilities()["architecture"] == "x86_64"
    return bool(device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available())


class Linear:
    """Multiplies in `dtype`, and returns that."""

    def __init__(self, weight: Any, bias: Any, dtype: Any, typical_rows: int = 256) -> None:
        self._dtype, self._is_packed = dtype, _has_onednn(weight.device)
        weight = weight.flatten(1).to(dtype)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, typical_rows) if self._is_packed else weight
        self._bias = None if bias is None else bias.to(dtype, copy=True)

    def __call__(self, inputs: Any, then_silu: bool = False) -> Any:
        inputs = inputs.to(self._dtype).contiguous()
        if self._is_packed:
            after = "swish" if then_silu else "none"
            return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, after, [], "")
        product = functional.linear(inputs, self._weight, self._bias)
        return functional.silu(product) if then_silu else product
