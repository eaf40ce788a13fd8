"""Sixteen single-precision floats as one value: half the work of `Lanes`, for estimates only.

They live in blocks of float32, and `lanes.pick` and `lanes.store` serve those too.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from periclust.runtime.intrinsics import broadcast, instruction
from periclust.runtime.lanes import WIDTH, row_pointer

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _SinglesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Singles")


@register_model(_SinglesType)
class _SinglesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, singles_type: Any) -> None:
        super().__init__(manager, singles_type, _VECTOR)


_SINGLES = _SinglesType()


@instruction
def load_singles(_: Any, blocks: Any, block: Any, axis: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = row_pointer(context, builder, blocks, *args)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return _SINGLES(blocks, types.int64, types.int64), emit


@instruction
def minus_product(_: Any, total: Any, singles: Any, factor: Any) -> Any:
    """`total - singles * factor`, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
        return builder.call(
            fused, [builder.fneg(args[1]), broadcast(builder, args[2], WIDTH), args[0]]
        )

    return _SINGLES(_SINGLES, _SINGLES, types.float32), emit


@instruction
def any_at_most(_: Any, singles: Any, bound: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered("<=", args[0], broadcast(builder, args[1], WIDTH))
        mask = builder.bitcast(flags, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(_SINGLES, types.float32), emit
