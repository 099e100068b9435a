"""Strict equality of whatever torch.load returns."""

import types

import numpy as np
import torch


def bits(tensor):
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.is_nested:
        tensor = tensor.values()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    plain = tensor.detach().as_subclass(torch.Tensor).resolve_conj().resolve_neg()
    return plain.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).tolist()


def assert_same_tensor(actual, expected, where=""):
    assert actual.dtype == expected.dtype, where
    assert actual.is_nested or actual.shape == expected.shape, where
    assert actual.is_meta or actual.numel() == 0 or bits(actual) == bits(expected), where


def assert_same_weights(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        assert_same_tensor(actual[name], tensor, name)


def assert_same(actual, expected, where="root", seen=None):
    seen = {} if seen is None else seen
    assert type(actual).__qualname__ == type(expected).__qualname__, where
    if isinstance(expected, dict | list | torch.Tensor) or hasattr(expected, "__dict__"):
        if id(expected) in seen:
            assert actual is seen[id(expected)][0], f"{where} is no longer shared"
            return
        seen[id(expected)] = actual, expected
    if isinstance(expected, torch.Tensor):
        assert_same_tensor(actual, expected, where)
        assert actual.requires_grad == expected.requires_grad, where
        if expected.layout == torch.strided and not expected.is_nested:
            assert (actual.stride(), actual.storage_offset()) == (expected.stride(), expected.storage_offset()), where
    elif isinstance(expected, np.ndarray | np.generic):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), where, seen)
    elif isinstance(expected, list | tuple):
        for index, (one, other) in enumerate(zip(actual, expected, strict=True)):
            assert_same(one, other, f"{where}.{index}", seen)
    elif isinstance(expected, types.FunctionType | type):
        assert actual.__qualname__ == expected.__qualname__, where
        return
    elif not hasattr(expected, "__dict__"):
        assert actual == expected or repr(actual) == repr(expected), where
    if hasattr(expected, "__dict__") and not getattr(expected, "is_nested", False):
        assert_same(vars(actual), vars(expected), where, seen)
