"""SIMD intrinsics that sum distances: of quantized codes to filter, and of float64 to refine."""

from functools import reduce
from typing import Any

from measurand.compute import import_cgutils, instruction
from measurand_complexity.geometry._search.simd import (
    BATCH_SIZE,
    STRIP_SIZE,
    TILE_SIZE,
    broadcast_scalar,
    import_llvm_ir,
)


@instruction("void", None, "intp", None, "intp", None, None)
def compute_code_sums(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """``(points, first, tiles, tile, metric, sums)``: compare a batch of points with a tile.

    The arrays are contiguous int32: ``points`` is points x words, ``tiles`` is tiles x strips x
    words x STRIP_SIZE, and ``sums`` is BATCH_SIZE x TILE_SIZE. A word holds two codes, except the
    last, which holds the norm.

    |a − b| = a + b − 2·min(a, b) and (a − b)² = a² + b² − 2·ab. So both metrics are two norms minus
    twice a sum over codes, which CPUs compute with a pairwise multiply-add instruction. The
    leading words hold categories, whose codes are compared for equality.
    """
    ir = import_llvm_ir()
    cgutils = import_cgutils()

    points, tiles, sums = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 5)
    )
    first = arguments[1]
    tile = arguments[3]
    squared, n_category_words, half_mismatch = (
        builder.extract_value(arguments[4], signature.args[4].fields.index(name))
        for name in ("squared", "n_category_words", "half_mismatch")
    )
    # Use as many accumulators as fit in the vector registers.
    lanes, n_vectors = (16, 4) if "+avx512bw" in context.codegen().magic_tuple()[2] else (8, 2)
    int32 = ir.IntType(32)
    index = first.type
    words = ir.VectorType(int32, lanes)
    codes = ir.VectorType(ir.IntType(16), 2 * lanes)
    widened = ir.VectorType(int32, 2 * lanes)
    n_words = builder.extract_value(points.shape, 1)
    last = builder.sub(n_words, index(1))
    point_starts = [
        builder.gep(points.data, [builder.mul(builder.add(first, index(i)), n_words)])
        for i in range(BATCH_SIZE)
    ]
    tile_start = builder.gep(
        tiles.data, [builder.mul(builder.mul(tile, n_words), index(TILE_SIZE))]
    )

    def select_lanes(vector: Any, lane_indices: Any) -> Any:
        return builder.shuffle_vector(vector, vector, words(list(lane_indices)))

    def load_broadcast(start: Any, word: Any) -> Any:
        return broadcast_scalar(builder, builder.load(builder.gep(start, [word])), lanes)

    def get_vector_pointer(start: Any, *offsets: Any) -> Any:
        address = builder.gep(start, [reduce(builder.add, offsets)])
        return builder.bitcast(address, words.as_pointer())

    def multiply_pairs(a: Any, b: Any) -> Any:
        products = builder.mul(builder.sext(a, widened), builder.sext(b, widened))
        return builder.add(*(select_lanes(products, range(odd, 2 * lanes, 2)) for odd in (0, 1)))

    def add_minima(a: Any, b: Any) -> Any:
        minima = builder.select(builder.icmp_signed("<", a, b), a, b)
        return multiply_pairs(minima, codes([1] * 2 * lanes))

    cells = [(i, v) for i in range(BATCH_SIZE) for v in range(n_vectors)]
    totals = {cell: cgutils.alloca_once(builder, words) for cell in cells}
    mismatch_counts = {cell: cgutils.alloca_once(builder, codes) for cell in cells}

    def load_operands(row: Any, word: Any, i: int, v: int) -> tuple[Any, Any]:
        strip, lane = divmod(v * lanes, STRIP_SIZE)
        strip_offset = builder.mul(builder.add(row, index(strip * STRIP_SIZE)), n_words)
        word_offset = builder.mul(word, index(STRIP_SIZE))
        pointer = get_vector_pointer(tile_start, strip_offset, word_offset, index(lane))
        return load_broadcast(point_starts[i], word), builder.load(pointer, align=4)

    def add_terms(emit_term: Any, accumulators: Any, row: Any, start: Any, stop: Any) -> None:
        with cgutils.for_range(builder, stop, start) as word:
            for cell, total in accumulators.items():
                a, b = (builder.bitcast(x, codes) for x in load_operands(row, word.index, *cell))
                builder.store(builder.add(builder.load(total), emit_term(a, b)), total)

    def negate_matches(a: Any, b: Any) -> Any:
        return builder.sext(builder.icmp_signed("==", a, b), codes)

    def subtract_mismatches(row: Any) -> None:
        max_count = builder.trunc(n_category_words, codes.element)
        for count in mismatch_counts.values():
            builder.store(broadcast_scalar(builder, max_count, 2 * lanes), count)
        add_terms(negate_matches, mismatch_counts, row, index(0), n_category_words)
        factor = broadcast_scalar(builder, builder.trunc(builder.neg(half_mismatch), int32), lanes)
        for cell, count in mismatch_counts.items():
            row_counts = multiply_pairs(builder.load(count), codes([1] * 2 * lanes))
            builder.store(builder.mul(row_counts, factor), totals[cell])

    with cgutils.for_range(builder, index(TILE_SIZE // (lanes * n_vectors))) as part:
        row = builder.mul(part.index, index(lanes * n_vectors))
        for total in totals.values():
            builder.store(words(None), total)
        with builder.if_then(builder.icmp_signed(">", n_category_words, index(0))):
            subtract_mismatches(row)
        with builder.if_else(squared) as branches:
            for branch, emit_term in zip(branches, (multiply_pairs, add_minima), strict=True):
                with branch:
                    add_terms(emit_term, totals, row, n_category_words, last)
        results = {
            cell: builder.sub(
                builder.add(*load_operands(row, last, *cell)),
                builder.add(builder.load(total), builder.load(total)),
            )
            for cell, total in totals.items()
        }
        for (i, v), result in results.items():
            pointer = get_vector_pointer(sums.data, row, index(i * TILE_SIZE + v * lanes))
            builder.store(result, pointer, align=4)


@instruction("float64", None, "intp", None, "intp", None)
def compute_pair_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """``(points, point, rows, row, metric)``: return the sum between a point and a row."""
    row, _ = _get_item_pointer(context, builder, signature, arguments, 2, item_rows=1)

    def load_coordinate(axis: Any) -> Any:
        return builder.load(builder.gep(row, [axis]))

    return _emit_float_sum(context, builder, signature, arguments, load_coordinate, lanes=1)


@instruction("void", None, "intp", None, "intp", None, None)
def compute_tile_sums(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """``(points, point, tiles, tile, metric, sums)``: fill in the sums to all rows of a tile."""
    _emit_tile_sums(context, builder, signature, arguments, None)


@instruction("void", None, "intp", None, "intp", None, None, "intp", "intp")
def add_tile_terms(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """``(..., sums, start, stop)``: continue `compute_tile_sums` over a range of coordinates.

    Consecutive ranges that start at multiples of 4 give the same rounding as one call.
    """
    _emit_tile_sums(context, builder, signature, arguments, arguments[6:])


def _emit_tile_sums(context: Any, builder: Any, signature: Any, arguments: Any, axes: Any) -> None:
    ir = import_llvm_ir()
    cgutils = import_cgutils()
    index = arguments[1].type
    tile, _ = _get_item_pointer(context, builder, signature, arguments, 2, item_rows=TILE_SIZE)
    sums = context.make_array(signature.args[5])(context, builder, arguments[5]).data
    lanes = TILE_SIZE // 2
    pointer = ir.VectorType(ir.DoubleType(), lanes).as_pointer()
    with cgutils.for_range(builder, index(TILE_SIZE // lanes)) as part:
        row = builder.mul(part.index, index(lanes))

        def load_coordinates(axis: Any) -> Any:
            start = builder.gep(tile, [builder.add(builder.mul(axis, index(TILE_SIZE)), row)])
            return builder.load(builder.bitcast(start, pointer), align=8)

        output = builder.bitcast(builder.gep(sums, [row]), pointer)
        resumed = axes and (builder.load(output, align=8), *axes)
        total = _emit_float_sum(
            context, builder, signature, arguments, load_coordinates, lanes, resumed
        )
        builder.store(total, output, align=8)


def _get_item_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, position: int, item_rows: int
) -> tuple[Any, Any]:
    """Return a pointer to ``array[i]`` and the array's width, for adjacent arguments (array, i)."""
    array = context.make_array(signature.args[position])(context, builder, arguments[position])
    width = builder.extract_value(array.shape, 1)
    offset = builder.mul(builder.mul(arguments[position + 1], width), width.type(item_rows))
    return builder.gep(array.data, [offset]), width


def _emit_float_sum(
    context: Any,
    builder: Any,
    signature: Any,
    arguments: Any,
    load_row_values: Any,
    lanes: int,
    resumed: Any = None,
) -> Any:
    """Sum the terms in the same order for any number of lanes, so that a pair has a unique sum.

    ``resumed`` is the sum so far, and the start and stop of the coordinates to add to it.
    """
    ir = import_llvm_ir()
    cgutils = import_cgutils()
    point, width = _get_item_pointer(context, builder, signature, arguments, 0, item_rows=1)
    n_numeric, squared = (builder.extract_value(arguments[4], field) for field in (0, 1))
    double = ir.DoubleType()
    index = width.type
    floats, suffix = (
        (double, "f64") if lanes == 1 else (ir.VectorType(double, lanes), f"v{lanes}f64")
    )
    fabs = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(floats, [floats]), f"llvm.fabs.{suffix}"
    )
    total = cgutils.alloca_once_value(builder, resumed[0] if resumed else floats(None))

    def broadcast_to_lanes(value: Any) -> Any:
        return value if lanes == 1 else broadcast_scalar(builder, value, lanes)

    def emit_difference(axis: Any) -> Any:
        return builder.fsub(
            broadcast_to_lanes(builder.load(builder.gep(point, [axis]))), load_row_values(axis)
        )

    def emit_square(axis: Any) -> Any:
        return builder.fmul(delta := emit_difference(axis), delta)

    def emit_absolute(axis: Any) -> Any:
        return builder.call(fabs, [emit_difference(axis)])

    def emit_mismatch(axis: Any) -> Any:
        differs = builder.fcmp_ordered("!=", emit_difference(axis), floats(None))
        return builder.select(differs, broadcast_to_lanes(double(1)), floats(None))

    def add_terms(emit_term: Any, start: Any, stop: Any, step: int = 1) -> None:
        if resumed:
            start = builder.select(builder.icmp_signed(">", start, resumed[1]), start, resumed[1])
            stop = builder.select(builder.icmp_signed("<", stop, resumed[2]), stop, resumed[2])
        with cgutils.for_range_slice(builder, start, stop, index(step)) as (axis, _):
            terms = [emit_term(builder.add(axis, index(i))) for i in range(step)]
            while len(terms) > 1:
                terms = list(map(builder.fadd, terms[::2], terms[1::2], strict=True))
            builder.store(builder.fadd(builder.load(total), terms[0]), total)

    # Unroll by four, to shorten the dependency chain of additions for a single pair.
    unrolled_count = builder.and_(n_numeric, index(-4))
    with builder.if_else(squared) as branches:
        for branch, emit_term in zip(branches, (emit_square, emit_absolute), strict=True):
            with branch:
                add_terms(emit_term, index(0), unrolled_count, 4)
                add_terms(emit_term, unrolled_count, n_numeric)
    add_terms(emit_mismatch, n_numeric, width)
    return builder.load(total)
