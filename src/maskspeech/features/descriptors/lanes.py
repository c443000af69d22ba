"""Eight numbers that Numba kernels treat as one, so that each instruction serves eight frames.

Recursions along a spectrum cannot be vectorised, but the same step in eight frames can. LLVM finds few of
these loops by itself, so they are spelt out with its vector type, which it maps to any processor's registers.
`+ - * /`, comparisons, `abs`, `math.sqrt`, and `max` and `min` of two work lane by lane, and a plain number
stands for itself in every lane. `sum`, `max` and `min` of one argument reduce its lanes to a number.
"""

import logging
import math
import operator
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any  # exists only inside kernels

# Typed as Any, because Numba's own annotations do not describe calls made from compiled code.
intrinsic: Any = extending.intrinsic
_compile: Any = njit
helper = _compile(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

_INT32 = ir.IntType(32)
_INTEGERS = ir.VectorType(_INT32, WIDTH)
_MANTISSA_BITS = 23
_BITS_OF_ROOT_HALF = 0x3F3504F3


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that is called from Python. The machine code is kept for later runs if possible."""
    # Numba notices edits to a kernel's own file only. It files the code by this name, so now it notices all.
    function.__qualname__ += f"_{_checksum_of_sources():08x}"
    try:
        return _compile(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # Numba found no folder that it may write to
        _warn_of_no_cache()
        return _compile(function, nogil=True, error_model="numpy")


@cache
def _checksum_of_sources() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "the installation and the home folder are read-only, so each run compiles its code afresh; "
        "to start faster, set NUMBA_CACHE_DIR to a folder that can be written"
    )


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _first_lanes(*candidates: Any) -> Any:
    return next((found for found in candidates if isinstance(found, _LanesType)), None)


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: Any) -> Any:
    if isinstance(given, _LanesType):
        return value
    blank = context.get_value_type(lanes)(None)
    first = builder.insert_element(blank, context.cast(builder, value, given, lanes.dtype), _INT32(0))
    return builder.shuffle_vector(first, blank, _INTEGERS(None))


def _define_operator(function: Any, emit: Callable[[Any, Any, Any], Any], gives_mask: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        lanes = _first_lanes(left, right)
        return _LanesType(types.boolean) if lanes is not None and gives_mask else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _first_lanes(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, given, lanes) for value, given in pairs))

    type_callable(function)(lambda context: result_type)
    for operands in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *operands)(lower)


def _define_function(function: Any, emit: Callable[[Any, Any], Any], reduces: bool = False) -> None:
    def result_type(lanes: Any) -> Any:
        if not isinstance(lanes, _LanesType):
            return None
        return lanes.dtype if reduces else lanes

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, _LanesType)(lambda context, builder, signature, values: emit(builder, *values))


def _arithmetic(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, instruction)(left, right, flags=("contract",))


def _comparison(sign: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.fcmp_ordered(sign, left, right)


def _choice(sign: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(sign, left, right), left, right)


def _llvm_call(name: str, builder: Any, lanes: Any) -> Any:
    symbol = f"llvm.{name}.v{WIDTH}{lanes.type.element.intrinsic_name}"
    kind = ir.FunctionType(lanes.type, [lanes.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [lanes])


def _fold(combine: Callable[[Any, Any, Any], Any], builder: Any, lanes: Any) -> Any:
    """Reduce the lanes to one number, by folding them in half three times."""
    for distance in (4, 2, 1):
        partners = _INTEGERS([lane ^ distance for lane in range(WIDTH)])
        lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, _INT32(0))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), partial(_arithmetic, _instruction))
    _define_operator(getattr(operator, f"i{_name}"), partial(_arithmetic, _instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), partial(_comparison, _sign), gives_mask=True)
for _function, _sign in ((max, ">"), (min, "<")):
    _define_operator(_function, partial(_choice, _sign))
    _define_function(_function, partial(_fold, partial(_choice, _sign)), reduces=True)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_function(sum, partial(_fold, partial(_arithmetic, "fadd")), reduces=True)
_define_function(abs, partial(_llvm_call, "fabs"))
_define_function(math.sqrt, partial(_llvm_call, "sqrt"))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return the address of `array[index]`, given as the first two arguments. Bounds are not checked."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        given = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    else:
        given = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    array = context.make_array(array_type)(context, builder, values[0])
    element = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(element, context.get_value_type(_LanesType(array_type.dtype)).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Load eight values of a C-contiguous array from `index` on. Indices left out at the end are 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return (_LanesType(array.dtype)(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write eight values into a C-contiguous array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _spread(context, builder, values[2], lanes, _LanesType(array.dtype))
        builder.store(value, _address(context, builder, signature, values), align=1)

    return (types.void(array, index, lanes), emit) if array.layout == "C" else None


@intrinsic
def filled(typing: Any, array: Any, number: Any) -> Any:
    """Put `number` in every lane, in the precision of `array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[1], number, signature.return_type)

    return _LanesType(array.dtype)(array, number), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Choose like `numpy.where`. If both choices are plain numbers, the result is in single precision."""
    lanes = _first_lanes(chosen, other, _LanesType(types.float32))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _spread(context, builder, values[1], chosen, lanes)
        return builder.select(values[0], first, _spread(context, builder, values[2], other, lanes))

    return lanes(mask, chosen, other), emit


@intrinsic
def _split_exponent(typing: Any, lanes: Any) -> Any:
    """Split positive single-precision values into (m, e), where value = m · 2^e and √½ ≤ m < √2."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, shift = builder.bitcast(values[0], _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH)
        exponent = builder.ashr(builder.sub(bits, _INTEGERS([_BITS_OF_ROOT_HALF] * WIDTH)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), values[0].type)
        parts = [mantissa, builder.sitofp(exponent, values[0].type)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(lanes, 2)(lanes), emit


@helper
def log2(lanes: Lanes) -> Lanes:
    """Take the log of positive single-precision values, by the series ln m = 2 artanh((m − 1)/(m + 1))."""
    mantissa, exponent = _split_exponent(lanes)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7)))
    return exponent + z * (2 / 0.6931471805599453) * series
