"""The FastConformer encoder, for inference alone.

Only the blocks' matrix products drop to bfloat16. Casting the whole encoder moved one real onset by 25 s.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from fdb_metrics.backends.asr.parakeet.weights import EncoderConfig, Weights
from fdb_metrics.backends.threads import one_torch_thread, worker_count

SUBSAMPLING = 8
TABLED_FRAMES = 640  # 51 s. Projected positions are the same for every clip, so those of short clips are kept


class Encoder:
    def __init__(self, weights: Weights, config: EncoderConfig, dtype: Any) -> None:
        self._config, self._device = config, weights.device
        self._subsample = _Subsampling(weights / "encoder.subsampling")
        self._project = (weights / "encoder_projector").linear()
        positions = self._positions(TABLED_FRAMES)

        def block(index: int) -> _Block:
            with one_torch_thread():
                return _Block(weights / "encoder.layers" / index, dtype, positions)

        with ThreadPoolExecutor(worker_count()) as pool:
            self._blocks = list(pool.map(block, range(config.num_hidden_layers)))

    def __call__(self, clips: Sequence[Any], rows: int, frames: int) -> Any:
        """From each clip's (time, mel) to (rows, frames, width). The padding has no effect on a clip's own frames."""
        hidden = torch.zeros(rows, frames, self._config.hidden_size, device=self._device)
        is_padding = torch.zeros(rows, frames, dtype=torch.bool)
        for row, features in enumerate(clips):
            own = self._subsample(features.to(self._device))
            hidden[row, : len(own)], is_padding[row, len(own) :] = own, True
        if self._config.scale_input:
            hidden *= self._config.hidden_size**0.5
        padding = is_padding.to(self._device) if is_padding.any() else None
        positions = self._positions(frames) if frames > TABLED_FRAMES else None
        for block in self._blocks:
            hidden = block(hidden, padding, positions)
        return self._project(hidden)

    def _positions(self, frames: int) -> Any:
        """Sinusoids of each distance between two frames, from the largest down."""
        width = self._config.hidden_size
        rates = 1.0 / 10000.0 ** (torch.arange(0, width, 2, device=self._device) / width)
        angles = torch.arange(frames - 1, -frames, -1, device=self._device)[:, None] * rates
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class _Subsampling:
    """On a CPU it works on pieces that stay in the cache. Whole, a minute of audio needs 200 MB here."""

    def __init__(self, weights: Weights) -> None:
        self._step = SUBSAMPLING * (32 if weights.device.type == "cpu" else 1024)
        strided = [weights / "layers" / index for index in (0, 2, 5)]
        self._strided = [(layer["weight"].to(memory_format=torch.channels_last), layer.bias()) for layer in strided]
        self._pointwise = [(weights / "layers" / index).linear() for index in (3, 6)]
        self._linear = (weights / "linear").linear()

    def __call__(self, features: Any) -> Any:
        pieces = []
        for start in range(0, len(features), self._step):
            overlap = 1 if start else 0  # an output frame also sees the input of the frame before it
            piece = features[None, None, start - overlap * SUBSAMPLING : start + self._step]
            piece = functional.conv2d(piece, *self._strided[0], stride=2, padding=1).relu_()
            for depthwise, pointwise in zip(self._strided[1:], self._pointwise, strict=True):
                piece = functional.conv2d(piece, *depthwise, stride=2, padding=1, groups=piece.shape[1])
                piece = pointwise(piece.movedim(1, -1)).relu_().movedim(-1, 1)
            pieces.append(piece[0, :, overlap:].transpose(0, 1).flatten(1))
        return self._linear(torch.cat(pieces))


class _Block:
    def __init__(self, weights: Weights, dtype: Any, positions: Any) -> None:
        names = ("feed_forward1", "self_att", "conv", "feed_forward2", "out")
        self._norms = [_layer_norm(weights / f"norm_{name}") for name in names]
        self._feed_forwards = [[(weights / f"feed_forward{n}.linear{m}").linear(dtype) for m in "12"] for n in "12"]
        self._attend = _Attention(weights / "self_attn", dtype, positions)
        self._convolve = _Convolution(weights / "conv", dtype)

    def __call__(self, hidden: Any, padding: Any, positions: Any) -> Any:
        (widen, narrow), (widen_again, narrow_again), norms = *self._feed_forwards, self._norms
        hidden.add_(narrow(widen(norms[0](hidden), then_silu=True)), alpha=0.5)
        hidden.add_(self._attend(norms[1](hidden), padding, positions))
        hidden.add_(self._convolve(norms[2](hidden), padding))
        hidden.add_(narrow_again(widen_again(norms[3](hidden), then_silu=True)), alpha=0.5)
        return norms[4](hidden)


def _layer_norm(weights: Weights) -> Any:
    scale = weights["weight"]
    return partial(functional.layer_norm, normalized_shape=scale.shape, weight=scale, bias=weights.bias())


class _Attention:
    """With relative positions, as in Transformer-XL. Given their biases, the fused kernel is slower on a CPU."""

    def __init__(self, weights: Weights, dtype: Any, positions: Any) -> None:
        self._dtype = dtype
        self._query, self._key, self._value, self._relative, self._out = (
            (weights / f"{name}_proj").linear(dtype) for name in ("q", "k", "v", "relative_k", "o")
        )
        self._content_bias, self._position_bias = weights["bias_u"][:, None], weights["bias_v"][:, None]
        self._table = self._by_head(self._relative(positions))

    def _by_head(self, projected: Any) -> Any:
        return projected.unflatten(-1, (len(self._content_bias), -1)).transpose(-3, -2).contiguous()

    def __call__(self, hidden: Any, padding: Any, positions: Any) -> Any:
        hidden, frames = hidden.to(self._dtype), hidden.shape[1]
        query, key, value = (self._by_head(project(hidden)) for project in (self._query, self._key, self._value))
        if positions is None:
            relative = self._table[:, TABLED_FRAMES - frames : TABLED_FRAMES + frames - 1]
        else:
            relative = self._by_head(self._relative(positions))
        scale = query.shape[-1] ** -0.5
        scores = ((query + self._content_bias).mul_(scale).to(self._dtype) @ key.mT).float()
        by_distance = (query + self._position_bias).mul_(scale).to(self._dtype) @ relative.mT
        # Row i needs the distances from i down to i - frames + 1, which is a view that moves back by one each row.
        *outer, row, _ = by_distance.stride()
        scores += by_distance.as_strided(scores.shape, (*outer, row - 1, 1), frames - 1)
        if padding is not None:
            scores.masked_fill_(padding[:, None, None], -torch.inf)
        return self._out((scores.softmax(-1).to(self._dtype) @ value).transpose(1, 2).flatten(2))


class _Convolution:
    """Its batch norm is folded into the depthwise kernel, which runs channels-last: only that layout is fast."""

    def __init__(self, weights: Weights, dtype: Any) -> None:
        self._widen, self._narrow = ((weights / f"pointwise_conv{n}").linear(dtype) for n in "12")
        depthwise, norm = weights / "depthwise_conv", weights / "norm"
        kernel, self._bias = torch.nn.utils.fuse_conv_bn_weights(
            depthwise["weight"],
            depthwise.bias(),
            norm["running_mean"],
            norm["running_var"],
            1e-5,
            norm["weight"],
            norm["bias"],
        )
        self._kernel = kernel[:, :, None].contiguous(memory_format=torch.channels_last)

    def __call__(self, hidden: Any, padding: Any) -> Any:
        gated = functional.glu(self._widen(hidden).float())
        if padding is not None:
            gated.masked_fill_(padding[..., None], 0.0)
        channels, *_, width = self._kernel.shape
        image = gated[:, None].permute(0, 3, 1, 2)
        image = functional.conv2d(image, self._kernel, self._bias, padding=(0, width // 2), groups=channels)
        return self._narrow(functional.silu(image, inplace=True)[:, :, 0].mT)
