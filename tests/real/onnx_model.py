"""A small ONNX model with initializers, encoded directly to spare the tests the onnx package."""

import struct

_FLOAT = 1


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _node(operator: str, left: str, right: str, output: str) -> bytes:
    return _message((1, left), (1, right), (2, output), (4, operator))


def _initializer(name: str, shape: list[int], values: list[float]) -> bytes:
    raw = struct.pack(f"<{len(values)}f", *values)
    return _message(*((1, size) for size in shape), (2, _FLOAT), (8, name), (9, raw))


def _row_of_two(name: str) -> bytes:
    shape = _message((1, _message((1, 1))), (1, _message((1, 2))))
    return _message((1, name), (2, _message((1, _message((1, _FLOAT), (2, shape))))))


_GRAPH = _message(
    (1, _node("MatMul", "x", "weights", "product")),
    (1, _node("Add", "product", "bias", "y")),
    (2, "affine"),
    (5, _initializer("weights", [2, 2], [1, 2, 3, 4])),
    (5, _initializer("bias", [2], [10, 20])),
    (11, _row_of_two("x")),
    (12, _row_of_two("y")),
)
_MODEL = _message((1, 8), (7, _GRAPH), (8, _message((2, 17))))

# Defines infer(providers, options), which prints the providers in use and the model's output.
INFER = f"""
import numpy as np, onnxruntime as ort
def infer(providers, options=None):
    session = ort.InferenceSession({_MODEL!r}, options, providers=providers)
    print(*session.get_providers(), session.run(None, dict(x=np.float32([[1, 2]])))[0].tolist())
"""
ON_THE_CPU = "CPUExecutionProvider [[17.0, 30.0]]"
