"""Sixteen floats as one value in compiled code, which LLVM maps to any processor's vectors.

Lanes support `+ - * / **`, negation, `abs`, `sqrt`, `asin`, `min` and `max`; a plain float on
either side stands for sixteen copies. Comparing gives an integer with one bit per lane. With
vectors explicit, the loop over axes can have any length, so one compilation serves every dimension.

Data for lanes lives in *blocks*: a C-ordered array of shape (n_blocks, n_axes, WIDTH). A *slot*,
`block * WIDTH + lane`, addresses one point in it.
"""

import math
import operator
from collections.abc import Callable
from ctypes import addressof, c_char
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from periclust.runtime.arrays import Floats, read_only
from periclust.runtime.intrinsics import broadcast, element_pointer, instruction
from periclust.runtime.jit import inline, kernel, processor

WIDTH = 16
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
INT_VECTOR = ir.VectorType(cgutils.int32_t, WIDTH)


class _LanesType(types.Type):
    pass


LANES, INT_LANES = _LanesType("Lanes"), _LanesType("IntLanes")
_SCALARS = {LANES: [types.float64], INT_LANES: [types.int32, types.int64]}
_RESULTS: dict[Any, dict[tuple[Any, ...], Any]] = {}  # by operation, and the types of its operands


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR if kind == LANES else INT_VECTOR)


def spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.IntType):
        value = builder.trunc(value, cgutils.int32_t)
    return value if isinstance(value.type, ir.VectorType) else broadcast(builder, value, WIDTH)


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"{name}.v{WIDTH}f64")
    return builder.call(function, args, **options)


def flags_of(builder: Any, mask: Any) -> Any:
    low_bits = builder.trunc(mask, ir.IntType(WIDTH))
    return builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), WIDTH))


def _has_mask_registers() -> bool:
    return "+avx512f" in processor()[2]


