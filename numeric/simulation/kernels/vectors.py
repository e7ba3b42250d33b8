"""Short vectors as values in Numba code. LLVM maps them onto whichever SIMD registers the processor has.

They have arithmetic and bitwise operators, with scalars on the right. Nothing is reordered or fused but by `fma`,
so a result is the same wherever in a vector it is computed. Indices are not checked.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call, untyped-decorator"

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.datamodel.manager import DataModelManager
from numba.core.typing.context import Context
from numba.core.typing.templates import Signature
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from symbolic.model import Floats

from .compiling import Kernel, intrinsic

LANES = 64
"""The runs of a tile, which lie side by side: one for each bit of a random word."""
PACK = 8
"""The numbers in a cache line."""

Words = NDArray[np.uint64]

_INT32 = ir.IntType(32)
_Values = Sequence[ir.Value]
_Code = tuple[Signature, Kernel]
"""The signature of an intrinsic, and the function that writes its code."""


class Vector:
    """A short vector of floats, words or truth values inside a kernel. In Python it is only an annotation."""

    if TYPE_CHECKING:

        def __add__(self, other: Vector | float | np.uint64) -> Vector: ...

        __sub__ = __mul__ = __truediv__ = __ge__ = __gt__ = __add__
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + PACK)
    first = -memory.ctypes.data // memory.itemsize % PACK
    return memory[first : first + size].reshape(shape)


def whole_packs(count: int) -> int:
    """Return `count` rounded up to a multiple of PACK."""
    return -(-count // PACK) * PACK


def whole_tiles(runs: int) -> int:
    """Return `runs` rounded up to a multiple of LANES."""
    return -(-runs // LANES) * LANES


class _VectorType(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _shuffled(builder: IRBuilder, vector: ir.Value, places: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(places)), places))


def _as_vector(
    context: BaseContext, builder: IRBuilder, value: ir.Value, given: types.Type, wanted: _VectorType
) -> ir.Value:
    if isinstance(given, _VectorType):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined), scalar, _INT32(0))
    return _shuffled(builder, single, [0] * wanted.count)


def _define_operator(
    function: Kernel, on_floats: str | None, on_words: str | None, comparison: str | None = None
) -> None:
    @type_callable(function)
    def typing(_: Context) -> Kernel:
        def result(left: types.Type, right: types.Type) -> types.Type | None:
            if isinstance(left, _VectorType) and (left == right or isinstance(right, types.Number)):
                return _VectorType(types.boolean, left.count) if comparison else left
            return None

        return result

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Number)
    def lowering(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        vector = signature.args[0]
        right = _as_vector(context, builder, values[1], signature.args[1], vector)
        if comparison:
            return builder.fcmp_ordered(comparison, values[0], right)
        return getattr(builder, str(on_floats if vector.dtype == types.float64 else on_words))(values[0], right)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", None)
_define_operator(operator.and_, None, "and_")
_define_operator(operator.or_, None, "or_")
_define_operator(operator.xor, None, "xor")
_define_operator(operator.lshift, None, "shl")
_define_operator(operator.rshift, None, "lshr")
_define_operator(operator.ge, None, None, ">=")
_define_operator(operator.gt, None, None, ">")


def _address(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
    """Return the address of array[index], the first two arguments; indices that are left out are zero."""
    array, index = signature.args[:2]
    is_tuple = isinstance(index, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True) if is_tuple else [(values[1], index)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [context.get_constant(types.intp, 0)] * (array.ndim - len(indices))
    return cgutils.get_item_pointer(
        context, builder, array, context.make_array(array)(context, builder, values[0]), indices
    )


def _loader(count: int) -> Callable[..., Vector]:
    @intrinsic(Vector)
    def load(_: object, array: types.Array, index: types.Type) -> _Code:
        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
            pointer = context.get_value_type(signature.return_type).as_pointer()
            return builder.load(builder.bitcast(_address(context, builder, signature, values), pointer), align=8)

        return _VectorType(array.dtype, count)(array, index), generate

    return load


def _filler(count: int) -> Callable[..., Vector]:
    @intrinsic(Vector)
    def fill(_: object, value: types.Type) -> _Code:
        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
            return _as_vector(context, builder, values[0], signature.args[0], signature.return_type)

        return _VectorType(value, count)(value), generate

    return fill


load_lanes, load_half, load_pack = _loader(LANES), _loader(LANES // 2), _loader(PACK)
fill_lanes, fill_half, fill_pack = _filler(LANES), _filler(LANES // 2), _filler(PACK)


@intrinsic(None)
def store(_: object, array: types.Array, index: types.Type, vector: _VectorType) -> _Code:
    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        address = builder.bitcast(_address(context, builder, signature, values), values[2].type.as_pointer())
        builder.store(values[2], address, align=8)

    return types.none(array, index, vector), generate


@intrinsic(None)
def prefetch(_: object, array: types.Array, index: types.Type) -> _Code:
    """Start to bring array[index] into the cache."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        for_reading, keep_close, data = _INT32(0), _INT32(3), _INT32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, data])

    return types.none(array, index), generate


