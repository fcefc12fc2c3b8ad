"""CPU instructions that numba does not expose, for use in kernels."""

from typing import Any

from measurand.compute.jit import instruction


@instruction("int64", "uint64")
def count_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the popcount: in a kernel, ``count_bits(word)`` counts the set bits of a uint64.

    Examples
    --------
    >>> import numpy as np
    >>> from measurand.compute import count_bits, kernel
    >>> @kernel
    ... def count_shared(a, b):
    ...     return count_bits(a & b)
    >>> count_shared(np.uint64(0b1011), np.uint64(0b0111))
    2
    """
    return builder.ctpop(arguments[0])
