"""Single machine instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64

instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]`, checked when Numba's bounds checks are on."""
    struct = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, array_type, struct, index, boundscheck=context.enable_boundscheck
    )


def broadcast(builder: Any, value: Any, width: int) -> Any:
    vector = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(vector, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, width)(None))


@instruction
def compare_and_swap(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if `array[index]` still equals `expected`, atomically; say if it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], [args[1]])
        outcome = builder.cmpxchg(pointer, args[2], args[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.int64, array.dtype, array.dtype), emit


@instruction
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@instruction
def count_bits(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@instruction
def add_in_any_order(_: Any, total: Any, term: Any) -> Any:
    """A sum that the compiler may regroup, which lets it turn the loop into vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=["reassoc"])

    return types.float64(types.float64, types.float64), emit


@instruction
def prefetch_row(_: Any, matrix: Any, row: Any) -> Any:
    """Start loading a row that will be read soon."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = element_pointer(context, builder, matrix, args[0], [args[1], args[1].type(0)])
        start = builder.bitcast(start, cgutils.voidptr_t)
        strides = context.make_array(matrix)(context, builder, args[0]).strides
        size, line = builder.extract_value(strides, 0), cgutils.intp_t(_CACHE_LINE)
        last = builder.sub(size, size.type(1))

        def prefetch(offset: Any) -> None:
            for_reading, to_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
            hint = [builder.gep(start, [offset]), for_reading, to_all_caches, as_data]
            kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in hint])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, hint)

        prefetch(size.type(0))
        prefetch(last)  # even a short row can straddle two lines
        with cgutils.for_range_slice(builder, line, last, line) as (offset, _):
            prefetch(offset)
        return context.get_dummy_value()

    return types.none(matrix, types.int64), emit


@instruction
def min_in_any_order(_: Any, least: Any, value: Any) -> Any:
    """The same for a running minimum of floats that are never NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        minimum = cgutils.get_or_insert_function(builder.module, kind, "llvm.minnum.f64")
        return builder.call(minimum, args, fastmath=["nnan", "nsz"])

    return types.float64(types.float64, types.float64), emit
