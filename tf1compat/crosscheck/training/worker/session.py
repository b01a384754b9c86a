"""One port in its process: built, stepped, and put back as it was. `TrainingPort` documents each request."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf1compat._locations import is_user_file
from tf1compat._messages import BadInput
from tf1compat.crosscheck.training.protocol import (
    Inventory,
    Outcome,
    Pinning,
    PortVariable,
    Progression,
    Signature,
    Step,
    sample,
)
from tf1compat.crosscheck.training.worker.built import BuiltModel, BuiltStep, built_from
from tf1compat.crosscheck.training.worker.instruments import Instruments
from tf1compat.crosscheck.training.worker.python_state import Number, PythonState

_MOST_BUILDS_FOR_INITIALIZERS = 24
_SECONDS_FOR_INITIALIZERS = 1.0


def _compact(value: np.ndarray) -> np.ndarray:
    """The same array, stored as one element if all are equal, as a new slot's are."""
    value = np.asarray(value)
    return np.broadcast_to(value.flat[0], value.shape) if value.size and np.all(value == value.flat[0]) else value


class PortSession:
    """Variables are numbered in the order that they are made, which is the same each time that the port is built."""

    def __init__(self, keep_waiting: Callable[[], None]) -> None:
        self._keep_waiting = keep_waiting
        self._instruments = Instruments()
        self._instruments.on_late_variable = self._keep_initial_value
        #: By the `id` of a variable.
        self._initial: dict[int, np.ndarray] = {}
        self._progressions: dict[int, Progression] = {}
        self._must_rebuild = False
        self._first_modules = set(sys.modules)
        #: Whether the port must be built anew before it is used again.
        self.is_spoiled = False

    def open(self, path: str, function: str) -> Signature:
        self._path, self._function = path, function
        sys.path[0], sys.argv = os.path.dirname(path), [path]
        keras.backend.clear_session(free_memory=False)
        self._import()
        self._build()
        return self._built.signature()

    def _import(self) -> None:
        """Import the port's file. The user's other modules are imported anew too, as they may hold variables."""
        for name, module in list(sys.modules.items()):
            if name not in self._first_modules and is_user_file(vars(module).get("__file__") or os.__file__):
                del sys.modules[name]
        name = os.path.splitext(os.path.basename(self._path))[0]
        name = "ported_step" if name in sys.modules else name
        loader = importlib.machinery.SourceFileLoader(name, self._path)
        spec = importlib.util.spec_from_file_location(name, self._path, loader=loader)
        assert spec
        self._module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self._instruments.forget_variables()
        loader.exec_module(self._module)
        self._has_global_variables = bool(self._instruments.created)
        if not callable(getattr(self._module, self._function, None)):
            raise BadInput(f"{self._path} has no function {self._function}")

    def _build(self) -> None:
        self._built: BuiltStep = built_from(getattr(self._module, self._function)(), self._function)
        self._python = PythonState(self._built.callable)
        self._numbers = [number.get() for number in self._python.numbers]
        self._initial.clear()
        self.is_spoiled = False
        self._keep_waiting()

    def _rebuild(self) -> None:
        self._restore_numbers()
        # So that Keras numbers its layers' names from the start.
        keras.backend.clear_session(free_memory=False)
        if self._has_global_variables:
            self._import()
        else:
            self._instruments.forget_variables()
        self._build()

    def _prepare(self) -> None:
        self._built.prepare(self._first_step.arguments)
        # A distribution strategy's variables are of other classes, whose making is not seen.
        known = set(map(id, self._variables))
        self._variables.extend(variable for _, variable in self._built.listed() if id(variable) not in known)
        for variable in self._variables:
            self._keep_initial_value(variable, variable)

    @property
    def _variables(self) -> list[tf.Variable]:
        return self._instruments.created

    def _keep_initial_value(self, variable: tf.Variable, initial: Any) -> None:
        # A value that only a traced step computes can't be read. If that matters, `warm_up` finds out.
        with tf.init_scope(), contextlib.suppress(tf.errors.OpError, TypeError, NotImplementedError):
            value = np.asarray(initial() if callable(initial) else initial)
            if value.shape == tuple(variable.shape):
                self._initial[id(variable)] = _compact(value.astype(variable.dtype.as_numpy_dtype, copy=False))

    def _scalars(self) -> list[Number]:
        """Every single number that the port keeps, in Python or in a variable."""
        in_variables = [
            Number(variable.numpy, variable.assign)
            for variable in self._variables
            if variable.shape.rank == 0 and variable.dtype.is_numeric and id(variable) not in self._instruments.trained
        ]
        return [*self._python.numbers, *in_variables]

    def _restore_numbers(self) -> None:
        for number, value in zip(self._python.numbers, self._numbers, strict=True):
            with contextlib.suppress(IndexError):
                number.set(value)

    def _restore(self) -> None:
        self._restore_numbers()
        for variable in self._variables:
            variable.assign(self._initial.get(id(variable), np.zeros(variable.shape, variable.dtype.as_numpy_dtype)))

    def warm_up(self, step: Step) -> Inventory:
        if self.is_spoiled or self._initial:
            self._rebuild()
        self._first_step = step
        self._prepare()
        # Putting the variables back is far quicker than building and tracing anew, but may miss some state.
        self.step(step)
        sizes, first = self._python.sizes(), self.samples()
        second = self.scalars()
        self.step(step)
        third = self.scalars()
        self._restore()
        rows = zip(self.scalars(), second, third, strict=False)
        self._progressions = {index: found for index, row in enumerate(rows) if (found := Progression.through(row))}
        is_opaque = self._python.is_opaque(sizes, any(each.gain for each in self._progressions.values()))
        self.step(step)
        again = zip(first, self.samples(), strict=False)
        self._must_rebuild = not all(np.allclose(a, b, rtol=1e-4, atol=1e-12, equal_nan=True) for a, b in again)
        return self._inventory(is_opaque)

    def scalars(self) -> list[float]:
        values = []
        for number in self._scalars():
            try:
                values.append(float(number.get()))
            except (LookupError, TypeError, ValueError):
                values.append(np.nan)
        return values

    def _inventory(self, is_opaque: bool) -> Inventory:
        listed: dict[int, tuple[str | None, int | None]] = {}
        for position, (key, variable) in enumerate(self._built.listed()):
            listed.setdefault(id(variable), (key, position))
        seen, variables = self._instruments, []
        for variable in self._variables:
            own = id(variable)
            path = seen.paths[own]() if own in seen.paths else variable.name.removesuffix(":0")
            form = path, tuple(variable.shape), variable.dtype.is_floating
            variables.append(
                PortVariable(*form, *listed.get(own, (None, None)), own in seen.trained, own in seen.in_layers)
            )
        return Inventory(variables, self._built.is_dict, is_opaque, self._must_rebuild)

    def reset(self, first_step: int) -> None:
        if self._must_rebuild or self.is_spoiled:
            self._rebuild()
            self._prepare()
            if not self._must_rebuild:
                # Some variables may be made only by a step.
                self.step(self._first_step)
        if not self._must_rebuild:
            self._restore()
        for index, number in enumerate(self._scalars()):
            if first_step and index in self._progressions:
                number.set(type(number.get())(self._progressions[index].at(first_step)))

    def assign(self, values: dict[int, np.ndarray]) -> None:
        for index, value in values.items():
            if index >= len(self._variables):
                raise BadInput(
                    "the port makes some of the model's variables only in its first step",
                    f"Build the model in {self._function}(), so that it can be given the script's weights.",
                )
            variable = self._variables[index]
            variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype))

    def read(self, variables: Sequence[int]) -> list[np.ndarray]:
        return [np.asarray(self._variables[index].numpy()) for index in variables]

    def samples(self) -> list[np.ndarray]:
        return [sample(np.asarray(each.value())) if each.dtype.is_numeric else np.zeros(0) for each in self._variables]

    def step(self, step: Step) -> Outcome:
        if step.pinning is Pinning.FREE:
            self._reseed(step.seed)
        with self._instruments.steering(step) as inspection:
            losses = self._built.step(step.arguments)
        self._keep_waiting()
        outcome = Outcome(losses, self._instruments.draws, self._instruments.marks)
        if not step.inspect:
            return outcome
        taken = inspection.gradients
        gradients = {index: taken[id(each)] for index, each in enumerate(self._variables) if id(each) in taken}
        fingerprints = np.array(inspection.fingerprints).reshape(-1, 3)
        return outcome._replace(fingerprints=fingerprints, op_types=frozenset(inspection.op_types), gradients=gradients)

    def _reseed(self, seed: int) -> None:
        """A reset puts the port's random generators back too, and they would then repeat their numbers."""
        np.random.seed(seed)
        for variable in self._variables:
            if variable.dtype.is_integer and re.search("seed_generator_state|StateVar", variable.name):
                variable.assign(np.random.randint(1 << 30, size=variable.shape).astype(variable.dtype.as_numpy_dtype))

    def predict(self, inputs: Any, training: bool, step: Step) -> list[np.ndarray]:
        assert isinstance(self._built, BuiltModel)
        with self._instruments.steering(step):
            return self._built.predict(inputs, training)

    def initial_values(self, variables: Sequence[int], size: int) -> list[list[np.ndarray]]:
        def samples() -> list[np.ndarray]:
            return [sample(self._initial.get(id(self._variables[index]), np.zeros(0)), size) for index in variables]

        builds, deadline = [samples()], time.process_time() + _SECONDS_FOR_INITIALIZERS
        while len(builds) < _MOST_BUILDS_FOR_INITIALIZERS and time.process_time() < deadline:
            with self._instruments.ignoring_seeds():
                self._rebuild()
                self._prepare()
            if max(variables) >= len(self._variables):
                break
            builds.append(samples())
        self.is_spoiled = True
        return [list(each) for each in zip(*builds, strict=True)]
