"""`for lane in bits(mask)`: a loop over the set bits of an integer, in compiled code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from periclust.runtime.intrinsics import broadcast, element_pointer, instruction


class _BitsType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Bits", types.int64)


@register_model(_BitsType)
class _BitsModel(models.PrimitiveModel):
    """An iterator is the address of the bits that it has not yet given out."""

    def __init__(self, manager: Any, bits_type: Any) -> None:
        super().__init__(manager, bits_type, ir.IntType(64).as_pointer())


@instruction
def bits(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _BitsType()(types.int64), emit


@lower_builtin("iternext", _BitsType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_bit(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    result.set_valid(builder.icmp_unsigned("!=", left, left.type(0)))
    result.yield_(builder.cttz(left, cgutils.false_bit))
    builder.store(builder.and_(left, builder.sub(left, left.type(1))), args[0])


_BITS_OF_BYTE = b"".join(
    bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)
)


@instruction
def append_bits(_: Any, queue: Any, size: Any, base: Any, mask: Any) -> Any:
    """Append `base + bit` for each bit of a 16-bit mask, without a branch; return the new size.

    The sixteen entries after `size` may be overwritten.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, size, base, mask = args
        table = context.insert_const_bytes(builder.module, _BITS_OF_BYTE, "bits_of_byte")
        table = builder.bitcast(table, ir.VectorType(cgutils.int8_t, 8).as_pointer())
        entries = ir.VectorType(context.get_value_type(queue.dtype), 8)
        element_pointer(context, builder, queue, array, [builder.add(size, size.type(15))])
        for offset in (0, 8):
            byte = builder.and_(builder.lshr(mask, mask.type(offset)), mask.type(255))
            found = builder.zext(builder.load(builder.gep(table, [byte]), align=1), entries)
            start = builder.trunc(builder.add(base, base.type(offset)), entries.element)
            target = element_pointer(context, builder, queue, array, [size])
            builder.store(
                builder.add(found, broadcast(builder, start, 8)),
                builder.bitcast(target, entries.as_pointer()),
                align=1,
            )
            size = builder.add(size, builder.ctpop(byte))
        return size

    return types.int64(queue, types.int64, types.int64, types.int64), emit
