"""Marks each number in a written pipeline that came from the script's flags, so that it can become a parameter.

A mark is a name such as `_flag0`. `migrate.parameters` turns each into an expression, or back into its number.
"""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.lib.io import file_io

from tf1compat._locations import is_user_file
from tf1compat.codegen import literals, recorder
from tf1compat.codegen.training.settings import Traced, plain
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

_STAGE_OPS = ops.QUEUES | ops.ELEMENT_SOURCES | ops.ENQUEUES | {"FixedLengthRecordReader", "TextLineReader"}
#: A longer list is data, and would be slow to search.
_LONGEST_LIST = 16


def numbers_in(value: object) -> Iterator[Traced]:
    """The numbers from flags in a value, or in nested lists."""
    if isinstance(value, Traced):
        yield value
    elif isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
        for item in value:
            yield from numbers_in(item)


def flags_behind(values: Iterable[object]) -> set[str]:
    """The flags that some numbers, or lists of them, were worked out from."""
    return {read.flag for value in values for number in numbers_in(value) for read in number.reads}


class FlagMarks:
    """Until `watch` is called nothing is known of flags, and every number is written as itself."""

    def __init__(self) -> None:
        #: Each mark's number, and whether it is wanted as a float.
        self.marks: dict[str, tuple[Traced, bool]] = {}
        #: The Python value that each Const op was made from, where it holds a flag's number.
        self.constants: dict[Op, object] = {}
        #: The flags' numbers among the arguments of the library calls that made each queue, reader and dequeue.
        self.arguments: dict[Op, dict[str, Traced]] = {}
        #: The Const ops that were written with their marks.
        self.written: set[Op] = set()
        #: The file patterns that the script searched for.
        self.patterns: list[str] = []
        self._shapes: dict[Op, list[Traced]] = {}
        self._is_watching = False

    def watch(self) -> None:
        """Follow the flags' numbers into the graph. Call this before the recorder starts, which looks at its caller."""
        self._is_watching = True
        create_op, set_shape = tf.Graph._create_op_internal, tf.Tensor.set_shape

        def note_op(graph: tf.Graph, *args: Any, **kwargs: Any) -> Op:
            op = create_op(graph, *args, **kwargs)
            self._note(op, sys._getframe(1))
            return op

        def note_shape(tensor: tf.Tensor, shape: Any) -> None:
            set_shape(tensor, shape)
            if numbers := list(numbers_in(shape)):
                self._shapes[tensor.op] = numbers

        recorder.replace(tf.Graph, "_create_op_internal", note_op)
        recorder.replace(tf.Tensor, "set_shape", note_shape)
        recorder.replace(glob, "iglob", self._noting_patterns(glob.iglob))
        recorder.redirect({id(file_io.get_matching_files_v2): self._noting_patterns(file_io.get_matching_files_v2)})

    def _noting_patterns(self, search: Callable[..., Any]) -> Callable[..., Any]:
        def noting(*args: Any, **kwargs: Any) -> Any:
            if args and isinstance(args[0], str | bytes | os.PathLike):
                self.patterns.append(os.fsdecode(args[0]))
            return search(*args, **kwargs)

        return noting

    def _note(self, op: Op, frame: FrameType | None) -> None:
        if op.type != "Const" and ops.kind(op) not in _STAGE_OPS:
            return
        while frame and not is_user_file(frame.f_code.co_filename):
            if op.type != "Const":
                found = {name: value for name, value in frame.f_locals.items() if isinstance(value, Traced)}
                self.arguments.setdefault(op, {}).update(found)
            elif frame.f_code.co_name == "_constant_impl":
                if list(numbers_in(value := frame.f_locals.get("value"))):
                    self.constants[op] = value
                return
            frame = frame.f_back

    def number(self, value: object, as_float: bool = False) -> str:
        """A mark for a flag's number, and a literal for any other value."""
        if not (isinstance(value, Traced) and self._is_watching):
            return literals.array(plain(value))
        wanted = (value.source, as_float and isinstance(value, int))
        for mark, (known, known_as_float) in self.marks.items():
            if (known.source, known_as_float) == wanted and plain(known) == plain(value):
                return mark
        self.marks[mark := f"_flag{len(self.marks)}"] = value, wanted[1]
        return mark

    def entries(self, constant: Op, value: np.ndarray) -> list[str]:
        """Source for each row of a Const op's value."""
        given = self._given(constant, value)
        return [self._nested(item, row) for item, row in zip(given or [None] * len(value), value, strict=True)]

    def literal(self, constant: Op, value: np.ndarray) -> str:
        """Source for a Const op's value."""
        given = self._given(constant, value)
        return literals.array(value) if given is None else self._nested(given, value)

    def _given(self, constant: Op, value: np.ndarray) -> Any:
        given = self.constants.get(constant)
        if given is None or np.shape(given) != value.shape:  # type: ignore[call-overload]
            return None
        self.written.add(constant)
        return given

    def _nested(self, given: object, value: np.ndarray) -> str:
        if isinstance(given, Traced):
            return self.number(given, as_float=value.dtype.kind == "f")
        if isinstance(given, list | tuple):
            return f"[{', '.join(self._nested(item, row) for item, row in zip(given, value, strict=True))}]"
        return literals.array(value)

    def argument(self, op: Op, value: object, *names: str) -> Traced | None:
        """The flags' number that was given for `value`, under one of `names`, when `op` was made."""
        found = self.arguments.get(op, {})
        return next((found[name] for name in names if name in found and plain(found[name]) == value), None)

    def setting(self, op: Op, value: object, *names: str) -> str:
        """Source for one of a stage's settings."""
        given = self.argument(op, value, *names)
        return self.number(value if given is None else given)

    def dimensions(self, tensor: tf.Tensor, sizes: list[int | None]) -> list[str]:
        """Source for a static shape, whose sizes are matched by value with the flags' numbers behind the tensor.

        A wrong match can only make a shape check fail, and only with another value for the flag.
        """
        if not (self.constants or self._shapes):
            return list(map(repr, sizes))
        behind = ops.in_order(ops.ancestors([tensor.op], stop_at=ops.ELEMENT_SOURCES))
        # The latest list that holds a size decides, so that a height and an equal width stay in their order.
        lists = [self._shapes.get(op) or list(numbers_in(self.constants.get(op))) for op in reversed(behind)]
        sources = []
        for position, size in enumerate(sizes):
            equals = ([each for each in numbers if isinstance(each, int) and plain(each) == size] for numbers in lists)
            equal = max(equals, key=lambda found: min(len(found), sizes.count(size)), default=[])
            sources.append(self.number(equal[min(sizes[:position].count(size), len(equal) - 1)] if equal else size))
        return sources
