"""Writes each of the script's functions once: as a function, or as a Keras layer if it has variables."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from tf1compat.codegen import user_helpers
from tf1compat.codegen.invocations import Invocation
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, identifier, indented, printable
from tf1compat.codegen.training import initializers, merging, polish, recurrent, settings
from tf1compat.codegen.training.bodies import MODE_NAME, MODES, Body
from tf1compat.codegen.training.layers import Layer
from tf1compat.codegen.training.merging import Statement
from tf1compat.codegen.training.structure import TAKEN_ATTRIBUTES, Instance, Member, Structure, name_of, snake_case
from tf1compat.graph.ops import Op

_BOOLS = {"True": True, "False": False, MODES[True]: True, MODES[False]: False}
_FLAG = re.compile(r"\bflags\.\w+")
#: Keras passes these to a layer by itself.
_KERAS_ARGUMENTS = {"name", "dtype", "mask", "kwargs", "self", "layers", "keras", "flags", "initializers"}


@dataclass(eq=False)
class Parameter:
    name: str
    #: The source of its value in each body that uses it.
    values: dict[Body, str]
    #: Whether the constructor takes it, and not `call`.
    is_setting: bool
    is_read_in_call: bool = False


@dataclass(eq=False)
class Definition:
    """A function or a class of the model's module."""

    name: str
    #: The parameters that take tensors, or Python bools that the script fed.
    inputs: list[str]
    #: Those of `inputs` that only some calls give. They come last in the signature, so they are given by name.
    optional: list[str]
    parameters: list[Parameter] = field(default_factory=list)
    #: The new place of each attribute that went into a list.
    moved: dict[str, str] = field(default_factory=dict)


