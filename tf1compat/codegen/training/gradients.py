"""Writes lists of gradients as lists: taken, clipped or averaged for all variables at once."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, Protocol

import tensorflow as tf

from tf1compat.codegen.literals import call
from tf1compat.codegen.module import indented
from tf1compat.codegen.statements import Node
from tf1compat.codegen.training import polish
from tf1compat.codegen.training.bodies import Body
from tf1compat.codegen.training.scope import PASSES_ON, as_list, declined, values_of, variable_behind
from tf1compat.codegen.training.tracing import LibraryCall, position
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: A gradient, dense or sparse, and its variable.
Pair = tuple[Any, Op]
TAPE_GRADIENT = "tape.gradient"


class Lists(Protocol):
    def variable_list(self, variables: list[Op], in_order: bool = False) -> str:
        """The Trainer's attribute for these variables. Their order is the Trainer's to choose, unless `in_order`."""


def _origin(gradient: Any) -> str:
    """The name of the tensor that a gradient is, past any identities."""
    tensor = values_of(gradient)
    while tensor.op.type in PASSES_ON:
        tensor = tensor.op.inputs[0]
    return str(tensor.name)


class Gradients:
    """The gradients of one method."""

    def __init__(self, body: Body, lists: Lists) -> None:
        self.body, self.lists, self.needed = body, lists, body.method.needed
        #: The losses that were differentiated.
        self.losses: list[Node] = []
        self._nodes: dict[tuple[LibraryCall, str], Node] = {}
        #: For each gradient that a call on a whole list gave: that call, by the tensor's name and its variable.
        self._makers: dict[str, dict[Op, LibraryCall]] = defaultdict(dict)
        self._pairs: dict[LibraryCall, list[Pair]] = {}
        self._clipped: dict[LibraryCall, list[Pair]] = {}
        for made in body.scope.calls:
            if made.name == "gradients" and made in body.scope.step_calls:
                self._add(
                    made, list(zip(made.result, map(variable_behind, as_list(made.arguments["xs"])), strict=True))
                )
            elif made.name == "clip_by_global_norm" and made.arguments["use_norm"] is None:
                self._add_clipping(made)

    def _add(self, made: LibraryCall, pairs: list[Any]) -> None:
        self._pairs[made] = [(g, v) for g, v in pairs if g is not None and values_of(g).op in self.needed]
        for gradient, variable in self._pairs[made]:
            self._makers[_origin(gradient)][variable] = made

    def _add_clipping(self, made: LibraryCall) -> None:
        given = [pair for pair in zip(made.arguments["t_list"], made.result[0], strict=True) if pair[0] is not None]
        if pairs := self.with_variables([before for before, _ in given]):
            self._clipped[made] = pairs
            self._add(made, [(after, variable) for (_, after), (_, variable) in zip(given, pairs, strict=True)])

    def with_variables(self, gradients: list[Any]) -> list[Pair] | None:
        """Each gradient with its variable, if each comes from the gradients of just one."""
        owners, pairs = self._owners([values_of(each) for each in gradients]), {}
        for gradient in gradients:
            found = set(self._makers.get(_origin(gradient), ())) or owners[values_of(gradient).op]
            if len(found) != 1 or (variable := next(iter(found))) in pairs:
                return None
            pairs[variable] = gradient
        return [(gradient, variable) for variable, gradient in pairs.items()]

    def _owners(self, ends: list[tf.Tensor]) -> dict[Op, set[Op]]:
        """For each op between the lists' gradients and `ends`, the variables whose gradients it depends on."""
        between = ops.reachable(
            (tensor.op for tensor in ends), lambda op: [t.op for t in op.inputs if t.name not in self._makers]
        )
        owners: dict[Op, set[Op]] = defaultdict(set)
        for op in ops.in_order(between):
            for tensor in op.inputs:
                owners[op] |= set(self._makers[tensor.name]) if tensor.name in self._makers else owners[tensor.op]
        return owners

    def whole(self, pairs: list[Pair]) -> str | None:
        """Source for the gradients as a list that lines up with `variable_list`. None if they are not treated alike."""
        makers = {self._makers.get(_origin(gradient), {}).get(variable) for gradient, variable in pairs}
        if len(makers) == 1 and (made := makers.pop()):
            return self._from_call(made, [variable for _, variable in pairs])
        return self._for_each(pairs)

    def _from_call(self, made: LibraryCall, variables: list[Op]) -> str | None:
        if made.name == "gradients":
            return self._taken(made, self.lists.variable_list(variables)).marker
        if {variable for _, variable in self._clipped[made]} != set(variables):
            return None
        if (made, "") not in self._nodes:
            if not (before := self.whole(self._clipped[made])):
                return None
            text = call("tf.clip_by_global_norm", before, self.body.given(made.arguments["clip_norm"]))
            node = self._nodes[made, ""] = self.body.code.add(self.body.top, text=text, order=position(made.ops[-1]))
            node.parts = [self.body.code.add(node.block, whole=node, preferred_name=n) for n in ("gradients", "norm")]
            self.body.bind(made.result[1], node.parts[1].marker)
        return self._nodes[made, ""].parts[0].marker

    def _taken(self, made: LibraryCall, variables: str) -> Node:
        if (made, variables) not in self._nodes:
            given, body = made.arguments, self.body
            if given["grad_ys"] is not None or given["stop_gradients"]:
                raise declined(made.ops[0], "tf.gradients is given grad_ys or stop_gradients")
            losses = [body.as_variable(body.tensor(loss), loss) for loss in as_list(given["ys"])]
            self.losses += losses
            target = losses[0].marker if len(losses) == 1 else f"[{', '.join(node.marker for node in losses)}]"
            self._nodes[made, variables] = body.code.add(
                body.top,
                text=call(TAPE_GRADIENT, target, variables),
                order=position(made.ops[-1]),
                preferred_name="gradients",
                named=True,
            )
        return self._nodes[made, variables]

    def single(self, made: LibraryCall, tensor: tf.Tensor) -> str:
        """Source for one gradient that `tf.gradients` gave, or for a part of a sparse one."""
        pairs = self._pairs[made]
        for index, (gradient, _) in enumerate(pairs):
            is_sparse = isinstance(gradient, tf.IndexedSlices)
            for part in ("values", "indices", "dense_shape") if is_sparse else ("",):
                value = getattr(gradient, part) if part else gradient
                if value is not None and _origin(value) == _origin(tensor):
                    node = self._taken(made, self.lists.variable_list([v for _, v in pairs], in_order=True))
                    return f"{node.marker}[{index}]{part and '.'}{part}"
        raise declined(tensor.op, "the step uses a value from inside tf.gradients")

    def _for_each(self, pairs: list[Pair]) -> str | None:
        """The same few ops on each variable's gradient, such as clipping or the mean over towers."""
        owners = self._owners([values_of(gradient) for gradient, _ in pairs])
        forms, first = set(), None
        is_densified = False
        for gradient, variable in pairs:
            sources = {
                _origin(each): (made, each) for made, known in self._pairs.items() for each, v in known if v is variable
            }
            own = {op for op, found in owners.items() if found == {variable}}
            each = _OneGradient(self.body, variable, sources, own)
            text = each.write(gradient)
            if text is None:
                return None
            forms.add((text, tuple(each.taken), tuple(argument.text for argument in each.arguments)))
            first, is_densified = first or each, is_densified or each.is_densified
        if len(forms) > 1 or not first or not first.taken:
            return None
        variables = [variable for _, variable in pairs]
        lists = [
            self._from_call(made, variables) if made else self.lists.variable_list(variables) for made in first.taken
        ]
        if None in lists:
            return None
        if is_densified:
            lists = [
                f"map(tf.convert_to_tensor, {text})" if made else text
                for made, text in zip(first.taken, lists, strict=True)
            ]
        text = first.comprehension(forms.pop()[0], [str(text) for text in lists])
        order = max(position(values_of(gradient).op) for gradient, _ in pairs)
        return self.body.code.add(self.body.top, text=text, order=order, preferred_name="gradients", named=True).marker


