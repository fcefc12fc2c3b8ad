"""Each feature's similar features as a bitset, so that one operation intersects 64 with a set.

Features are renumbered to *bit indices* that make each connected component contiguous. A component
of 200 then occupies four or five words. The order within a component is preserved.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import kernel

Bits = NDArray[np.uint64]


class SimilarityBitsets(NamedTuple):
    """A sparse bitset for each bit index, stored as *blocks*: its nonzero words."""

    bit_index_of: Ints
    #: The blocks of bit index x are ``range(first_block[x], first_block[x + 1])``.
    first_block: Ints
    #: Each block's word, which covers the bit indices from ``64 * word``, and its bits.
    word: Ints
    bits: Bits
    #: Where in ``values`` the similarities of a block's bits begin.
    first_value: Ints
    values: Floats


@ms.intermediate
def build_bitsets(similarity: ms.Similarity) -> SimilarityBitsets:
    indptr, indices = similarity.indptr, similarity.indices
    features = np.argsort(_label_components(indptr, indices), kind="stable")
    bit_index_of = np.argsort(features)
    first_block, word, bits, first_value = _build_blocks(indptr, indices, features, bit_index_of)
    return SimilarityBitsets(bit_index_of, first_block, word, bits, first_value, similarity.values)


@kernel
def _label_components(indptr: Ints, indices: Ints) -> Ints:
    """Label each feature with the first feature of its connected component."""
    n_features = len(indptr) - 1
    component = np.full(n_features, -1)
    stack = np.empty(n_features, np.int64)
    for root in range(n_features):
        if component[root] >= 0:
            continue
        component[root] = root
        stack[0] = root
        stack_size = 1
        while stack_size:
            stack_size -= 1
            feature = stack[stack_size]
            for similar in indices[indptr[feature] : indptr[feature + 1]]:
                if component[similar] < 0:
                    component[similar] = root
                    stack[stack_size] = similar
                    stack_size += 1
    return component


@kernel
def _build_blocks(
    indptr: Ints, indices: Ints, features: Ints, bit_index_of: Ints
) -> tuple[Ints, Ints, Bits, Ints]:
    """Split the rows into blocks. A row's ``indices`` ascend, and so do their bit indices."""
    max_blocks = len(indices)
    first_block = np.zeros(len(indptr), np.int64)
    bits = np.empty(max_blocks, np.uint64)
    word, first_value = np.empty(max_blocks, np.int32), np.empty(max_blocks, np.int32)
    n_blocks = 0
    for bit_index, feature in enumerate(features):
        for entry in range(indptr[feature], indptr[feature + 1]):
            word_index, bit_offset = divmod(bit_index_of[indices[entry]], 64)
            if entry == indptr[feature] or word_index != word[n_blocks - 1]:
                word[n_blocks] = word_index
                first_value[n_blocks] = entry
                bits[n_blocks] = 0
                n_blocks += 1
            bits[n_blocks - 1] |= np.uint64(1) << np.uint64(bit_offset)
        first_block[bit_index + 1] = n_blocks
    return (
        first_block,
        word[:n_blocks].copy(),
        bits[:n_blocks].copy(),
        first_value[:n_blocks].copy(),
    )
