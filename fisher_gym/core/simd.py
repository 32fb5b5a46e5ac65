"""Sixteen float32 numbers that Numba treats as one, so that a kernel plays 16 episodes at once.

Numba does not vectorise a loop over episodes that holds a network, and calls `log` and `exp` one
number at a time. A `Lanes` value is an LLVM vector, which any processor runs at its own width. It
takes `+ - * /`, `min`, `max` and `math`'s `sqrt`, `log` and `exp`, and mixes with plain numbers.
Lanes meet only in `lane_sum`, so an episode's result does not depend on its batch.

An array of lanes is float32, with a last axis of `WIDTH` that indices leave out.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

WIDTH = 16
LaneArray = NDArray[np.float32]

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FUSED = ("contract",)
_intrinsic: Any = extending.intrinsic  # its stubs keep the first argument, which callers leave out
_MANTISSA_BITS, _ROOT_HALF_BITS = 23, 0x3F3504F3


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def lane_array(*shape: int) -> LaneArray:
    """Return an array of lanes, all zero, in which none straddles two cache lines."""
    flat = np.zeros((math.prod(shape) + 1) * WIDTH, np.float32)
    start = -flat.ctypes.data // flat.itemsize % WIDTH
    return flat[start : start + len(flat) - WIDTH].reshape(*shape, WIDTH)


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _vector(context: Any, b: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(b, value, kind, types.float32)
    first = b.insert_element(_all(0.0), number, cgutils.int32_t(0))
    return b.shuffle_vector(first, first, _all(0, _INTS))


def _call(b: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return b.call(cgutils.get_or_insert_function(b.module, kind, f"llvm.{name}.v{WIDTH}f32"), [x])


def _polynomial(b: Any, x: Any, coefficients: list[float]) -> Any:
    total = _all(coefficients[-1])
    for c in coefficients[-2::-1]:
        total = b.fadd(b.fmul(total, x, flags=_FUSED), _all(c), flags=_FUSED)
    return total


def _log(b: Any, x: Any) -> Any:
    """`log(2^k·y) = k·log 2 + 2·atanh((y − 1)/(y + 1))` with `y` near 1, for positive `x`."""
    bits, shift = b.bitcast(x, _INTS), _all(_MANTISSA_BITS, _INTS)
    k = b.ashr(b.sub(bits, _all(_ROOT_HALF_BITS, _INTS)), shift)
    y = b.bitcast(b.sub(bits, b.shl(k, shift)), _FLOATS)
    t = b.fdiv(b.fsub(y, _all(1.0)), b.fadd(y, _all(1.0)))
    series = b.fmul(t, _polynomial(b, b.fmul(t, t), [2 / i for i in (1, 3, 5, 7)]))
    return b.fadd(series, b.fmul(b.sitofp(k, _FLOATS), _all(math.log(2))))


def _exp(b: Any, x: Any) -> Any:
    """`exp(k·log 2 + y) = 2^k·exp(y)` with `y` near 0, for `x` clipped to ±30."""
    x = _min(b, _max(b, x, _all(-30.0)), _all(30.0))
    k = _call(b, "rint", b.fmul(x, _all(1 / math.log(2))))
    y = b.fsub(x, b.fmul(k, _all(math.log(2))))
    series = b.bitcast(_polynomial(b, y, [1 / math.factorial(i) for i in range(7)]), _INTS)
    power = b.shl(b.fptosi(k, _INTS), _all(_MANTISSA_BITS, _INTS))
    return b.bitcast(b.add(series, power), _FLOATS)


def _max(b: Any, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered(">", x, y), x, y)


def _min(b: Any, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered("<", x, y), x, y)


def _define(function: Any, arity: int, build: Callable[..., Any]) -> None:
    """Let `function` take lanes, and numbers beside them."""

    def result(*kinds: Any) -> Any:
        fits = all(kind == _lanes or isinstance(kind, types.Number) for kind in kinds)
        return _lanes if fits and _lanes in kinds else None

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(b, *(_vector(context, b, value, kind) for value, kind in pairs))

    typer = (lambda x: result(x)) if arity == 1 else (lambda x, y: result(x, y))
    extending.type_callable(function)(lambda context: typer)
    for kinds in itertools.product((_Lanes, types.Number), repeat=arity):
        if _Lanes in kinds:
            extending.lower_builtin(function, *kinds)(lower)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, 2, lambda b, x, y, code=_code: getattr(b, code)(x, y, flags=_FUSED))
_define(max, 2, _max)
_define(min, 2, _min)
_define(math.log, 1, _log)
_define(math.exp, 1, _exp)
_define(math.sqrt, 1, lambda b, x: _call(b, "sqrt", x))


def _address(context: Any, b: Any, kind: Any, array: Any, indices: list[Any]) -> Any:
    return cgutils.get_item_pointer(
        context, b, kind, context.make_array(kind)(context, b, array), indices
    )


def _lane_address(context: Any, b: Any, signature: Any, values: Any) -> Any:
    indices = [*cgutils.unpack_tuple(b, values[1]), cgutils.intp_t(0)]
    address = _address(context, b, signature.args[0], values[0], indices)
    return b.bitcast(address, _FLOATS.as_pointer())


def _cells(context: Any, b: Any, signature: Any, values: Any) -> list[Any]:
    """The addresses of `table[row : row + WIDTH, column]`, with the last row as padding."""
    kind, (table, row, column) = signature.args[0], values[:3]
    rows = b.extract_value(context.make_array(kind)(context, b, table).shape, 0)
    last = b.sub(rows, row.type(1))
    wanted = [b.add(row, row.type(lane)) for lane in range(WIDTH)]
    kept = [b.select(b.icmp_signed("<", i, last), i, last) for i in wanted]
    return [_address(context, b, kind, table, [i, column]) for i in kept]


@_intrinsic
def lanes(typing: Any, number: Any) -> Any:
    """Return a number in every lane."""
    return _lanes(number), lambda context, b, s, values: _vector(context, b, values[0], number)


@_intrinsic
def if_above(typing: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where `x > y`, and `otherwise` in the rest."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        return b.select(b.fcmp_ordered(">", *values[:2]), *values[2:])

    return _lanes(*[_lanes] * 4), lower


def _fold(b: Any, x: Any, join: Callable[..., Any]) -> Any:
    half = WIDTH // 2
    while half:
        order = ir.Constant(_INTS, [lane ^ half for lane in range(WIDTH)])
        x, half = join(x, b.shuffle_vector(x, x, order)), half // 2
    return b.extract_element(x, cgutils.int32_t(0))


@_intrinsic
def lane_sum(typing: Any, x: Any) -> Any:
    """Return the sum of the lanes, for a kernel whose lanes are one episode's goods."""
    return types.float32(_lanes), lambda context, b, s, values: _fold(b, values[0], b.fadd)