class Definitions:
    def __init__(self, structure: Structure, module: Module, penalties: Mapping[Op, str]) -> None:
        """`penalties` has the source of each variable's regularizer."""
        self.structure, self.module, self.penalties = structure, module, penalties
        self.of_body: dict[Body, Definition] = {}
        self.of_instance: dict[Instance, Definition] = {}
        self._bodies: dict[Instance, list[Body]] = defaultdict(list)
        self._input_names: dict[Body, list[str]] = {}

    def write_all(self, bodies: Iterable[Body]) -> None:
        """Define every function, each after those that it calls."""
        waiting = list(bodies)
        while waiting:
            groups: dict[object, list[Body]] = defaultdict(list)
            for body in waiting:
                groups[body.invocation.code, self._instance(body) is None].append(body)
            ready = [[body for body in group if self.of_body.keys() >= body.calls.keys()] for group in groups.values()]
            whole = [group for group, all_of_them in zip(ready, groups.values(), strict=True) if group == all_of_them]
            # A function that calls itself is never ready as a whole.
            self._write_group(whole[0] if whole else next(group for group in ready if group))
            waiting = [body for body in waiting if body not in self.of_body]

    def _instance(self, body: Body) -> Instance | None:
        return self.structure.instance_of.get(body.invocation)

    # What callers write.

    def call_of(self, body: Body, replaced: Mapping[str, str] | None = None) -> str:
        """Source for a call, in its caller. `replaced` has other source for some inputs, by name."""
        definition, instance = self.of_body[body], self._instance(body)
        assert body.outer
        given = dict(zip(self._input_names[body], body.arguments, strict=True))
        positional: list[str] = []
        named = {}
        for index, name in enumerate(definition.inputs):
            if name in given:
                text = (replaced or {}).get(name, given[name].text)
                is_named = name in definition.optional or given[name].is_switch or text[0].isdigit()
                if len(positional) == index and not is_named:
                    positional.append(text)
                else:
                    named[name] = text
        named |= {
            each.name: each.values[body]
            for each in definition.parameters
            if not each.is_setting and body in each.values
        }
        if named.get("training") in ("True", "False"):
            named["training"] = MODES[named["training"] == "True"]
        return call(body.outer.member(instance) if instance else definition.name, *positional, **named)

    def input_names(self, body: Body) -> list[str]:
        return self._input_names[body]

    def is_written(self, member: Member) -> bool:
        """False for a layer whose result turned out not to be needed."""
        return not isinstance(member, Instance) or member in self.of_instance

    def constructor_of(self, member: Member, module: Module) -> str:
        if isinstance(member, Instance):
            definition, bodies = self.of_instance[member], self._bodies[member]
            values = {
                p.name: p.values[b] for p in definition.parameters if p.is_setting for b in bodies if b in p.values
            }
            return call(definition.name, **values)
        scope = self.structure.scope
        if isinstance(member, Layer):
            return self._layer(member, module)
        dtype = scope.variables[member].dtype.base_dtype.name
        return call(
            "self.add_weight",
            shape=f"[{', '.join(settings.size_of(member, size) for size in scope.shape(member))}]",
            initializer=initializers.source_of(member, scope, module),
            dtype=None if dtype == "float32" else repr(dtype),
            regularizer=self.penalties.get(member),
            trainable=None if member in scope.trainable else False,
        )

    def _layer(self, layer: Layer, module: Module) -> str:
        scope, options = self.structure.scope, dict(layer.options)
        words = {name: _word_for(layer, name) for name in layer.weights}
        for name, variable in layer.weights.items():
            source = initializers.source_of(variable, scope, module)
            if layer.constructor != "GRUCell" or name.startswith("candidate"):
                options[f"{words[name]}_initializer"] = source
        options |= {
            f"{words[name]}_regularizer": self.penalties[v] for name, v in layer.weights.items() if v in self.penalties
        }
        if not is_trainable(layer, self.structure):
            options["trainable"] = "False"
        source = call(layer.constructor, *layer.arguments, **options)
        if layer.is_recurrent:
            is_read = any(recurrent.reads_outputs(use, layer, scope) for use in self.structure.uses)
            return call("Recurrent", source, return_sequences=None if is_read else "False")
        return source

    # Writing.

    def _write_group(self, bodies: list[Body]) -> None:
        """Define one function, or several if its calls did things too unlike."""
        statements = {}
        units: dict[object, list[Body]] = defaultdict(list)
        for body in bodies:
            body.finish(self.call_of)
            names, lines = body.lines()
            self._input_names[body] = names
            switches = [name for name, argument in zip(names, body.arguments, strict=True) if argument.is_switch]
            statements[body] = merging.parse(polish.branches_as_python(lines, switches))
            units[self._instance(body) or body].append(body)
        clusters: list[list[Body]] = []
        for unit in units.values():
            alike = (each for each in clusters if merging.are_alike(statements[each[0]], statements[unit[0]]))
            if cluster := next(alike, None):
                cluster += unit
            else:
                clusters.append(list(unit))
        for cluster in clusters:
            self._define({body: statements[body] for body in cluster})

    def _define(self, statements: dict[Body, list[Statement]]) -> None:
        bodies = list(statements)
        invocation, is_layer = bodies[0].invocation, self._instance(bodies[0]) is not None
        arguments = [pair for body in bodies for pair in zip(self._input_names[body], body.arguments, strict=True)]
        inputs = list(dict.fromkeys(name for name, _ in sorted(arguments, key=lambda pair: pair[1].is_switch)))
        optional = [name for name in inputs if not all(name in self._input_names[body] for body in bodies)]
        inputs = [name for name in inputs if name not in optional] + optional
        name = snake_case(name_of(invocation))
        if is_layer:
            name = re.sub(r"^(create|build|make|add)_(?=[a-z])", "", name)
            name = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
            name = name_of(invocation) if name.lower() == name_of(invocation).lower() != name_of(invocation) else name
        definition = Definition(self._free(name, is_layer), inputs, optional)
        for body in bodies:
            self.of_body[body] = definition
            if instance := self._instance(body):
                self.of_instance[instance] = definition
                self._bodies[instance].append(body)
        merger = _Merger(definition, statements, {body: self._instance(body) for body in bodies}, self._input_names)
        body_lines = merger.merged(statements, in_call=True)
        if is_layer:
            source = self._class(definition, merger, body_lines, bodies)
        else:
            lines = [*_docstring(invocation), *polish.with_direct_return(body_lines)]
            source = [f"def {definition.name}({_signature(definition, bodies)}):", *indented(lines)]
        self.module.define(definition.name, "\n".join(source))

    def _free(self, name: str, is_class: bool) -> str:
        found = identifier(name, self.module.names)
        while is_class and (found in self.module.names or "_" in found):
            stem, _, number = found.rpartition("_")
            found = stem + number if stem + number not in self.module.names else f"{name}_{int(number) + 1}"
        return found

    def _declarations(self, instance: Instance) -> Iterator[str]:
        for member, attribute in instance.members.items():
            if self.is_written(member):
                variables = self.structure.variables_in(member)
                yield from self.structure.origin_comment(variables, instance.invocations[0], self.module)
                yield f"self.{attribute} = {self.constructor_of(member, self.module)}"

    def _class(self, definition: Definition, merger: _Merger, body: list[str], bodies: list[Body]) -> list[str]:
        instances = {each: instance for each in bodies if (instance := self._instance(each))}
        declared = {instance: merging.parse(list(self._declarations(instance))) for instance in set(instances.values())}
        constructor = merger.merged({each: declared[instance] for each, instance in instances.items()}, in_call=False)
        constructor, body = polish.without_defaults(constructor), polish.without_defaults(body)
        taken = {*TAKEN_ATTRIBUTES, *(each.name for each in definition.parameters)}
        constructor, body, definition.moved = polish.roll(constructor, body, taken)
        taken_by_constructor = sorted(
            (each for each in definition.parameters if each.is_setting), key=lambda each: not merger.is_shared(each)
        )
        declarations = [each.name if merger.is_shared(each) else f"{each.name}=None" for each in taken_by_constructor]
        is_model = any(instance.owner is self.structure.trainer for instance in instances.values())
        kept = [f"self.{each.name} = {each.name}" for each in taken_by_constructor if each.is_read_in_call or is_model]
        signature = _signature(definition, bodies) or "training=False"
        return [
            *(["@keras.saving.register_keras_serializable()"] if is_model else []),
            f"class {definition.name}({'keras.Model' if is_model else 'layers.Layer'}):",
            *indented([*_docstring(bodies[0].invocation), ""]),
            f"    def __init__({', '.join(['self', *declarations, '**kwargs'])}):",
            *indented(indented(["super().__init__(**kwargs)", *kept, *constructor])),
            "",
            f"    def call(self, {signature}):",
            *indented(indented(polish.with_direct_return(body))),
            *(indented(_get_config(taken_by_constructor)) if is_model and taken_by_constructor else []),
        ]


