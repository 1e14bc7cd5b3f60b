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
    """Swap layers of a `ParakeetForTDT` in place. It then takes one unpadded clip at a time, with no mask."""
    encoder = model.encoder
    for block in encoder.layers:
        for parent in list(block.modules()):
            for name, layer in list(parent.named_children()):
                if isinstance(layer, nn.Linear):
                    setattr(parent, name, _Linear(layer.weight, layer.bias, dtype))
                elif isinstance(layer, nn.Conv1d) and layer.groups == 1:
                    setattr(parent, name, _Pointwise(layer.weight, layer.bias, dtype))
                elif isinstance(layer, nn.Conv1d):
                    setattr(parent, name, _Depthwise(layer))
        attention = block.self_attn
        attention.relative_k_proj = _PositionTable(attention.relative_k_proj, encoder.encode_positions)
        if dtype != torch.float32:
            attention.forward = torch.autocast(model.device.type, dtype)(attention.forward)
    encoder.subsampling = _PiecewiseSubsampling(encoder.subsampling, encoder.config.subsampling_factor)
    model.decoder.lstm = _LstmStep(model.decoder.lstm)
    model.joint.head = _Linear(model.joint.head.weight, model.joint.head.bias, torch.float32, typical_rows=1)


class _Linear(nn.Module):
    """Multiplies in `dtype` and returns float32. On x86 the weights are laid out for the kernel once, not per call."""

    def __init__(self, weight: Any, bias: Any, dtype: Any, typical_rows: int = 256) -> None:
        super().__init__()
        self.dtype = dtype
        self.packed = _has_onednn(weight.device)
        weight = weight.detach().flatten(1).to(dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, typical_rows) if self.packed else weight
        self.bias = None if bias is None else bias.detach().to(dtype)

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


class _PositionTable(nn.Module):
    """The projected relative positions are the same for every clip, so those of short clips are computed once."""

    FRAMES = 400  # 32 s

    def __init__(self, projection: Any, encode_positions: Any) -> None:
        super().__init__()
        self.projection = projection
        frames = encode_positions.inv_freq.new_empty(1, self.FRAMES, 0)
        self.table = projection(encode_positions(frames)).to(projection.dtype)

    def forward(self, positions: Any) -> Any:
        margin = (self.table.shape[1] - positions.shape[1]) // 2
        return self.projection(positions) if margin < 0 else self.table[:, margin : margin + positions.shape[1]]


class _PiecewiseSubsampling(nn.Module):
    """The same result from pieces that stay in the processor's cache. Whole, a minute of audio needs 200 MB here."""

    FRAMES = 32

    def __init__(self, subsampling: Any, factor: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*subsampling.layers).to(memory_format=torch.channels_last)
        self.linear = _Linear(subsampling.linear.weight, subsampling.linear.bias, torch.float32)
        self.factor = factor

    def forward(self, features: Any, attention_mask: None = None) -> Any:
        step, pieces = self.FRAMES * self.factor, []
        for start in range(0, features.shape[1], step):
            overlap = 1 if start else 0  # an output frame also sees the input of the frame before it
            piece = features[:, None, start - overlap * self.factor : start + step]
            pieces.append(self.convolutions(piece)[:, :, overlap:].transpose(1, 2).flatten(2))
        return self.linear(torch.cat(pieces, dim=1))


class _LstmStep(nn.Module):
    """One time step. `nn.LSTM` would repack its weights on every call."""

    def __init__(self, lstm: Any) -> None:
        super().__init__()
        self.gates = nn.ModuleList(
            _Linear(torch.cat([from_input, from_state], dim=1), sum(biases), torch.float32, typical_rows=1)
            for from_input, from_state, *biases in lstm.all_weights
        )

    def forward(self, inputs: Any, state: list[Any] | None) -> tuple[Any, list[Any]]:
        previous = state or [(torch.zeros_like(inputs),) * 2] * len(self.gates)
        state = []
        for gates, (hidden, cell) in zip(self.gates, previous, strict=True):
            admit, keep, candidate, emit = gates(torch.cat([inputs, hidden], dim=1)).chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            inputs = emit.sigmoid() * cell.tanh()
            state.append((inputs, cell))
        return inputs, state
