"""Silero's network, rebuilt from the weights in its sequence model. This file reaches into that model's graph.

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
_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
silero (float[D, 4, 256] windows, int64[N] order, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[N, 1, 1, 1] speech, float[1, 1, 128] hn, float[1, 1, 128] cn) <int64[1] one = {1}> {
    real = MatMul(windows, cosines)  real2 = Mul(real, real)
    imaginary = MatMul(windows, sines)  imaginary2 = Mul(imaginary, imaginary)
    power = Add(real2, imaginary2)  magnitude = Sqrt(power)  x0 = Flatten(magnitude)
    y0 = Gemm(x0, w0, b0)  x1 = Relu(y0)
    y1 = Gemm(x1, w1, b1)  x2 = Relu(y1)
    y2 = Gemm(x2, w2, b2)  x3 = Relu(y2)
    y3 = Gemm(x3, w3, b3)  x4 = Relu(y3)
    ordered = Gather(x4, order)  steps = Unsqueeze(ordered, one)
    outputs, hn, cn = LSTM<hidden_size = 128>(steps, from_input, from_state, gate_bias, "", h, c)
    active = Relu(outputs)  weighed = MatMul(active, w_out)  logits = Add(weighed, b_out)  speech = Sigmoid(logits)
}
"""


@loaded_once
def network_in(model: Path) -> Any:
    import onnx
    import onnxruntime

    stock, ours = onnx.load(model).graph, onnx.parser.parse_model(_GRAPH)
    given = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stock.initializer}
    lstm = next(node for node in stock.node if node.op_type == "LSTM")
    weights = dict(zip(("from_input", "from_state", "gate_bias"), map(given.__getitem__, lstm.input[1:4]), strict=True))
    weights["cosines"], weights["sines"] = np.hsplit(given["stft.forward_basis_buffer"][:, 0].T, 2)
    weights["w_out"], weights["b_out"], steps = given["output.weight"][0], given["output.bias"], FRAME // _HOP
    for layer, stride in enumerate(_STRIDES):
        weights[f"w{layer}"] = _unrolled(given[f"encoder.{layer}.weight"], steps, stride)
        weights[f"b{layer}"] = np.tile(given[f"encoder.{layer}.bias"], steps := steps // stride)
    ours.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(ours.SerializeToString(), options, providers=["CPUExecutionProvider"])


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