def _get_config(parameters: list[Parameter]) -> list[str]:
    """Keras remembers a layer's arguments by itself, but not a model's, and a .keras file needs them."""
    items = ", ".join(f"{each.name!r}: self.{each.name}" for each in parameters)
    return ["", "def get_config(self):", f"    return super().get_config() | {{{items}}}"]


def is_trainable(layer: Layer, structure: Structure) -> bool:
    """Keras's batch norm would switch to its moving statistics, so it is frozen by being kept from the optimizer."""
    return "moving_mean" in layer.weights or not structure.scope.trainable.isdisjoint(layer.weights.values())


def _word_for(layer: Layer, weight: str) -> str:
    """What comes before `_initializer` in the constructor's name for a weight's."""
    if layer.constructor == "layers.DepthwiseConv2D" and weight == "kernel":
        return "depthwise"
    return (
        weight.removesuffix("_kernel")
        if layer.constructor == "layers.SeparableConv2D"
        else weight.removeprefix("candidate_")
    )


def _signature(definition: Definition, bodies: list[Body]) -> str:
    required = [name for name in definition.inputs if name not in definition.optional]
    others = [each for each in definition.parameters if not each.is_setting]
    required += [each.name for each in others if len(each.values) == len(bodies)]
    optional = [*definition.optional, *(each.name for each in others if each.name not in required)]
    # Callers leave these out where they have their defaults.
    last = {name: value for name, value in (("training", False), ("update", True)) if name in required + optional}
    declared = [*(name for name in required if name not in last), *(f"{x}=None" for x in optional if x not in last)]
    return ", ".join([*declared, *(f"{name}={value}" for name, value in last.items())])


def _docstring(invocation: Invocation) -> list[str]:
    code = invocation.code
    origin = printable(f"{os.path.basename(code.co_filename)[:30]}:{code.co_firstlineno}")
    if not invocation.globals:
        return [f'"""The layers that {origin.partition(":")[0]} called."""']
    return user_helpers.docstring(invocation, batched=False) or [
        f'"""From `{printable(name_of(invocation))[:30]}`, {origin}."""'
    ]