class _OneGradient(Body):
    """What is done to one variable's gradient, as a function of it."""

    def __init__(self, outer: Body, variable: Op, sources: dict[str, tuple[LibraryCall, Any]], own: set[Op]) -> None:
        super().__init__(outer.writing, outer.invocation, outer, outer.module)
        self.recording.names = {}
        self._variable, self._sources, self._own = variable, sources, own
        #: Its parameter for the gradient from each call, and under None for the variable.
        self.taken: dict[LibraryCall | None, Node] = {}
        self.is_densified = False

    def write(self, gradient: Any) -> str | None:
        """Its parameters and statements. None for a sparse gradient whose rows are worked on one by one."""
        self.top.result = self.tensor(values_of(gradient))
        self.top.parameters = [*self.taken.values(), *(argument.parameter for argument in self.arguments)]
        self._names, lines = self.code.write(self.top, self.module.names)
        # Given a sparse gradient, `tf.clip_by_norm` clips its values.
        text = re.sub(r"^(return tf\.clip_by_norm\(\w+)\.values,", r"\1,", "\n".join(polish.with_direct_return(lines)))
        return None if ".values" in text else text

    def comprehension(self, text: str, lists: list[str]) -> str:
        targets = self._names[: len(self.taken)]
        if "\n" in text or self.arguments:
            name = self.module.function(
                "adjusted", "\n".join([f"({', '.join(self._names)}):", *indented(text.split("\n"))])
            )
            text = call(name, *targets, *(argument.text for argument in self.arguments))
        iterated = lists[0] if len(lists) == 1 else call("zip", *lists, strict=True)
        return f"[{text.removeprefix('return ')} for {', '.join(targets)} in {iterated}]"

    def _parameter(self, made: LibraryCall | None) -> str:
        if made not in self.taken:
            self.taken[made] = self.code.add(self.top, preferred_name="gradient" if made else "variable")
        return self.taken[made].marker

    def given(self, value: Any, typed: bool = False) -> str:
        if isinstance(value, tf.IndexedSlices) and _origin(value) in self._sources:
            return self._parameter(self._sources[_origin(value)][0])
        return super().given(value, typed)

    def _write_maker(self, tensor: tf.Tensor) -> None:
        op = tensor.op
        if _origin(tensor) in self._sources:
            made, gradient = self._sources[_origin(tensor)]
            self.bind(tensor, self._parameter(made) + (".values" if isinstance(gradient, tf.IndexedSlices) else ""))
        elif op.type == "UnsortedSegmentSum" and _origin(op.inputs[0]) in self._sources:
            self.is_densified = True
            self.bind(tensor, self._parameter(self._sources[_origin(op.inputs[0])][0]))
        elif variable_behind(tensor) is self._variable:
            self.bind(tensor, self._parameter(None))
        elif self.constant(tensor) is not None:
            self._write_constant(tensor)
        elif op not in self._own and not any(variable_behind(each) is self._variable for each in op.inputs):
            self._take(tensor)
        elif not self.write_library_call(tensor):
            self._write_plain(tensor)
