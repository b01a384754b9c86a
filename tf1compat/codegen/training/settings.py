"""Numbers that remember which of the script's flags they came from, so that the flag can be written in their place."""

from __future__ import annotations

import ast
import operator
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location, is_user_file
from tf1compat.codegen import literals
from tf1compat.graph import ops
from tf1compat.graph.internals import notes_on
from tf1compat.graph.ops import Op

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
#: What libraries call the argument that decides a variable's shape.
_SIZES = ("shape", "units", "filters", "num_outputs")
#: A sum that is kept up in a loop would otherwise grow without end.
_LONGEST_SOURCE = 200


@dataclass(eq=False)
class Read:
    """One look at a flag by the script."""

    flag: str
    place: Location
    #: Whether the value went into the graph.
    has_arrived: bool = False
    #: A line that did something with the value which can't be followed, such as `int(value)`.
    lost_at: Location | None = None
    #: Whether it came after the first step, and so too late to shape the graph.
    is_late: bool = False


class Traced:
    """The part that TracedInt and TracedFloat share."""

    source: str
    reads: frozenset[Read]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(plain(self)), (plain(self),)

    def __neg__(self) -> Any:
        return traced(-plain(self), f"-({self.source})", self.reads)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy would take a subclass for a 64-bit number, and so widen the script's float32 arrays."""
        for number in (each for each in inputs if isinstance(each, Traced)):
            _lose(number, sys._getframe(1))
        return getattr(function, method)(*map(plain, inputs), **options)


class TracedInt(Traced, int):
    pass


class TracedFloat(Traced, float):
    pass


def traced(value: Any, source: str, reads: frozenset[Read]) -> Any:
    """`value` with its source attached, if it is a number."""
    if type(value) not in (int, float) or len(source) > _LONGEST_SOURCE:
        return value
    number = (TracedInt if type(value) is int else TracedFloat)(value)
    number.source, number.reads = source, reads
    return number


def plain(value: Any) -> Any:
    if isinstance(value, TracedInt):
        return int.__int__(value)
    return float.__float__(value) if isinstance(value, TracedFloat) else value


def _arithmetic(name: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
    def method(number: Any, other: Any) -> Any:
        operands = (other, number) if is_reflected else (number, other)
        if type(plain(other)) not in (int, float):
            if not tf.is_tensor(other) and not isinstance(other, tf.compat.v1.Dimension):
                _lose(number, sys._getframe(1))
            return NotImplemented
        left, right = (each.source if isinstance(each, Traced) else literals.array(each) for each in operands)
        reads = number.reads | getattr(other, "reads", frozenset())
        return traced(getattr(operator, name)(*map(plain, operands)), f"({left}) {_OPERATORS[name]} ({right})", reads)

    return method


def _losing(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(number: Any, *others: Any) -> Any:
        # `if decay > 0` and `if keep < 1` only skip work that would change nothing.
        if not (others and type(others[0]) in (int, float) and others[0] in (0, 1) and plain(number) not in (0, 1)):
            _lose(number, sys._getframe(1))
        return function(plain(number), *map(plain, others))

    return method


def _lose(number: Traced, frame: FrameType) -> None:
    if is_user_file(frame.f_code.co_filename):
        for read in number.reads:
            read.lost_at = read.lost_at or Location(frame.f_code.co_filename, frame.f_lineno)


for _name in _OPERATORS:
    setattr(Traced, f"__{_name}__", _arithmetic(_name, is_reflected=False))
    setattr(Traced, f"__r{_name}__", _arithmetic(_name, is_reflected=True))
for _function in (operator.lt, operator.le, operator.gt, operator.ge, int, float, round):
    setattr(Traced, f"__{_function.__name__}__", _losing(_function))


# Following them into the graph.


def note(op: Op, frame: FrameType | None) -> None:
    """Look in the library's frames for the flags that a new constant, variable or count of epochs is made from."""
    names = _SIZES if ops.kind(op) in ops.VARIABLES else ("num_epochs",) if op.type in ops.COUNTERS else ()
    if op.type != "Const" and not names:
        return
    while frame and not is_user_file(frame.f_code.co_filename):
        if not names and frame.f_code.co_name == "_constant_impl":
            _keep(op, frame.f_locals.get("value"))
            return
        for name in names:
            if name in frame.f_code.co_varnames:
                _keep(op, frame.f_locals.get(name))
        frame = frame.f_back


def _keep(op: Op, value: Any) -> None:
    items = value if type(value) in (list, tuple) and len(value) <= 16 else [value]
    if numbers := [each for each in items if isinstance(each, Traced)]:
        notes_on(op.graph, "flags")[op] = value
        for number in numbers:
            _arrive(number)


def _arrive(number: Traced) -> None:
    for read in number.reads:
        read.has_arrived = True


def numbers_in(op: Op) -> list[Traced]:
    """The flags' numbers that a constant, a variable or a count of epochs was made from."""
    value = notes_on(op.graph, "flags").get(op)
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, Traced)]


