"""Moshi's codec, a frame at a time. transformers streams only the encoder, so the decoder's stages are run here."""

from typing import Any

import torch


class StreamingMimi:
    """Gives what encoding or decoding the whole recording would."""

    def __init__(self, mimi: Any, codebooks: int) -> None:
        self._mimi, self._codebooks = mimi, codebooks
        self._encoder_state: dict[str, Any] = {}
        self._latent = self._hidden = self._decoder_cache = None
        self._context = mimi.decoder.config.kernel_size + 2  # steps that the causal convolutions look back over

    def encode(self, frames: Any) -> Any:
        """From (batch, samples) to (batch, codebooks)."""
        found = self._mimi.encode(
            frames[:, None], num_quantizers=self._codebooks, use_streaming=True, **self._encoder_state
        )
        self._encoder_state = {"encoder_cache": found.encoder_cache, "padding_cache": found.padding_cache}
        return found.audio_codes[..., 0]

    def decode(self, codes: Any, samples: int) -> Any:
        decoder, latent = self._mimi.decoder, self._mimi.quantizer.decode(codes[..., None])
        steps = decoder.upsample(_after(self._latent, latent))[..., -decoder.config.latent_stride :]
        found = decoder.decoder_transformer(steps.transpose(1, 2), cache=self._decoder_cache, use_cache=True)
        hidden = _after(self._hidden, found.last_hidden_state.transpose(1, 2))
        self._latent, self._hidden, self._decoder_cache = latent, hidden[..., -self._context :], found.cache
        return decoder.decoder_seanet(hidden)[:, 0, -samples:]


def _after(earlier: Any, later: Any) -> Any:
    return later if earlier is None else torch.cat([earlier, later], dim=-1)
