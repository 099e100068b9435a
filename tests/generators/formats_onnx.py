"""Writes OUT_DIR/onnx: one model per way of storing initializers, and what the onnx library reads back."""

import expected
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]


def weights():
    random = np.random.default_rng(0)
    arrays = {
        "fc.weight": random.standard_normal((4, 8)).astype(np.float32),
        "fc.bias": random.standard_normal(8).astype(np.float32),
        "scalar": np.array(0.5, dtype=np.float32),
        "empty": np.zeros((0, 2), dtype=np.float32),
    }
    for name in DTYPES:
        values = random.standard_normal((2, 3))
        if name == "bool":
            values = values > 0
        elif "int" in name:
            values = [np.iinfo(name).min, np.iinfo(name).max, 0, 1, 100]
        elif "complex" in name:
            values = values[0] + 1j * values[1]
        arrays[name] = np.array(values, dtype=name)
    for kind in (TensorProto.BFLOAT16, TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2):
        dtype = helper.tensor_dtype_to_np_dtype(kind)
        arrays[dtype.name] = random.standard_normal(5).astype(dtype)
    return arrays


def typed_tensor(array, name):
    return helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.flatten())


def model(make_tensor):
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "fc.weight", "fc.bias"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 4])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 8])],
        [make_tensor(array, name) for name, array in weights().items()],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def main():
    folder = expected.output_folder("onnx")
    onnx.save(model(numpy_helper.from_array), folder / "raw_data.onnx")
    onnx.save(model(typed_tensor), folder / "typed_fields.onnx")
    external = {"save_as_external_data": True, "location": "external.onnx.data", "size_threshold": 64}
    onnx.save(model(numpy_helper.from_array), folder / "external.onnx", **external)

    verdicts = {}
    for path in folder.glob("*.onnx"):
        onnx.checker.check_model(path)
        initializers = onnx.load(path).graph.initializer
        verdicts[path.name] = {
            "tensors": [expected.array_entry(t.name, numpy_helper.to_array(t)) for t in initializers]
        }
    expected.write(folder, verdicts)


if __name__ == "__main__":
    main()