@_intrinsic
def get(typing: Any, array: Any, index: Any) -> Any:
    """Return `array[index]`, for a tuple of indices."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        return b.load(_lane_address(context, b, signature, values), align=4)

    return _lanes(array, types.UniTuple(types.intp, array.ndim - 1)), lower


@_intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Set `array[index]`."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> None:
        b.store(values[2], _lane_address(context, b, signature, values), align=4)

    return types.void(array, types.UniTuple(types.intp, array.ndim - 1), _lanes), lower


@_intrinsic
def dot(typing: Any, array: Any, index: Any, inputs: Any) -> Any:
    """Return the sum of a tuple of lanes, weighted by `array[index]` and the entries after it."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        first, total = _lane_address(context, b, signature, values), _all(-0.0)
        for i, x in enumerate(cgutils.unpack_tuple(b, values[2])):
            weight = b.load(b.gep(first, [cgutils.intp_t(i)]), align=4)
            total = b.fadd(total, b.fmul(weight, x, flags=_FUSED), flags=_FUSED)
        return total

    return _lanes(array, types.UniTuple(types.intp, array.ndim - 1), inputs), lower


@_intrinsic
def read(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """Return a column of `WIDTH` rows of a float64 table."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        wide = _all(0.0, ir.VectorType(ir.DoubleType(), WIDTH))
        for lane, cell in enumerate(_cells(context, b, signature, values)):
            wide = b.insert_element(wide, b.load(cell), cgutils.int32_t(lane))
        return b.fptrunc(wide, _FLOATS)

    return _lanes(table, types.intp, types.intp), lower


@_intrinsic
def write(typing: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """Set a column of `WIDTH` rows of a float64 table."""

    def lower(context: Any, b: Any, signature: Any, values: Any) -> None:
        wide = b.fpext(values[3], ir.VectorType(ir.DoubleType(), WIDTH))
        for lane, cell in enumerate(_cells(context, b, signature, values)):
            b.store(b.extract_element(wide, cgutils.int32_t(lane)), cell)

    return types.void(table, types.intp, types.intp, _lanes), lower
