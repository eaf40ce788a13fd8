"""Sixteen 32-bit integers as one value in compiled code, and products of 16-bit pairs.

A *pair* is two 16-bit numbers packed in an int32. Their differences wrap around for free, and one
instruction multiplies and adds sixteen of them. Blocks of pairs are laid out like blocks of floats.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from periclust.runtime.intrinsics import broadcast, element_pointer, instruction
from periclust.runtime.lanes import LANES, WIDTH, row_pointer

IntLanes: TypeAlias = Any
MAX_INT, MAX_SHORT = 2**31 - 1, 2**15 - 1

_VECTOR = ir.VectorType(cgutils.int32_t, WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_WIDENED = ir.VectorType(cgutils.int32_t, 2 * WIDTH)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class _IntLanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("IntLanes")


@register_model(_IntLanesType)
class _IntLanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_INT_LANES = _IntLanesType()


def _operation(emit: Callable[..., Any], result: Any = _INT_LANES) -> Callable[..., Any]:
    """An instruction on one to three vectors, where an integer stands for sixteen copies."""

    def typer(_: Any, *given: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *(_spread(builder, arg) for arg in args))

        return result(*(kind if kind == _INT_LANES else types.int64 for kind in given)), lower

    # Numba reads the number of operands from the signature.
    typers: list[Callable[..., Any]] = [
        lambda context, a: typer(context, a),
        lambda context, a, b: typer(context, a, b),
        lambda context, a, b, c: typer(context, a, b, c),
    ]
    return instruction(typers[emit.__code__.co_argcount - 2])


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    return broadcast(builder, builder.trunc(value, cgutils.int32_t), WIDTH)


def _reduction(name: str) -> Callable[..., Any]:
    def emit(builder: Any, ints: Any) -> Any:
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR])
        full_name = f"llvm.vector.reduce.{name}.v{WIDTH}i32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.sext(builder.call(reduce, [ints]), ir.IntType(64))

    return _operation(emit, types.int64)


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_signed("<", one, other), one, other)


def _scaled_gaps(builder: Any, one: Any, other: Any, factors: Any) -> Any:
    """`(one - other) * factor >> 16`, in both halves of each pair."""
    gaps = builder.sub(builder.bitcast(one, _HALVES), builder.bitcast(other, _HALVES))
    wide_factors = builder.sext(builder.bitcast(factors, _HALVES), _WIDENED)
    products = builder.mul(builder.sext(gaps, _WIDENED), wide_factors)
    halves = builder.trunc(builder.lshr(products, _WIDENED([16] * 2 * WIDTH)), _HALVES)
    return builder.bitcast(halves, _VECTOR)


def _dot(builder: Any, one: Any, other: Any) -> Any:
    factors = (builder.sext(builder.bitcast(pairs, _HALVES), _WIDENED) for pairs in (one, other))
    products = builder.mul(*factors)
    even, odd = (_VECTOR(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, each) for each in (even, odd)))


def _least_slack(builder: Any, limits: Any, pairs: Any) -> Any:
    values = builder.bitcast(pairs, _HALVES)
    sizes = builder.neg(_lesser(builder, values, builder.neg(values)))
    slacks = builder.bitcast(builder.sub(builder.bitcast(limits, _HALVES), sizes), _VECTOR)
    by_half = _VECTOR([16] * WIDTH)
    return builder.ashr(_lesser(builder, slacks, builder.shl(slacks, by_half)), by_half)


def _at_most(builder: Any, one: Any, other: Any) -> Any:
    flags = builder.bitcast(builder.icmp_signed("<=", one, other), ir.IntType(WIDTH))
    return builder.zext(flags, ir.IntType(64))


def _roots(builder: Any, ints: Any) -> Any:
    singles = ir.VectorType(ir.FloatType(), WIDTH)
    kind = ir.FunctionType(singles, [singles])
    sqrt = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
    return builder.fpext(builder.call(sqrt, [builder.sitofp(ints, singles)]), _DOUBLES)


fill_ints = _operation(lambda build, a: a)
add_ints = _operation(lambda build, a, b: build.add(a, b))
subtract_ints = _operation(lambda build, a, b: build.sub(a, b))
lesser = _operation(_lesser)
greater = _operation(lambda build, a, b: build.select(build.icmp_signed(">", a, b), a, b))
smallest_int, largest_int = _reduction("smin"), _reduction("smax")
ints_at_most = _operation(_at_most, types.int64)  # a mask
# (ints, mask, tags): the ints with the bits of the mask replaced
tagged = _operation(lambda build, a, b, c: build.or_(build.and_(a, build.not_(b)), c))
as_lanes = _operation(lambda build, a: build.sitofp(a, _DOUBLES), LANES)
rough_roots = _operation(_roots, LANES)  # in single precision
scaled_gaps = _operation(_scaled_gaps)
squared_gaps = _operation(lambda build, a, b, c: _dot(build, *[_scaled_gaps(build, a, b, c)] * 2))
dot = _operation(_dot)  # of pair and pair
least_slack = _operation(_least_slack)  # (limits, pairs): the lesser `limit - abs(number)`


@instruction
def load_ints(_: Any, blocks: Any, block: Any, axis: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return _INT_LANES(blocks, types.int64, types.int64), emit


@instruction
def store_ints(_: Any, blocks: Any, block: Any, axis: Any, ints: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args[:3])
        builder.store(args[3], builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(blocks, types.int64, types.int64, _INT_LANES), emit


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
            ints = _VECTOR(None)
            for lane, source in enumerate(sources):
                value = builder.load(builder.gep(source, [axis.index]))
                ints = builder.insert_element(ints, value, cgutils.int32_t(lane))
            builder.store(ints, builder.bitcast(target, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(matrix, rows, blocks, types.int64), emit
