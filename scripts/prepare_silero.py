"""Make the bundled detector from Silero's sequence model.

    pip install onnx && python scripts/prepare_silero.py silero_vad_16k_sequence.onnx

The file is from the silero-vad 6.2.3 package, which has the weights of 6.2.1. No weight is changed. One input is added,
`order`, which says which of the given frames comes at each step. Digital silence then passes the convolutions once.
"""

import hashlib
import sys
from pathlib import Path

import onnx

SHA256_PREFIX = "9ccdacc4719d"
TARGET = Path(__file__).parents[1] / "fdb_metrics/backends/silero/silero_vad_6.2.1.onnx"

content = Path(sys.argv[1]).read_bytes()
if not hashlib.sha256(content).hexdigest().startswith(SHA256_PREFIX):
    sys.exit("This is not the sequence model of silero-vad 6.2.3.")
model = onnx.load_from_string(content)
graph = model.graph
position, lstm = next((at, node) for at, node in enumerate(graph.node) if node.op_type == "LSTM")
features, lstm.input[0] = lstm.input[0], "ordered_features"
graph.node.insert(position, onnx.helper.make_node("Gather", [features, "order"], ["ordered_features"], axis=0))
graph.input[0].type.tensor_type.shape.dim[0].dim_param = "distinct_frames"
graph.input.append(onnx.helper.make_tensor_value_info("order", onnx.TensorProto.INT64, ["sequence_length"]))
onnx.save(model, TARGET)
