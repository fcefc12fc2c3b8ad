"""SIMD intrinsics for the kernels, written as portable LLVM vector operations.

Numba's own loops neither keep accumulators in registers nor turn comparisons into a bitmask.
"""

import importlib
from typing import Any

from measurand.compute import import_cgutils, instruction

#: The number of rows in a tile, and of query points that are compared with it at once.
TILE_SIZE = 64
BATCH_SIZE = 4
#: The codes of this number of rows are contiguous, so that a scan reads consecutive cache lines.
STRIP_SIZE = 16


@instruction("int64", "uint64")
def find_lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], import_cgutils().false_bit)


@instruction("uint64", None, "intp", None)
def mask_less_equal(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """``(values, row, limit)``: return the bitmask of ``values[row] <= limit``."""
    ir = import_llvm_ir()
    values = _load_tile(context, builder, signature.args[0], *arguments[:2])
    limit = context.cast(builder, arguments[2], signature.args[2], signature.args[0].dtype)
    limits = broadcast_scalar(builder, limit, TILE_SIZE)
    compare = builder.fcmp_ordered if limit.type == ir.DoubleType() else builder.icmp_signed
    return builder.bitcast(compare("<=", values, limits), ir.IntType(TILE_SIZE))


@instruction("uint64", None, "intp", None, "intp")
def mask_less_elementwise(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """``(values, i, limits, j)``: return the bitmask of ``values[i] < limits[j]``, for integers."""
    ir = import_llvm_ir()
    values, limits = (
        _load_tile(context, builder, signature.args[i], *arguments[i : i + 2]) for i in (0, 2)
    )
    return builder.bitcast(builder.icmp_signed("<", values, limits), ir.IntType(TILE_SIZE))


@instruction("uint64", None, "intp", "int64")
def mask_not_equal(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """``(values, row, value)``: return the bitmask of ``values[row] != value``, for int64."""
    values = _load_tile(context, builder, signature.args[0], *arguments[:2])
    differs = builder.icmp_signed("!=", values, broadcast_scalar(builder, arguments[2], TILE_SIZE))
    return builder.bitcast(differs, import_llvm_ir().IntType(TILE_SIZE))


@instruction("uint64", None, "intp", "int64", "int64")
def mask_products_less(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """``(values, row, factor, limit)``: return the bitmask of ``values[row] * factor < limit``.

    The int64 product wraps on overflow.
    """
    values = _load_tile(context, builder, signature.args[0], *arguments[:2])
    factors, limits = (broadcast_scalar(builder, value, TILE_SIZE) for value in arguments[2:])
    is_below = builder.icmp_signed("<", builder.mul(values, factors), limits)
    return builder.bitcast(is_below, import_llvm_ir().IntType(TILE_SIZE))


def import_llvm_ir() -> Any:
    return importlib.import_module("llvmlite.ir")


def _load_tile(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    """Load TILE_SIZE values of a contiguous array, starting at offset ``row`` x TILE_SIZE."""
    ir = import_llvm_ir()
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), TILE_SIZE)
    start = builder.gep(data, [builder.mul(row, row.type(TILE_SIZE))])
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=4)


def broadcast_scalar(builder: Any, value: Any, lanes: int) -> Any:
    ir = import_llvm_ir()
    vector = builder.insert_element(
        ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0)
    )
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), lanes)(None))
