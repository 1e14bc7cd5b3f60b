"""Moshi's codec, a frame at a time. transformers streams only the encoder, so the decoder's stages are run here."""

from functools import reduce
from typing import Any

import torch


class StreamingMimi:
    """Gives what encoding or decoding the whole recording would."""

    def __init__(self, mimi: Any, codebooks: int) -> None:
        self._mimi, self._codebooks = mimi, codebooks
        self._encoder_state: dict[str, Any] = {}
        self._decoder_cache = None
        self._pasts: dict[Any, Any] = {}

    def encode(self, frames: Any) -> Any:
        """From (batch, samples) to (batch, codebooks)."""
        found = self._mimi.encode(
            frames[:, None], num_quantizers=self._codebooks, use_streaming=True, **self._encoder_state
        )
        self._encoder_state = {"encoder_cache": found.encoder_cache, "padding_cache": found.padding_cache}
        return found.audio_codes[..., 0]

    def decode(self, codes: Any) -> Any:
        decoder = self._mimi.decoder
        steps = self._through(decoder.upsample, self._mimi.quantizer.decode(codes[..., None]))
        found = decoder.decoder_transformer(steps.transpose(1, 2), cache=self._decoder_cache, use_cache=True)
        self._decoder_cache = found.cache
        return reduce(
            lambda hidden, layer: self._through(layer, hidden),
            decoder.decoder_seanet.layers,
            found.last_hidden_state.transpose(1, 2),
        )[:, 0]

    def _through(self, layer: Any, hidden: Any) -> Any:
        """Each causal convolution is given the end of its previous input as context."""
        if hasattr(layer, "block"):
            return layer.shortcut(hidden) + reduce(lambda inner, part: self._through(part, inner), layer.block, hidden)
        if not hasattr(layer, "conv"):
            return layer(hidden)
        conv = layer.conv
        context = 1 if conv.transposed else (conv.kernel_size[0] - 1) * conv.dilation[0]
        past = self._pasts.get(layer)
        extended = hidden if past is None else torch.cat([past, hidden], dim=-1)
        self._pasts[layer] = extended[..., max(0, extended.shape[-1] - context) :]
        is_whole = not conv.transposed and extended.shape[-1] == hidden.shape[-1] + context  # so it needs no padding
        return (conv if is_whole else layer)(extended)[..., -hidden.shape[-1] * conv.stride[0] :]