@intrinsic(Vector)
def fma(_: object, vector: _VectorType, factor: types.Type, addend: types.Type) -> _Code:
    """Return vector * factor + addend, in one instruction where the processor has it."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        operands = [_as_vector(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)]
        return _call_on_floats(builder, "fmuladd", operands)

    return vector(vector, factor, addend), generate


@intrinsic(Vector)
def floor(_: object, vector: _VectorType) -> _Code:
    return vector(vector), lambda context, builder, _, values: _call_on_floats(builder, "floor", values)


@intrinsic(Vector)
def sqrt(_: object, vector: _VectorType) -> _Code:
    return vector(vector), lambda context, builder, _, values: _call_on_floats(builder, "sqrt", values)


def _converter(instruction: str, dtype: types.Type) -> Callable[..., Vector]:
    @intrinsic(Vector)
    def convert(_: object, vector: _VectorType) -> _Code:
        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
            return getattr(builder, instruction)(values[0], context.get_value_type(signature.return_type))

        return _VectorType(dtype, vector.count)(vector), generate

    return convert


nearest_floats = _converter("uitofp", types.float64)
bits_of, floats_with_bits = _converter("bitcast", types.uint64), _converter("bitcast", types.float64)


def _interleaver(start: int) -> Callable[..., Vector]:
    @intrinsic(Vector)
    def interleave(_: object, left: _VectorType, right: _VectorType) -> _Code:
        places = [start + i // 2 + PACK * (i % 2) for i in range(PACK)]
        order = ir.Constant(ir.VectorType(_INT32, PACK), places)
        return left(left, right), lambda context, builder, _, values: builder.shuffle_vector(*values, order)

    return interleave


interleave_low, interleave_high = _interleaver(0), _interleaver(PACK // 2)
"""Each takes entries from two packs in turn: from their first halves, or from their second ones."""


@intrinsic(np.ndarray)
def local_array(_: object, example: types.Type) -> _Code:
    """Return PACK by PACK unset numbers of the type of `example`. Under constant indices they live in registers."""
    kind = types.unliteral(example)[:, ::1]

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        element, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
        memory, size = cgutils.alloca_once(builder, element, PACK * PACK), context.get_abi_sizeof(element)
        shape, strides = (
            [context.get_constant(types.intp, n) for n in pair] for pair in ((PACK, PACK), (PACK * size, size))
        )
        context.populate_array(array, data=memory, shape=shape, strides=strides, itemsize=strides[1], meminfo=None)
        return array._getvalue()

    return kind(example), generate


def _call_on_floats(builder: IRBuilder, name: str, vectors: _Values) -> ir.Value:
    kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vectors[0].type.count}f64")
    return builder.call(function, vectors)


@intrinsic(Vector)
def where(_: object, condition: types.Type, vector: _VectorType, otherwise: types.Type) -> _Code:
    """Choose entry by entry. The condition is a comparison of vectors, or a word with a bit for each lane."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        flags = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), vector.count))
        return builder.select(flags, values[1], _as_vector(context, builder, values[2], signature.args[2], vector))

    return vector(condition, vector, otherwise), generate


@intrinsic(float)
def total(_: object, vector: _VectorType) -> _Code:
    """Return the sum of a vector of floats, added pairwise."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        [partial] = values
        while half := partial.type.count // 2:
            low, high = (_shuffled(builder, partial, [*range(start, start + half)]) for start in (0, half))
            partial = builder.fadd(low, high)
        return builder.extract_element(partial, _INT32(0))

    return vector.dtype(vector), generate


@intrinsic(float)
def first(_: object, vector: _VectorType) -> _Code:
    return vector.dtype(vector), lambda context, builder, _, values: builder.extract_element(values[0], _INT32(0))


@intrinsic(bool)
def any_bit(_: object, words: _VectorType) -> _Code:
    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: _Values) -> ir.Value:
        nonzero = builder.icmp_unsigned("!=", values[0], ir.Constant(values[0].type, None))
        flags = builder.bitcast(nonzero, ir.IntType(words.count))
        return builder.icmp_unsigned("!=", flags, flags.type(0))

    return types.boolean(words), generate


@intrinsic(np.uint64)
def lowest_bit(_: object, word: types.Type) -> _Code:
    """Return the place of the lowest set bit of a nonzero word."""
    return word(word), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
