"""Greedy token-and-duration decoding, for a batch of clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from fdb_metrics.backends.asr.parakeet.linear import Linear
from fdb_metrics.backends.asr.parakeet.weights import Config, Weights

LOOKAHEAD = 9  # frames. A step costs what reading the weights costs, so it may as well cross several blanks


class Token(NamedTuple):
    id: int
    frame: int
    duration: int


@dataclass
class _Path:
    length: int
    position: int = 0
    stalled: int = 0
    tokens: list[Token] = field(default_factory=list)


class Decoder:
    def __init__(self, weights: Weights, config: Config) -> None:
        self._config, self._embedding = config, weights["decoder.embedding.weight"]
        lstm, self._gates = weights / "decoder.lstm", []
        for n in range(config.num_decoder_layers):  # nn.LSTM would lay its weights out again on every step
            weight = torch.cat([lstm[f"weight_ih_l{n}"], lstm[f"weight_hh_l{n}"]], dim=1)
            self._gates.append(Linear(weight, lstm[f"bias_ih_l{n}"] + lstm[f"bias_hh_l{n}"], torch.float32, 1))
        self._project = (weights / "decoder.decoder_projector").linear(typical_rows=1)
        self._head = (weights / "joint.head").linear(typical_rows=LOOKAHEAD)

    def __call__(self, frames: Any, lengths: Sequence[int]) -> list[list[Token]]:
        """`frames` is (rows, frames, width). Rows past the last length are padding."""
        config, (rows, count, width), device = self._config, frames.shape, frames.device
        paths = [_Path(length) for length in [*lengths, *[0] * (rows - len(lengths))]]
        every_row, ahead = torch.arange(rows, device=device)[:, None], torch.arange(LOOKAHEAD, device=device)
        blanks = torch.full([rows], config.blank_token_id, device=device)
        state = self._predict(blanks, frames.new_zeros(1 + 2 * len(self._gates), rows, width))
        while any(path.position < path.length for path in paths):
            places = torch.tensor([[path.position] for path in paths], device=device) + ahead
            logits = self._head((frames[every_row, places.clamp_(max=count - 1)] + state[0, :, None]).relu_())
            choices = torch.stack([part.argmax(-1) for part in logits.tensor_split([config.vocab_size], dim=-1)], -1)
            emitted = list(map(self._follow, paths, choices.tolist()))
            if any(token != config.blank_token_id for token in emitted):
                tokens = torch.tensor(emitted, device=device)
                state = torch.where((tokens != blanks)[:, None], self._predict(tokens, state), state)
        return [path.tokens for path in paths[: len(lengths)]]

    def _follow(self, path: _Path, choices: list[list[int]]) -> int:
        """Move on through blanks, up to the first token. Returns that token, or the blank."""
        config, first = self._config, path.position
        while path.position < min(path.length, first + LOOKAHEAD):
            token, step = choices[path.position - first]
            duration = config.durations[step]
            path.stalled = 0 if duration else path.stalled + 1
            if path.stalled and (token == config.blank_token_id or path.stalled >= config.max_symbols_per_step):
                duration, path.stalled = 1, 0
            path.position += duration
            if token != config.blank_token_id:
                path.tokens.append(Token(token, path.position - duration, duration))
                return token
        return config.blank_token_id

    def _predict(self, tokens: Any, state: Any) -> Any:
        """A state stacks the prediction, and then each LSTM layer's output and cell."""
        inputs, layers = self._embedding[tokens], []
        for gates, output, cell in zip(self._gates, state[1::2], state[2::2], strict=True):
            admit, keep, candidate, emit = gates(torch.cat([inputs, output], dim=1)).chunk(4, dim=1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            inputs = emit.sigmoid() * cell.tanh()
            layers += [inputs, cell]
        return torch.stack([self._project(inputs), *layers])
