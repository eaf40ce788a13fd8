"""Sixteen 32-bit integers as one value in compiled code, and products of 16-bit pairs.

They support `+ -`, `min`, `max` and `<=`, and are loaded from blocks and stored like floats. A
*pair* is two 16-bit numbers packed in an int32. Their differences wrap around for free, and one
instruction multiplies and adds sixteen of them.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from periclust.runtime.intrinsics import broadcast, element_pointer, instruction
from periclust.runtime.lanes import (
    INT_LANES,
    INT_VECTOR,
    LANES,
    WIDTH,
    define,
    flags_of,
    row_pointer,
    spread,
)

IntLanes: TypeAlias = Any
MAX_INT, MAX_SHORT = 2**31 - 1, 2**15 - 1

_HALVES = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_WIDENED = ir.VectorType(cgutils.int32_t, 2 * WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


def _operation(emit: Callable[..., Any], result: Any = INT_LANES) -> Callable[..., Any]:
    """An instruction on one to three vectors, where an integer stands for sixteen copies."""

    def typer(_: Any, *given: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *(spread(builder, arg) for arg in args))

        return result(*(kind if kind == INT_LANES else types.int64 for kind in given)), lower

    # Numba reads the number of operands from the signature.
    typers: list[Callable[..., Any]] = [
        lambda context, a: typer(context, a),
        lambda context, a, b: typer(context, a, b),
        lambda context, a, b, c: typer(context, a, b, c),
    ]
    return instruction(typers[emit.__code__.co_argcount - 2])


def _reduce(builder: Any, name: str, ints: Any) -> Any:
    kind = ir.FunctionType(INT_VECTOR.element, [INT_VECTOR])
    full_name = f"llvm.vector.reduce.{name}.v{WIDTH}i32"
    reduce = cgutils.get_or_insert_function(builder.module, kind, full_name)
    return builder.sext(builder.call(reduce, [ints]), ir.IntType(64))


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_signed("<", one, other), one, other)


def _scaled_gaps(builder: Any, one: Any, other: Any, factors: Any) -> Any:
    """`(one - other) * factor >> 16`, in both halves of each pair."""
    gaps = builder.sub(builder.bitcast(one, _HALVES), builder.bitcast(other, _HALVES))
    wide_factors = builder.sext(builder.bitcast(factors, _HALVES), _WIDENED)
    products = builder.mul(builder.sext(gaps, _WIDENED), wide_factors)
    halves = builder.trunc(builder.lshr(products, _WIDENED([16] * 2 * WIDTH)), _HALVES)
    return builder.bitcast(halves, INT_VECTOR)


def _dot(builder: Any, one: Any, other: Any) -> Any:
    factors = (builder.sext(builder.bitcast(pairs, _HALVES), _WIDENED) for pairs in (one, other))
    products = builder.mul(*factors)
    even, odd = (INT_VECTOR(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, each) for each in (even, odd)))


def _least_slack(builder: Any, limits: Any, pairs: Any) -> Any:
    values = builder.bitcast(pairs, _HALVES)
    sizes = builder.neg(_lesser(builder, values, builder.neg(values)))
    slacks = builder.bitcast(builder.sub(builder.bitcast(limits, _HALVES), sizes), INT_VECTOR)
    by_half = INT_VECTOR([16] * WIDTH)
    return builder.ashr(_lesser(builder, slacks, builder.shl(slacks, by_half)), by_half)


def _at_most(builder: Any, one: Any, other: Any) -> Any:
    flags = builder.bitcast(builder.icmp_signed("<=", one, other), ir.IntType(WIDTH))
    return builder.zext(flags, ir.IntType(64))


def _roots(builder: Any, ints: Any) -> Any:
    singles = ir.VectorType(ir.FloatType(), WIDTH)
    kind = ir.FunctionType(singles, [singles])
    sqrt = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
    return builder.fpext(builder.call(sqrt, [builder.sitofp(ints, singles)]), _DOUBLES)


define(INT_LANES, operator.add, lambda build, a, b: build.add(a, b))
define(INT_LANES, operator.sub, lambda build, a, b: build.sub(a, b))
define(INT_LANES, min, _lesser)
define(INT_LANES, max, lambda build, a, b: build.select(build.icmp_signed(">", a, b), a, b))
define(INT_LANES, operator.le, _at_most, types.int64)
fill_ints = _operation(lambda build, a: a)
smallest_int = _operation(lambda build, a: _reduce(build, "smin", a), types.int64)
largest_int = _operation(lambda build, a: _reduce(build, "smax", a), types.int64)
# (ints, mask, tags): the ints with the bits of the mask replaced
tagged = _operation(lambda build, a, b, c: build.or_(build.and_(a, build.not_(b)), c))
as_lanes = _operation(lambda build, a: build.sitofp(a, _DOUBLES), LANES)
rough_roots = _operation(_roots, LANES)  # in single precision
scaled_gaps = _operation(_scaled_gaps)
squared_gaps = _operation(lambda build, a, b, c: _dot(build, *[_scaled_gaps(build, a, b, c)] * 2))
dot = _operation(_dot)  # of pair and pair
least_slack = _operation(_least_slack)  # (limits, pairs): the lesser `limit - abs(number)`


@instruction
def gather_ints(_: Any, matrix: Any, rows: Any, blocks: Any, block: Any) -> Any:
    """Fill a block with the first sixteen of some rows of a matrix; the last one may repeat."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = cgutils.intp_t(0)
        (n_rows,), (_, n_axes) = (
            cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, array).shape)
            for kind, array in ((rows, args[1]), (matrix, args[0]))
        )
        last, sources = builder.sub(n_rows, cgutils.intp_t(1)), []
        for lane in map(cgutils.intp_t, range(WIDTH)):
            row = element_pointer(context, builder, rows, args[1], [_lesser(builder, lane, last)])
            index = [builder.zext(builder.load(row), zero.type), zero]
            sources.append(element_pointer(context, builder, matrix, args[0], index))
        with cgutils.for_range(builder, n_axes) as axis:
            target = row_pointer(context, builder, blocks, args[2], args[3], axis.index)
            ints = INT_VECTOR(None)
            for lane, source in enumerate(sources):
                value = builder.load(builder.gep(source, [axis.index]))
                ints = builder.insert_element(ints, value, cgutils.int32_t(lane))
            builder.store(ints, builder.bitcast(target, INT_VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(matrix, rows, blocks, types.int64), emit


def _entries(context: Any, builder: Any, array_type: Any, array: Any, block: Any) -> Any:
    """The address of a block's sixteen entries in a flat array."""
    first = builder.mul(block, block.type(WIDTH))
    pointer = element_pointer(context, builder, array_type, array, [first])
    vector = ir.VectorType(context.get_value_type(array_type.dtype), WIDTH)
    return builder.bitcast(pointer, vector.as_pointer())


@instruction
def fill_lanes(_: Any, array: Any, block: Any, mask: Any, value: Any) -> Any:
    """Set some of a block's entries in a flat array of integers. The rest are written back."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _entries(context, builder, array, *args[:2])
        old = builder.load(pointer, align=1)
        new = broadcast(builder, builder.trunc(args[3], old.type.element), WIDTH)
        builder.store(builder.select(flags_of(builder, args[2]), new, old), pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64, types.int64), emit


@instruction
def lane_of_least(_: Any, array: Any, block: Any, mask: Any) -> Any:
    """Where the least of some of a block's entries is, in a flat array of numbers below MAX_INT."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = builder.load(_entries(context, builder, array, *args[:2]), align=1)
        entries = builder.select(flags_of(builder, args[2]), entries, INT_VECTOR([MAX_INT] * WIDTH))
        least = spread(builder, _reduce(builder, "smin", entries))
        return builder.cttz(_at_most(builder, entries, least), cgutils.true_bit)

    return types.int64(array, types.int64, types.int64), emit
