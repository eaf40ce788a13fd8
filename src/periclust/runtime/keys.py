"""Sixteen 32-bit integers as one value in compiled code, and sums of squares of 16-bit pairs.

A *pair* is two 16-bit numbers packed in an int32. Their differences wrap around for free, and one
instruction squares and adds sixteen of them. Blocks of pairs are laid out like blocks of floats.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from periclust.runtime.intrinsics import broadcast, instruction
from periclust.runtime.lanes import _LANES, WIDTH, row_pointer

Keys: TypeAlias = Any
LAST_KEY = 2**31 - 1

_VECTOR = ir.VectorType(cgutils.int32_t, WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), 2 * WIDTH)
_WIDENED = ir.VectorType(cgutils.int32_t, 2 * WIDTH)


class _KeysType(types.Type):
    def __init__(self) -> None:
        super().__init__("Keys")


@register_model(_KeysType)
class _KeysModel(models.PrimitiveModel):
    def __init__(self, manager: Any, keys_type: Any) -> None:
        super().__init__(manager, keys_type, _VECTOR)


_KEYS = _KeysType()


def _operation(emit: Callable[..., Any], result: Any = _KEYS) -> Callable[..., Any]:
    """An instruction on one to three keys, where an integer stands for sixteen copies."""

    def typer(_: Any, *given: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *(_spread(builder, arg) for arg in args))

        return result(*(kind if kind == _KEYS else types.int64 for kind in given)), lower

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


def _smallest(builder: Any, keys: Any) -> Any:
    name, kind = f"llvm.vector.reduce.smin.v{WIDTH}i32", ir.FunctionType(_VECTOR.element, [_VECTOR])
    least = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [keys])
    return builder.sext(least, ir.IntType(64))


def _squared_gaps(builder: Any, one: Any, other: Any, factors: Any) -> Any:
    """Per pair, the sum of the squares of `(one - other) * factor >> 16`."""
    gaps = builder.sub(builder.bitcast(one, _HALVES), builder.bitcast(other, _HALVES))
    wide_factors = builder.sext(builder.bitcast(factors, _HALVES), _WIDENED)
    products = builder.mul(builder.sext(gaps, _WIDENED), wide_factors)
    scaled = builder.trunc(builder.lshr(products, _WIDENED([16] * 2 * WIDTH)), _HALVES)
    squares = builder.mul(builder.sext(scaled, _WIDENED), builder.sext(scaled, _WIDENED))
    even, odd = (_VECTOR(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(squares, squares, each) for each in (even, odd)))


fill_keys = _operation(lambda build, a: a)
add_keys = _operation(lambda build, a, b: build.add(a, b))
lesser = _operation(lambda build, a, b: build.select(build.icmp_signed("<", a, b), a, b))
greater = _operation(lambda build, a, b: build.select(build.icmp_signed(">", a, b), a, b))
# (keys, mask, tags): the keys with the bits of the mask replaced
tagged = _operation(lambda build, a, b, c: build.or_(build.and_(a, build.not_(b)), c))
# (keys, key, others): the keys, with others in the lanes that hold the key
replaced = _operation(lambda build, a, b, c: build.select(build.icmp_signed("==", a, b), c, a))
smallest_key = _operation(_smallest, types.int64)
as_lanes = _operation(
    lambda build, a: build.sitofp(a, ir.VectorType(ir.DoubleType(), WIDTH)), _LANES
)
squared_gaps = _operation(_squared_gaps)


@instruction
def load_keys(_: Any, blocks: Any, block: Any, axis: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return _KEYS(blocks, types.int64, types.int64), emit


@instruction
def store_keys(_: Any, blocks: Any, block: Any, axis: Any, keys: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args[:3])
        builder.store(args[3], builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(blocks, types.int64, types.int64, _KEYS), emit
