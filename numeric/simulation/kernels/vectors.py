"""Short vectors as values in Numba code. LLVM maps them onto whichever SIMD registers the processor has.

They have arithmetic and bitwise operators, with scalars on the right. Nothing is reordered or fused but by `fma`,
so a result is the same wherever in a vector it is computed. Indices are not checked.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call, untyped-decorator"

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from .compiling import intrinsic

LANES = 64
"""The runs of a tile, which lie side by side: one for each bit of a random word."""
PACK = 8
"""The numbers in a cache line."""

_INT32 = ir.IntType(32)
Vector = Any


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros of an eight-byte type that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + PACK, dtype)
    first = -memory.ctypes.data // memory.itemsize % PACK
    return memory[first : first + size].reshape(shape)


def whole_packs(count: int) -> int:
    """Return `count` rounded up to a multiple of PACK."""
    return -(-count // PACK) * PACK


def whole_tiles(runs: int) -> int:
    """Return `runs` rounded up to a multiple of LANES."""
    return -(-runs // LANES) * LANES


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(places)), places))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined), scalar, _INT32(0))
    return _shuffled(builder, single, [0] * wanted.count)


def _define_operator(function: Any, on_floats: str | None, on_words: str | None, comparison: str | None = None) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, _Vector) and (left == right or isinstance(right, types.Number)):
                return _Vector(types.boolean, left.count) if comparison else left
            return None

        return result

    @lower_builtin(function, _Vector, _Vector)
    @lower_builtin(function, _Vector, types.Number)
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.args[0]
        right = _as_vector(context, builder, values[1], signature.args[1], vector)
        if comparison:
            return builder.fcmp_ordered(comparison, values[0], right)
        return getattr(builder, str(on_floats if vector.dtype == types.float64 else on_words))(values[0], right)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.and_, None, "and_")
_define_operator(operator.or_, None, "or_")
_define_operator(operator.xor, None, "xor")
_define_operator(operator.lshift, None, "shl")
_define_operator(operator.rshift, None, "lshr")
_define_operator(operator.ge, None, None, ">=")
_define_operator(operator.gt, None, None, ">")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return the address of array[index], the first two arguments; indices that are left out are zero."""
    array, index = signature.args[:2]
    is_tuple = isinstance(index, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True) if is_tuple else [(values[1], index)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [context.get_constant(types.intp, 0)] * (array.ndim - len(indices))
    return cgutils.get_item_pointer(
        context, builder, array, context.make_array(array)(context, builder, values[0]), indices
    )


def _loader(count: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = context.get_value_type(signature.return_type).as_pointer()
            return builder.load(builder.bitcast(_address(context, builder, signature, values), pointer), align=8)

        return _Vector(array.dtype, count)(array, index), generate

    return load


def _filler(count: int) -> Any:
    @intrinsic
    def fill(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _as_vector(context, builder, values[0], signature.args[0], signature.return_type)

        return _Vector(value, count)(value), generate

    return fill


load_lanes, load_half, load_pack = _loader(LANES), _loader(LANES // 2), _loader(PACK)
fill_lanes, fill_half, fill_pack = _filler(LANES), _filler(LANES // 2), _filler(PACK)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), values[2].type.as_pointer())
        builder.store(values[2], address, align=8)

    return types.none(array, index, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        for_reading, keep_close, data = _INT32(0), _INT32(3), _INT32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, data])

    return types.none(array, index), generate


@intrinsic
def fma(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """Return vector * factor + addend, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [_as_vector(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)]
        return _call_on_floats(builder, "fmuladd", operands)

    return vector(vector, factor, addend), generate


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, _, values: _call_on_floats(builder, "floor", values)


def _call_on_floats(builder: Any, name: str, vectors: Any) -> Any:
    kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vectors[0].type.count}f64")
    return builder.call(function, vectors)


@intrinsic
def where(_: Any, condition: Any, vector: Any, otherwise: Any) -> Any:
    """Choose entry by entry. The condition is a comparison of vectors, or a word with a bit for each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), vector.count))
        return builder.select(flags, values[1], _as_vector(context, builder, values[2], signature.args[2], vector))

    return vector(condition, vector, otherwise), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector of floats, added pairwise."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [partial] = values
        while half := partial.type.count // 2:
            low, high = (_shuffled(builder, partial, [*range(start, start + half)]) for start in (0, half))
            partial = builder.fadd(low, high)
        return builder.extract_element(partial, _INT32(0))

    return vector.dtype(vector), generate


@intrinsic
def first(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), lambda context, builder, _, values: builder.extract_element(values[0], _INT32(0))


@intrinsic
def any_bit(_: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nonzero = builder.icmp_unsigned("!=", values[0], ir.Constant(values[0].type, None))
        flags = builder.bitcast(nonzero, ir.IntType(words.count))
        return builder.icmp_unsigned("!=", flags, flags.type(0))

    return types.boolean(words), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Return the place of the lowest set bit of a nonzero word."""
    return word(word), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
