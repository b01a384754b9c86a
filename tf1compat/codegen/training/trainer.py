"""The attributes of the Trainer, made as its methods ask for them: models, counters, schedules and optimizers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, identifier
from tf1compat.codegen.training import initializers, optimizers, polish, settings
from tf1compat.codegen.training.bodies import weight_path
from tf1compat.codegen.training.classes import Definitions, is_trainable
from tf1compat.codegen.training.layers import Layer
from tf1compat.codegen.training.scope import declined, variable_behind
from tf1compat.codegen.training.structure import Instance, Member, Structure, snake_case, word_for
from tf1compat.codegen.training.tracing import LibraryCall
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: Stands for a member's attributes until the classes are written, which may put some into lists.
_MEMBER = re.compile(r"\bM(\d+)_\b")
#: Where the old optimizers kept their learning rate.
_RATES = ("_lr", "_learning_rate")


class Trainer:
    def __init__(self, structure: Structure, module: Module) -> None:
        self.structure, self.scope, self.module = structure, structure.scope, module
        self.own = structure.trainer.members
        self.regularizers = self._find_regularizers()
        self._taken = {*self.own.values(), "flags", "networks", *(method.name for method in self.scope.methods)}
        self._members: list[Member] = []
        self._lists: dict[object, tuple[str, list[Op]]] = {}
        self._schedules: dict[str, str] = {}
        self._optimizers: dict[int, optimizers.Optimizer] = {}
        self._averages: dict[LibraryCall, tuple[str, list[Op]]] = {}

    def _attribute(self, preferred_name: str) -> str:
        name = identifier(preferred_name, self._taken)
        self._taken.add(name)
        return name

    # What the methods ask for.

    def member(self, member: Member) -> str:
        if member not in self.structure.owner_of:
            assert isinstance(member, tf.Operation)
            is_step = member in {each.op for each in self.scope.graph.get_collection("global_step")}
            name = self.structure.names_in(self.structure.root).get(member.outputs[0].name)
            olds = [each.arguments["self"] for each in self.scope.step_calls if each.name == "apply_gradients"]
            is_rate = any(variable_behind(getattr(x, key, None)) is member for x in olds for key in _RATES)
            name = "global_step" if is_step else name or ("learning_rate" if is_rate else word_for(member))
            self.structure.owner_of[member], self.own[member] = self.structure.trainer, self._attribute(name)
        if member not in self._members:
            self._members.append(member)
        return f"self.M{self._members.index(member)}_"

    def variable(self, variable: Op) -> str:
        layer = self.structure.layer_of.get(variable)
        return f"{self.member(layer)}.{weight_path(layer, variable)}" if layer else self.member(variable)

    def variable_list(self, variables: list[Op], in_order: bool = False) -> str:
        key = tuple(variables) if in_order else frozenset(variables)
        if key not in self._lists:
            for variable in variables:
                self.variable(variable)
            self._lists[key] = self._attribute(f"{self._subject(variables)}_variables".lstrip("_")), variables
        return f"self.{self._lists[key][0]}"

    def _subject(self, variables: list[Op]) -> str:
        """A word for some of the variables, such as "generator". Empty for all of them."""
        if set(variables) >= self.scope.trainable & self.scope.needed:
            return ""
        outermost = {self.structure.path(self.structure.layer_of.get(v, v))[0] for v in variables}
        scopes = {variable.name.partition("/")[0] for variable in variables}
        if len(outermost) == 1 and sum(isinstance(each, Instance) for each in self.own) > 1:
            return self.own[outermost.pop()]
        return snake_case(scopes.pop()) if len(scopes) == 1 and len(variables) > 1 else ""

    def schedule(self, source: str) -> str:
        if source not in self._schedules:
            self._schedules[source] = self._attribute("schedule")
        return f"self.{self._schedules[source]}"

    def optimizer(self, update: LibraryCall) -> optimizers.Optimizer:
        key, variables = id(update.arguments["self"]), [variable for _, variable in optimizers.pairs_of(update)]
        for variable in variables:
            self.variable(variable)
        if key not in self._optimizers:
            is_alone = sum(each.name == "apply_gradients" for each in self.scope.step_calls) == 1
            attribute = self._attribute(f"{'' if is_alone else self._subject(variables)}_optimizer".lstrip("_"))
            self._optimizers[key] = optimizers.describe(update, attribute, self.scope)
        optimizer = self._optimizers[key]
        optimizer.variables += [variable for variable in variables if variable not in optimizer.variables]
        return optimizer

    def averages(self, update: LibraryCall) -> str:
        if update not in self._averages:
            old = update.arguments["self"]
            given = update.arguments["var_list"] or self.scope.graph.get_collection("trainable_variables")
            if self.scope.static(old._decay) is None:
                raise declined(update.ops[-1], "the decay of this moving average changes during training")
            shadows = {old.average(variable).op for variable in given}
            if read := next((op for op, variable in self.scope.reads() if variable in shadows), None):
                raise declined(read, "the model reads the moving averages of its own variables")
            self._averages[update] = self._attribute("averages"), [variable.op for variable in given]
        return f"self.{self._averages[update][0]}"

    def penalties(self, terms: list[tf.Tensor]) -> tuple[list[tf.Tensor], list[str]]:
        found = [self._as_regularizer(x) if x.op in self.scope.penalties else None for x in map(ops.origin, terms)]
        if not self.regularizers or any(found.count(each) != 1 for each in self.regularizers.items()):
            return terms, []
        models = [self.structure.path(self.structure.layer_of.get(v, v))[0] for v in self.regularizers]
        others = [term for term, each in zip(terms, found, strict=True) if each not in list(self.regularizers.items())]
        return others, [f"{self.member(model)}.losses" for model in dict.fromkeys(models)]

    def _find_regularizers(self) -> dict[Op, str]:
        """The source of each variable's regularizer, from the first sum that has several L2 penalties."""
        for op in ops.in_order(op for op in self.scope.forward if op.type == "AddN"):
            terms = (term for term in map(ops.origin, op.inputs) if term.op in self.scope.penalties)
            found = list(filter(None, map(self._as_regularizer, terms)))
            if len(dict(found)) == len(found) > 1 and any(source != "None" for _, source in found):
                return dict(found)
        return {}

    def _as_regularizer(self, term: tf.Tensor) -> tuple[Op, str] | None:
        for scale, total in (term.op.inputs, list(term.op.inputs)[::-1]) if term.op.type == "Mul" else ():
            is_halved = total.op.type == "L2Loss"
            is_plain = total.op.type == "Sum" and total.op.inputs[0].op.type == "Square"
            if scale.op.type != "Const" or not (is_halved or is_plain):
                continue
            variable = variable_behind((total if is_halved else total.op.inputs[0]).op.inputs[0])
            layer = self.structure.layer_of.get(variable)
            owner = self.structure.owner_of.get(layer or variable)
            is_cell = layer is not None and layer.constructor.endswith("Cell")
            if variable in self.scope.trainable and owner not in (None, self.structure.trainer) and not is_cell:
                factor = settings.of_constant(scale) or literals.array(tf.get_static_value(scale))
                source = f"regularizers.L2({factor}{' / 2' if is_halved else ''})"
                return variable, "None" if factor == "0.0" else source
        return None

    # The constructor.

    def own_members(self, definitions: Definitions) -> Iterator[str]:
        """The statements that make the models, and the variables that belong to none."""
        for member, attribute in list(self.own.items()):
            if definitions.is_written(member):
                variables = self.structure.variables_in(member)
                yield from self.structure.origin_comment(variables, self.structure.root, self.module)
            if isinstance(member, tf.Operation):
                yield f"self.{attribute} = {self._own_variable(member)}"
            elif definitions.is_written(member):
                yield f"self.{attribute} = {definitions.constructor_of(member, self.module)}"
            if isinstance(member, Layer):
                use = next(use for use in self.structure.uses if member in use.layers)
                yield f"self.{attribute}.build({tuple(use.input.shape.as_list())})"

    def _own_variable(self, variable: Op) -> str:
        source = self.scope.variables[variable]
        dtype, first = source.dtype.base_dtype, tf.get_static_value(ops.origin(source.initial_value))
        if first is not None and not np.ndim(first):
            start = settings.of_constant(ops.origin(source.initial_value)) or literals.array(first)
        else:
            initializer = initializers.source_of(variable, self.scope, self.module)
            initializer = f"initializers.get({initializer})" if initializer.startswith("'") else initializer
            start = call(initializer, repr(self.scope.shape(variable)), repr(dtype.name))
        trainable = None if variable in self.scope.trainable else False
        return call("tf.Variable", start, dtype=literals.dtype(dtype), trainable=trainable)

    def updaters(self, definitions: Definitions) -> list[str]:
        """The statements that make the lists of variables, the schedules, the optimizers and the averages."""
        lines = [f"self.{name} = {source}" for source, name in self._schedules.items()]
        for optimizer in self._optimizers.values():
            lines.append(f"self.{optimizer.attribute} = {optimizer.source}")
            lines.append(f"self.{optimizer.attribute}.build({self._any_list(optimizer.variables)})")
        for update, (name, variables) in self._averages.items():
            decay = settings.source_of(self.scope.static(update.arguments["self"]._decay))
            lines.append(f"self.{name} = MovingAverages({self._any_list(variables)}, {decay})")
        lists = [
            f"self.{name} = {self._list_source(variables, isinstance(key, tuple), definitions)}"
            for key, (name, variables) in list(self._lists.items())
        ]
        return polish.without_defaults(lists + lines)

    def _any_list(self, variables: list[Op]) -> str:
        return self.variable_list(variables, in_order=tuple(variables) in self._lists)

    def _list_source(self, variables: list[Op], in_order: bool, definitions: Definitions) -> str:
        """A list of variables, by as few `trainable_variables` as cover it."""
        wanted, parts = set(variables), []

        def cover(member: Member) -> None:
            held = [v for v in self.structure.variables_in(member) if self._is_trainable(v)]
            if held and wanted >= set(held) and not isinstance(member, tf.Operation):
                parts.append(f"*{self.member(member)}.trainable_variables")
                wanted.difference_update(held)
            elif isinstance(member, Instance):
                for inner in filter(definitions.is_written, member.members):
                    cover(inner)

        for member in [] if in_order else list(filter(definitions.is_written, self.own)):
            cover(member)
        parts += [self.variable(variable) for variable in variables if variable in wanted]
        return parts[0][1:] if len(parts) == 1 and parts[0].startswith("*") else f"[{', '.join(parts)}]"

    def _is_trainable(self, variable: Op) -> bool:
        """Whether the new variable is among its layer's `trainable_variables`."""
        if not (layer := self.structure.layer_of.get(variable)):
            return variable in self.scope.trainable
        return is_trainable(layer, self.structure) and not weight_path(layer, variable).startswith("moving_")

    def resolved(self, text: str, definitions: Definitions) -> str:
        """`text` with the attributes that lead to each member."""

        def attributes(match: re.Match[str]) -> str:
            parts = []
            for member in self.structure.path(self._members[int(match[1])]):
                owner = self.structure.owner_of[member]
                name = owner.members[member]
                parts.append(
                    name if owner is self.structure.trainer else definitions.of_instance[owner].moved.get(name, name)
                )
            return ".".join(parts)

        return _MEMBER.sub(attributes, text)

    def old_names(self, definitions: Definitions) -> dict[str, Any]:
        """Where each variable of the old checkpoints now is. The written program's `checkpoints` module reads this."""
        slots, powers, placed = [], {}, set()
        for optimizer in self._optimizers.values():
            for word in optimizer.old.get_slot_names():
                old = {v: optimizer.old.get_slot(self.scope.variables[v], word).op for v in optimizer.variables}
                slots.append(self._slots(optimizer.attribute, optimizer.kind.slots[word], old))
            for base, power in optimizers.powers_of(optimizer, self.scope).items():
                powers[power.name] = [optimizer.attribute, base]
        for update, (name, variables) in self._averages.items():
            old = {v: update.arguments["self"].average(self.scope.variables[v]).op for v in variables}
            slots.append(self._slots(name, "average", old))
        held = [v for member in self.own for v in self.structure.variables_in(member)]
        written = [
            v for v in held if all(map(definitions.is_written, self.structure.path(self.structure.layer_of.get(v, v))))
        ]
        paths = {v.name: self.resolved(self.variable(v), definitions).removeprefix("self.") for v in written}
        placed = {*paths, *powers, *(name for each in slots for name in each["names"].values())}
        saved = {variable.op: variable for variable in self.scope.graph.get_collection("variables")}
        local = {variable.op.name for variable in self.scope.graph.get_collection("local_variables")}
        unused = {
            op.name: [self.scope.shape(op), variable.dtype.base_dtype.name]
            for op, variable in saved.items()
            if op.name not in placed and op in self.scope.variables and variable.dtype.base_dtype.is_numeric
        }
        return {
            "version": 1,
            "variables": paths,
            "slots": slots,
            "powers": powers,
            "unused": unused,
            "local": sorted(local & placed),
        }

    def _slots(self, holder: str, slot: str, old: dict[Op, Op]) -> dict[str, Any]:
        among = self._any_list(list(old)).removeprefix("self.")
        return {"holder": holder, "slot": slot, "among": among, "names": {v.name: each.name for v, each in old.items()}}
