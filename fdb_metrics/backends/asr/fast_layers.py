"""Faster stand-ins for Parakeet's layers. This file reaches into torch's oneDNN operators and the model's modules.

Only the encoder's matrix products drop to bfloat16. Casting the whole encoder moved one real onset by 25 s.
"""

from typing import Any

import torch
from torch import nn


def has_bfloat16(device: Any) -> bool:
    """In hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return _has_onednn(device) and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _has_onednn(device: Any) -> bool:
    is_x86 = torch.cpu.get_capabilities()["architecture"] == "x86_64"
    return bool(device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available())


def accelerate(model: Any, dtype: Any) -> None:
    """Swap layers of a `ParakeetForTDT` in place."""
    for block in model.encoder.layers:
        for parent in list(block.modules()):
            for name, layer in list(parent.named_children()):
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, _Linear(layer, dtype))
                elif isinstance(layer, nn.Conv1d):
                    setattr(parent, name, _Pointwise(layer, dtype) if layer.groups == 1 else _Depthwise(layer))
    model.encoder.subsampling.to(memory_format=torch.channels_last)
    model.joint.head = _Linear(model.joint.head, torch.float32, typical_rows=1)


class _Linear(nn.Module):
    """Multiplies in `dtype` and returns float32. On x86 the weights are laid out for the kernel once, not per call."""

    def __init__(self, layer: Any, dtype: Any, typical_rows: int = 256) -> None:
        super().__init__()
        self.dtype = dtype
        self.packed = _has_onednn(layer.weight.device)
        weight = layer.weight.detach().flatten(1).to(dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, typical_rows) if self.packed else weight
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Any) -> Any:
        inputs = inputs.to(self.dtype).contiguous()
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "").float()
        return nn.functional.linear(inputs, self.weight, self.bias).float()


class _Pointwise(_Linear):
    def forward(self, inputs: Any) -> Any:
        return super().forward(inputs.transpose(1, 2)).transpose(1, 2)


class _Depthwise(nn.Module):
    """As a channels-last 2-D convolution, the only layout with a fast depthwise CPU kernel."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer
        self.weight = layer.weight.detach().unsqueeze(2).contiguous(memory_format=torch.channels_last)

    def forward(self, inputs: Any) -> Any:
        image = inputs.unsqueeze(2).contiguous(memory_format=torch.channels_last)
        padding = (0, *self.layer.padding)
        return nn.functional.conv2d(image, self.weight, self.layer.bias, 1, padding, 1, self.layer.groups).squeeze(2)