def _mask(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    if _has_mask_registers():
        flags = builder.bitcast(builder.fcmp_ordered(comparison, left, right), ir.IntType(WIDTH))
        return builder.zext(flags, ir.IntType(64))
    # By quarters, which takes fewer steps on AVX2 than packing all sixteen flags.
    mask = ir.IntType(64)(0)
    for first in range(0, WIDTH, 4):
        quarter = ir.VectorType(cgutils.int32_t, 4)(list(range(first, first + 4)))
        parts = (builder.shuffle_vector(side, side, quarter) for side in (left, right))
        flags = builder.bitcast(builder.fcmp_ordered(comparison, *parts), ir.IntType(4))
        mask = builder.or_(mask, builder.shl(builder.zext(flags, mask.type), mask.type(first)))
    return mask


def _asin(builder: Any, lanes: Any) -> Any:
    # Lane by lane from the C library: the LLVM of Numba 0.61 has no such instruction.
    function_type = ir.FunctionType(_VECTOR.element, [_VECTOR.element])
    asin = cgutils.insert_pure_function(builder.module, function_type, "asin")
    for lane in map(cgutils.int32_t, range(WIDTH)):
        angle = builder.call(asin, [builder.extract_element(lanes, lane)])
        lanes = builder.insert_element(lanes, angle, lane)
    return lanes


def define(kind: Any, operation: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba an operation directly: an overload would be compiled at each first use."""
    forms: list[tuple[Any, ...]] = [(kind,)]
    if emit.__code__.co_argcount > 2:
        forms = [
            (kind, kind),
            *((kind, x) for x in _SCALARS[kind]),
            *((x, kind) for x in _SCALARS[kind]),
        ]

    def typer(left: Any, right: Any = None) -> Any:
        return _RESULTS[operation].get((left, right)[: 1 + (right is not None)])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(spread(builder, arg) for arg in args))

    if operation not in _RESULTS:
        type_callable(operation)(lambda _: typer)
    for form in forms:
        _RESULTS.setdefault(operation, {})[form] = result or kind
        lower_builtin(operation, *form)(lower)


_define = partial(define, LANES)
_define(operator.add, lambda build, a, b: build.fadd(a, b))
_define(operator.sub, lambda build, a, b: build.fsub(a, b))
_define(operator.mul, lambda build, a, b: build.fmul(a, b))
_define(operator.truediv, lambda build, a, b: build.fdiv(a, b))
_define(operator.pow, lambda build, a, b: _call(build, "llvm.pow", _VECTOR, a, b))
_define(operator.neg, lambda build, a: build.fneg(a))
_define(abs, lambda build, a: _call(build, "llvm.fabs", _VECTOR, a))
_define(math.sqrt, lambda build, a: _call(build, "llvm.sqrt", _VECTOR, a))
_define(math.asin, _asin)
_define(min, lambda build, a, b: build.select(build.fcmp_ordered("<", b, a), b, a))
_define(
    max, lambda build, a, b: _call(build, "llvm.maxnum", _VECTOR, a, b, fastmath=["nnan", "nsz"])
)
_define(operator.le, lambda build, a, b: _mask(build, "<=", a, b), types.int64)
_define(operator.lt, lambda build, a, b: _mask(build, "<", a, b), types.int64)
_define(operator.gt, lambda build, a, b: _mask(build, ">", a, b), types.int64)


@instruction
def fill(_: Any, value: Any) -> Any:
    """Sixteen copies of a float."""
    return LANES(types.float64), lambda context, builder, _, args: spread(builder, args[0])


@instruction
def rounded(_: Any, lanes: Any) -> Any:
    """To the nearest whole numbers."""
    return LANES(LANES), lambda context, build, _, args: _call(build, "llvm.rint", _VECTOR, *args)


@instruction
def value_at(_: Any, lanes: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(LANES, types.int64), emit


@instruction
def shifted(_: Any, lanes: Any, first: Any) -> Any:
    """Every value moved up a lane, with a new first one. The last drops out."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = ir.VectorType(cgutils.int32_t, WIDTH)([WIDTH, *range(WIDTH - 1)])
        return builder.shuffle_vector(args[0], spread(builder, args[1]), order)

    return LANES(LANES, types.float64), emit


def _reduction(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(
            builder, f"llvm.vector.reduce.{name}", _VECTOR.element, *args, fastmath=["nnan"]
        )

    return instruction(lambda _, lanes: (types.float64(LANES), emit))


smallest, largest = _reduction("fmin"), _reduction("fmax")


@instruction
def where_less(_: Any, left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """`where(left < right, chosen, other)` without the way through a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right, chosen, other = (spread(builder, arg) for arg in args)
        return builder.select(builder.fcmp_ordered("<", left, right), chosen, other)

    return LANES(left, right, chosen, other), emit


@instruction
def negatives(_: Any, lanes: Any) -> Any:
    """`lanes < 0`, as a mask that is packed in one piece: faster where it is stored."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered("<", args[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(LANES), emit


@instruction
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, by halves, so that every processor rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while half := value.type.count // 2:
            places = ir.VectorType(cgutils.int32_t, half)
            low = builder.shuffle_vector(value, value, places(list(range(half))))
            high = builder.shuffle_vector(value, value, places(list(range(half, 2 * half))))
            value = builder.fadd(low, high)
        return builder.extract_element(value, cgutils.int32_t(0))

    return types.float64(LANES), emit


@instruction
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set and `other` in the rest; each is lanes or a float."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = flags_of(builder, args[0])
        return builder.select(flags, spread(builder, args[1]), spread(builder, args[2]))

    return LANES(types.int64, chosen, other), emit


@instruction
def if_at_most(_: Any, lanes: Any, limit: Any, value: Any) -> Any:
    """`value` in the lanes up to `limit` and 0 in the rest; faster than going through a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered("<=", args[0], spread(builder, args[1]))
        return builder.select(flags, spread(builder, args[2]), _VECTOR(None))

    return LANES(LANES, types.float64, types.float64), emit


def row_pointer(context: Any, builder: Any, blocks_type: Any, blocks: Any, *index: Any) -> Any:
    """The address of `blocks[block, axis]`, with the width known at compile time."""
    block, axis = index
    if context.enable_boundscheck:
        return element_pointer(context, builder, blocks_type, blocks, [block, axis, axis.type(0)])
    struct = context.make_array(blocks_type)(context, builder, blocks)
    row = builder.add(builder.mul(block, builder.extract_value(struct.shape, 1)), axis)
    return builder.gep(struct.data, [builder.mul(row, row.type(WIDTH))])


@instruction
def load(_: Any, blocks: Any, block: Any, axis: Any) -> Any:
    """One coordinate of all the points in a block."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args)
        vector = ir.VectorType(context.get_value_type(blocks.dtype), WIDTH)
        stored = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)
        return builder.fpext(stored, _VECTOR) if kind == LANES else stored

    kind = INT_LANES if blocks.dtype == types.int32 else LANES
    return kind(blocks, types.int64, types.int64), emit


@instruction
def store(_: Any, blocks: Any, block: Any, axis: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args[:3])
        vector = ir.VectorType(context.get_value_type(blocks.dtype), WIDTH)
        lanes = builder.fptrunc(args[3], vector)  # does nothing but for float32
        builder.store(lanes, builder.bitcast(pointer, vector.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(blocks, types.int64, types.int64, lanes), emit


@instruction
def pick(_: Any, blocks: Any, slot: Any, axis: Any) -> Any:
    """One coordinate of the point in a slot."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = args[1].type(WIDTH)
        block, lane = builder.udiv(args[1], width), builder.urem(args[1], width)
        pointer = row_pointer(context, builder, blocks, args[0], block, args[2])
        return builder.load(builder.gep(pointer, [lane]))

    return blocks.dtype(blocks, types.int64, types.int64), emit


@instruction
def look_up(_: Any, table: Any, indices: Any, block: Any) -> Any:
    """The entries of a table at a block's sixteen indices, which come as one flat array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, first = _VECTOR(None), builder.mul(args[2], args[2].type(WIDTH))
        for lane in range(WIDTH):
            slot = builder.add(first, first.type(lane))
            index = builder.load(element_pointer(context, builder, indices, args[1], [slot]))
            entry = element_pointer(
                context, builder, table, args[0], [builder.zext(index, slot.type)]
            )
            lanes = builder.insert_element(lanes, builder.load(entry), cgutils.int32_t(lane))
        return lanes

    return LANES(table, indices, types.int64), emit


def empty_blocks(n_blocks: int, n_axes: int, dtype: Any = np.float64) -> Floats:
    """Blocks that start on a cache line, so that no vector load straddles two."""
    size = n_blocks * n_axes * WIDTH
    memory = np.empty(size + 16, dtype)
    start = -addressof(c_char.from_buffer(memory.data)) % 64 // memory.itemsize
    return memory[start : start + size].reshape(n_blocks, n_axes, WIDTH)


def as_blocks(points: Floats) -> Floats:
    """Rows as blocks, so that a row's number is its slot. The last row fills the spare lanes."""
    blocks = empty_blocks(-(-len(points) // WIDTH), points.shape[1])
    _fill_blocks(read_only(np.ascontiguousarray(points, np.float64)), blocks)
    return blocks


def weight_blocks(weights: Floats | None, n_rows: int) -> Floats:
    """Blocks of one axis, with 0 in the spare lanes. None stands for ones."""
    blocks = np.zeros((-(-n_rows // WIDTH), 1, WIDTH))
    blocks.reshape(-1)[:n_rows] = 1 if weights is None else weights
    return blocks


@inline
def lanes_before(slot: int, block: int) -> int:
    """The mask of a block's lanes whose slots come before this one."""
    return (1 << min(max(slot - block * WIDTH, 0), WIDTH)) - 1


@kernel
def _fill_blocks(points: Floats, blocks: Floats) -> None:
    for block in range(len(blocks)):
        fill_block(points, block * WIDTH, blocks, block)


@inline
def fill_block(points: Floats, first: int, blocks: Floats, block: int) -> None:
    """Copy sixteen rows. Past the last row, that one repeats."""
    for axis in range(points.shape[1]):
        for lane in range(WIDTH):
            row = np.uint64(min(first + lane, len(points) - 1))
            blocks[np.uint64(block), axis, lane] = points[row, axis]