class _Merger:
    """Chooses the parameters of one definition, as merging finds values that its bodies do not share."""

    def __init__(
        self,
        definition: Definition,
        statements: dict[Body, list[Statement]],
        instances: dict[Body, Instance | None],
        input_names: Mapping[Body, list[str]],
    ) -> None:
        self.definition, self.instances = definition, instances
        trees = [each.tree for body in statements.values() for each in body]
        nodes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)]
        names, stored = {node.id for node in nodes}, {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
        #: For each optional input that keeps its value, whether each body is given it.
        self._given = {
            name: {body: repr(name in input_names[body]) for body in statements}
            for name in definition.optional
            if name not in (*stored, "training", "update")
        }
        attributes = {name for instance in instances.values() if instance for name in instance.members.values()}
        self._taken = {*names, *attributes, *definition.inputs, *_KERAS_ARGUMENTS, *(TAKEN_ATTRIBUTES - {"training"})}

    def merged(self, statements: dict[Body, list[Statement]], in_call: bool) -> list[str]:
        def value(hint: str, values: Mapping[Body, str]) -> str:
            first = next(iter(values.values()))
            if len(set(values.values())) == 1 and first not in MODES.values() and not _FLAG.fullmatch(first):
                is_text = first.endswith(("'", '"'))
                return first if is_text else _FLAG.sub(lambda flag: value("", dict.fromkeys(values, flag[0])), first)
            return self._reference(self._parameter(hint, values, in_call), in_call)

        def condition(subject: str, values: Mapping[Body, str]) -> str:
            opposite = {body: repr(text == "False") for body, text in values.items()}
            for test, wanted in (("{}", values), ("not {}", opposite)):
                if self._existing(wanted) or self._argument_name(wanted):
                    return test.format(self._reference(self._parameter("", wanted, in_call), in_call))
            for name, given in self._given.items() if in_call else ():
                if given in (values, opposite):
                    return f"{name} is not None" if given == values else f"{name} is None"
            return self._reference(self._parameter(f"with_{subject}", values, in_call), in_call)

        return merging.write(merging.align(statements), list(statements), value, condition)

    def is_shared(self, parameter: Parameter) -> bool:
        """Whether every instance has a value for it."""
        return {self.instances[body] for body in parameter.values} == set(self.instances.values())

    def _reference(self, parameter: Parameter, in_call: bool) -> str:
        parameter.is_read_in_call |= in_call
        return f"self.{parameter.name}" if in_call and parameter.is_setting else parameter.name

    def _existing(self, values: Mapping[Body, str], may_be_mode: bool = True) -> Parameter | None:
        for parameter in self.definition.parameters:
            same = [
                _BOOLS.get(text, text) == _BOOLS.get(values[body], values[body])
                for body, text in parameter.values.items()
                if body in values
            ]
            is_nested = len(same) in (len(values), len(parameter.values))
            if is_nested and all(same) and (may_be_mode or parameter.name != "training"):
                return parameter
        return None

    def _parameter(self, hint: str, values: Mapping[Body, str], in_call: bool) -> Parameter:
        first = next(iter(values.values()))
        argument = self._argument_name(values)
        is_mode = (
            in_call and first in _BOOLS and (first in MODES.values() or bool(MODE_NAME.fullmatch(argument or hint)))
        )
        by_instance = {(self.instances[body], text) for body, text in values.items()}
        is_fixed = (
            len(by_instance) == len({instance for instance, _ in by_instance}) and None not in self.instances.values()
        )
        # Whether statistics are updated is a matter of the run, even where it happens to agree with the mode.
        found = self._existing(values, may_be_mode=hint != "update" and (is_mode or not is_fixed))
        fits = found and (is_fixed if found.is_setting else in_call)
        if found and fits and (found.name == "training" or not is_mode):
            found.values |= values
            return found
        flag = first.removeprefix("flags.") if _FLAG.fullmatch(first) and len(set(values.values())) == 1 else None
        name = identifier("training" if is_mode else flag or argument or hint or self._guess(values), self._taken)
        self._taken.add(name)
        self.definition.parameters.append(Parameter(name, dict(values), is_fixed and not is_mode))
        return self.definition.parameters[-1]

    @staticmethod
    def _guess(values: Mapping[Body, str]) -> str:
        return "size" if all(text.isdigit() or "flags." in text for text in values.values()) else "value"

    def _argument_name(self, values: Mapping[Body, str]) -> str | None:
        """The variable of the script's function that had these values, a parameter by preference."""
        first = next(iter(values)).invocation

        def had(name: str, body: Body, text: str) -> bool:
            value = body.invocation.values.get(name, ...)
            return value is _BOOLS[text] if text in _BOOLS else repr(value).lower() == text.lower()

        names = [
            name for name in (*first.parameters, *first.values) if all(had(name, *pair) for pair in values.items())
        ]
        return names[0].rpartition(".")[2].strip("_") if names else None
