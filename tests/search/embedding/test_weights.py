"""Each way of storing weights."""

import numpy as np
import pytest

from custom_components.achai.search.embedding.weights import STORAGES

# The same sum over the same bytes, as decoded by llama.cpp's `gguf` package.
SUMS = {
    "F32": 81.00817,
    "F16": 2.678876,
    "BF16": 1.153695,
    "Q8_0": 528.2275,
    "Q6_K": -17891.95,
    "Q5_K": -648999.4,
    "Q5_1": 18524.37,
    "Q5_0": 593.0419,
    "Q4_K": 842803.0,
    "Q4_1": 8247.623,
    "Q4_0": -0.7951844,
}


@pytest.mark.parametrize("name", STORAGES)
def test_blocks_decode_as_in_llama_cpp(name):
    storage = STORAGES[name]
    blocks = (np.arange(storage.size * 2) ** 2 * 7 % 251).astype(np.uint8).reshape(2, -1)
    numbers = storage.decode(blocks).ravel()
    assert (numbers.dtype, numbers.size) == (np.float32, 2 * storage.numbers)
    total = np.arcsinh(numbers.astype(float)) @ np.arange(1, numbers.size + 1)
    assert total == pytest.approx(SUMS[name], rel=1e-6)