# Writing them.


def is_flag(value: object) -> bool:
    return isinstance(value, Traced)


def source_of(value: Any) -> str:
    if not isinstance(value, Traced):
        return literals.array(value)
    _arrive(value)
    return f"({ast.unparse(ast.parse(value.source))})"


def as_float(value: Any) -> str:
    """Keras refuses a learning rate that is an int."""
    if isinstance(value, TracedInt):
        return f"float{source_of(value)}"
    return source_of(float(value) if type(value) is int else value)


def of_constant(tensor: tf.Tensor) -> str | None:
    """Source for a constant that was made from flags. None for any other tensor."""
    value = notes_on(tensor.graph, "flags").get(tensor.op) if tensor.op.type == "Const" else None
    if isinstance(value, Traced):
        return source_of(value) if tensor.shape.rank == 0 else None
    if value is None or tensor.shape.as_list() != [len(value)]:
        return None
    known = tf.get_static_value(tensor)
    return f"[{', '.join(source_of(each if is_flag(each) else item) for each, item in zip(value, known, strict=True))}]"


def size_of(variable: Op, size: int) -> str:
    """Source for one of a variable's dimensions."""
    # The first assignment is the initializer. An update depends on numbers that may be equal by chance.
    initializer = ops.in_order(op for op in ops.users(variable) if op.type.startswith("Assign"))[:1]
    makers = [variable, *ops.in_order(op for op in ops.ancestors(initializer) if op.type == "Const")][:8]
    matches = [number for op in makers for number in numbers_in(op)[::-1] if plain(number) == size]
    return source_of(matches[0] if matches and isinstance(matches[0], int) else int(size))


def in_trainer(line: str) -> str:
    """A line as a method of the Trainer needs it."""
    return re.sub(r"(?<![\w.'\"])flags\.", "self.flags.", line)


def leading_size(tensor: tf.Tensor, model: Collection[Op]) -> str:
    """Source for the first dimension of a model's input: None, unless the model's ops depend on the batch size."""
    size = tensor.shape.as_list()[0]
    shapes = (op for op in model if op.type == "Const" and op.outputs[0].dtype.is_integer)
    spelled = [op for op in shapes if size in np.ravel(tf.get_static_value(op.outputs[0]))[:1]]
    if not spelled and not any(op.type in ("Unpack", "Split") for op in model):
        return "None"
    numbers = (each for op in notes_on(tensor.graph, "flags") for each in numbers_in(op) if plain(each) == size)
    return next((each.source for each in numbers if re.fullmatch(r"flags\.\w*batch\w*", each.source)), repr(size))


def bare_numbers(source: str) -> set[float]:
    """The numbers that are spelled out in some code."""
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    numbers = (node.value for node in nodes if isinstance(node.value, int | float))
    return {float(np.float32(number)) for number in numbers if not isinstance(number, bool)}
