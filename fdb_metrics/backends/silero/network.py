"""Silero's network, as a graph of our own that takes any of its weights. `scripts/prepare_silero.py` has its text.

Its convolutions span at most four steps, and run several times as fast as plain matrix products. A second input,
`order`, says which of the given frames comes at each step, so that equal frames pass them once.
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.threads import loaded_once

FRAME, CONTEXT = 512, 64  # samples at 16 kHz
_WINDOW, _HOP, _STRIDES = 256, 128, (1, 2, 2, 1)
GRAPH = Path(__file__).with_name("graph.onnx")
GATE_ORDER = [0, 3, 1, 2]  # of ONNX's LSTM, among torch's


@loaded_once
def network_with(weights: Path) -> Any:
    import onnxruntime
    from safetensors.numpy import load_file

    options, arrays = onnxruntime.SessionOptions(), laid_out(load_file(weights))
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays.values()]
    options.add_external_initializers(list(arrays), values)
    network = onnxruntime.InferenceSession(GRAPH.read_bytes(), options, providers=["CPUExecutionProvider"])
    network.weights = values  # which it may go on reading
    return network


def laid_out(given: dict[str, Any]) -> dict[str, Any]:
    def gates(name: str) -> Any:
        return np.concatenate(np.array(np.split(given[f"lstm_cell.{name}"], 4))[GATE_ORDER])[None]

    weights = {"from_input": gates("weight_ih"), "from_state": gates("weight_hh")}
    weights["gate_bias"] = np.hstack([gates("bias_ih"), gates("bias_hh")])
    weights["cosines"], weights["sines"] = np.hsplit(given["stft_conv.weight"][:, 0].T, 2)
    weights["w_out"], weights["b_out"], steps = given["final_conv.weight"][0], given["final_conv.bias"], FRAME // _HOP
    for layer, stride in enumerate(_STRIDES):
        weights[f"w{layer}"] = _unrolled(given[f"conv{layer + 1}.weight"], steps, stride)
        weights[f"b{layer}"] = np.tile(given[f"conv{layer + 1}.bias"], steps := steps // stride)
    return {name: np.ascontiguousarray(array) for name, array in weights.items()}


def _unrolled(kernel: Any, steps: int, stride: int) -> Any:
    """A convolution of width 3 and padding 1, as a matrix from (step, channel) to (step, channel)."""
    matrix = np.zeros((steps, kernel.shape[1], steps // stride, kernel.shape[0]), np.float32)
    for source, target in product(range(steps), range(steps // stride)):
        if 0 <= (tap := source - target * stride + 1) < 3:
            matrix[source, :, target] = kernel[:, :, tap].T
    return matrix.reshape(steps * kernel.shape[1], -1)


def inputs_for(frames: Samples) -> dict[str, Any]:
    """Of frames with their context. Those of digital silence are given once."""
    distinct: Any = frames.any(axis=1)
    silent = np.flatnonzero(~distinct)
    distinct[silent[:1]] = True
    order = np.cumsum(distinct, dtype=np.int64) - 1
    order[silent] = order[silent[:1]]
    kept = frames[distinct] if len(silent) > 1 else frames
    mirrored = np.concatenate([kept, kept[:, -2 : -2 - CONTEXT : -1]], axis=1)
    return {"windows": np.lib.stride_tricks.sliding_window_view(mirrored, _WINDOW, axis=1)[:, ::_HOP], "order": order}
