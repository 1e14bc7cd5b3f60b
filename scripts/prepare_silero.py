"""Make the detector's graph, which has no weights, and the bundled weights of Silero 6.2.1.

    pip install onnx && python scripts/prepare_silero.py silero_vad_16k_sequence.onnx

The file is from the silero-vad 6.2.3 package. No weight is changed: they are saved under the names that Silero's own
safetensors file has.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import save_file

from fdb_metrics.backends.silero import BUNDLED, network

SHA256_PREFIX = "9ccdacc4719d"
GRAPH = """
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

content = Path(sys.argv[1]).read_bytes()
if not hashlib.sha256(content).hexdigest().startswith(SHA256_PREFIX):
    sys.exit("This is not the sequence model of silero-vad 6.2.3.")
stock = onnx.load_from_string(content).graph
given = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stock.initializer}
weights = {"stft_conv.weight": given["stft.forward_basis_buffer"]}
for part in ("weight", "bias"):
    weights |= {f"conv{layer + 1}.{part}": given[f"encoder.{layer}.{part}"] for layer in range(4)}
    weights[f"final_conv.{part}"] = given[f"output.{part}"]
*matrices, biases = (given[name][0] for name in next(n for n in stock.node if n.op_type == "LSTM").input[1:4])
for name, gates in zip(
    ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), (*matrices, *np.split(biases, 2)), strict=True
):
    weights[f"lstm_cell.{name}"] = np.concatenate(np.array(np.split(gates, 4))[np.argsort(network.GATE_ORDER)])
save_file(weights, BUNDLED)

model = onnx.parser.parse_model(GRAPH)
for name, array in network.laid_out(weights).items():
    tensor = model.graph.initializer.add(name=name, dims=array.shape, data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="given-when-loaded")
network.GRAPH.write_bytes(model.SerializeToString())
