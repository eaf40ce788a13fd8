"""`for lane in bits(mask)`: a loop over the set bits of an integer, in compiled code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from periclust.runtime.intrinsics import instruction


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
