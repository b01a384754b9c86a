"""Puts the model's module and the Trainer's together, from the runs that a script makes."""

from __future__ import annotations

import ast
import importlib.resources
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.codegen import literals
from tf1compat.codegen.formatting import formatted, import_block
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import Module, indented
from tf1compat.codegen.origins import Origins
from tf1compat.codegen.training import layers, polish, recurrent, settings
from tf1compat.codegen.training.bodies import Body, Writing
from tf1compat.codegen.training.classes import Definitions
from tf1compat.codegen.training.scope import Method, Scope
from tf1compat.codegen.training.steps import Step
from tf1compat.codegen.training.structure import Member, Structure
from tf1compat.codegen.training.trainer import Trainer
from tf1compat.graph import ops, steps

OWN_MODULES = ("checkpoints", "equivalents", "helpers", "inputs", "model", "trainer")
_LIBRARY_IMPORTS = {
    "tf": "import tensorflow as tf",
    "np": "import numpy as np",
    "keras": "import keras",
    **{name: f"from keras import {name}" for name in ("initializers", "layers", "regularizers")},
}


@dataclass(frozen=True)
class Written:
    #: The modules, by the name of their file.
    modules: dict[str, Module]
    #: The source of the classes that Keras has no equal of. Empty if the program needs none.
    equivalents: str
    #: Where each old variable is, for the `checkpoints` module.
    old_names: dict[str, Any]
    #: The methods that were not written because they would only read a variable, and that variable's attributes.
    plain_reads: dict[str, str]
    takes_flags: bool
    can_export: bool
    notes: list[str]


class UnwritableMethod(Unsupported):
    """One method can't be written. The others may still be."""

    def __init__(self, method: str, cause: Unsupported) -> None:
        super().__init__(*cause.args)
        self.method = method


def support_file(name: str) -> str:
    """The source of a module that written programs get a copy of."""
    return (importlib.resources.files(__package__) / "support" / name).read_text(encoding="utf-8")


def write(
    methods: Sequence[Method],
    variables: Sequence[tf.Variable],
    start: Mapping[str, np.ndarray],
    origins: Origins | None = None,
) -> Written:
    scope = Scope(methods, variables, start)
    structure = Structure(scope, layers.find(scope, recurrent.find(scope)))
    model, module = Module("model_data.npz"), Module("trainer_data.npz")
    helpers = definitions_in(support_file("equivalents.py"))
    for each in (model, module):
        each.origins = origins
        each.names |= dict.fromkeys([*helpers, *_LIBRARY_IMPORTS, "Trainer", "flags", "traced"], "")
    trainer = Trainer(structure, module)
    uses = {tensor.name: use for use in structure.uses for tensor in use.outputs}
    written = [Step(Writing(structure, method, model, uses), trainer, module) for method in methods]
    for step in written:
        try:
            step.write()
        except Unsupported as error:
            raise UnwritableMethod(step.method.name, error) from None
    _return_the_same(written)
    definitions = Definitions(structure, model, trainer.regularizers)
    definitions.write_all(body for step in written for body in step.writing.bodies.values())
    builder = _Builder(written, definitions)
    sources, plain_reads = [], {}
    for step in written:
        lines = _method(step, definitions)
        if read := re.fullmatch(
            r"\(self\): +return self\.([\w.]+)", "".join(lines[1:]).removeprefix(f"def {step.method.name}")
        ):
            plain_reads[step.method.name] = trainer.resolved(read[1], definitions)
        else:
            sources += ["", *lines]
    updaters = trainer.updaters(definitions)
    constructor = [*polish.without_defaults(list(trainer.own_members(definitions))), *builder.building(), *updaters]
    exporting = builder.exporting()
    if any("self.flags" in line for line in sources + exporting):
        constructor.insert(0, "self.flags = flags")
    takes = "self, flags" if any(re.search(r"\bflags\b", line) for line in constructor) else "self"
    lines = ['"""Holds the model, its optimizers and its counters."""', "", f"def __init__({takes}):"]
    lines += [*indented(constructor), *sources, *exporting]
    module.append("traced = tf.function(autograph=False, reduce_retracing=True)")
    module.define("Trainer", trainer.resolved("\n".join(["class Trainer:", *indented(lines)]), definitions))
    homes = dict.fromkeys(helpers, "equivalents") | {each.name: "model" for each in definitions.of_body.values()}
    homes |= {name: "model" for step in written for body in _with_inner(step) for name in body.tables_used}
    used = _add_imports(model, dict.fromkeys(helpers, "equivalents")) | _add_imports(module, homes)
    return Written(
        {"model.py": model, "trainer.py": module},
        excerpt("equivalents.py", used),
        trainer.old_names(definitions),
        plain_reads,
        "flags" in takes,
        bool(exporting),
        [*model.notes, *module.notes, *builder.notes],
    )


def _method(step: Step, definitions: Definitions) -> list[str]:
    step.finish(definitions.call_of)
    names, lines = step.source()
    docstring = [f'"""{step.method.docstring}"""'] if step.method.docstring else []
    return [
        "@traced",
        f"def {step.method.name}({', '.join(['self', *names])}):",
        *indented(docstring + lines),
    ]


def _return_the_same(written: list[Step]) -> None:
    """Have every call of a layer return all that any call of it is asked for, so that one `return` serves them all."""
    structure = written[0].structure
    alike: dict[object, list[Body]] = defaultdict(list)
    for step in written:
        for body in step.writing.bodies.values():
            alike[structure.instance_of.get(body.invocation, body.invocation)].append(body)
    for bodies in sorted(alike.values(), key=lambda bodies: len(structure.chain(bodies[0].invocation))):
        for body, other in ((body, other) for body in bodies[:20] for other in bodies[:20] if body is not other):
            for tensor in list(other.returned):
                twin = tensor if body.invocation is other.invocation else _twin(tensor, other, body)
                if twin is not None and twin not in body.returned and _costs_no_input(twin, body):
                    body.give(twin)


def _twin(tensor: tf.Tensor, of: Body, body: Body) -> tf.Tensor | None:
    """The tensor that had the same variable in another call of the same function."""
    name = of.invocation.variables.get(tensor.name)
    found = [
        body.scope.graph.get_tensor_by_name(each) for each, own in body.invocation.variables.items() if own == name
    ]
    found = [each for each in found if each.op.type == tensor.op.type and body.is_own(each.op)]
    return found[0] if len(found) == 1 else None


def _costs_no_input(tensor: tf.Tensor, body: Body) -> bool:
    """Whether a method could compute `tensor` from what it has, with no effect on any variable."""
    scope, method = body.scope, body.method
    more = steps.needed_ops([tensor], method.given) - method.needed
    is_foreign = any(each.name in scope.given - method.given for op in more for each in op.outputs)
    kinds = set(map(ops.kind, more))
    has_unknown_weights = any(op not in scope.needed for op in more if ops.kind(op) in ops.VARIABLES)
    has_effect = any(steps.writes_variable(op) or steps.is_gradient(op) for op in more)
    return not (is_foreign or has_unknown_weights or has_effect or kinds & {"Placeholder", *ops.ELEMENT_SOURCES})


class _Builder:
    """Writes calls of the outermost models on symbolic inputs, which build them and make them exportable."""

    def __init__(self, written: list[Step], definitions: Definitions) -> None:
        self.definitions, self.structure = definitions, written[0].structure
        self.bodies = [body for step in written for body in step.calls if body.invocation in self.structure.instance_of]
        self.notes: list[str] = []
        scope = self.structure.scope
        # Dropout spells out its input's shape, but is written as one call.
        dropouts = (made.ops for made in scope.calls if made.name == "dropout")
        forward = scope.forward.difference(*(use.ops for use in self.structure.uses), *dropouts)
        self.model_ops = [op for op in forward if self.structure.home(op) is not self.structure.root]

    def building(self) -> Iterator[str]:
        built: set[Member] = set()
        for body in self.bodies:
            if not built >= (touched := _touched(body)):
                if not built:
                    yield "# A call on symbolic inputs makes the variables, and computes nothing."
                built |= touched
                is_symbolic = self._is_symbolic(body)
                text = self._call(
                    body, {name: self._input(tensor, is_symbolic) for name, tensor in self._tensors(body)}, True
                )
                yield (
                    text
                    if is_symbolic
                    else "tf.function({}, autograph=False).get_concrete_function({}".format(*text.split("(", 1))
                )

    def exporting(self) -> list[str]:
        """A method that gives each network as a model that can be saved."""
        lines, models = [], {}
        for body in sorted(filter(self._is_symbolic, self.bodies), key=lambda body: bool(body.method.targets)):
            name = self.structure.trainer.members[self.structure.instance_of[body.invocation]]
            if name not in models:
                inputs = {key: tensor for key, tensor in self._tensors(body) if not _is_keep_probability(key, tensor)}
                texts = {key: key if key in inputs else "1.0" for key, _ in self._tensors(body)}
                lines += [f"{key} = {self._input(tensor, True, key)}" for key, tensor in inputs.items()]
                models[name] = name if name.endswith("model") else f"{name}_model"
                given = next(iter(inputs)) if len(inputs) == 1 else f"[{', '.join(inputs)}]"
                lines.append(f"{models[name]} = keras.Model({given}, {self._call(body, texts, False)})")
                if tables := sorted({table for each in _with_inner(body) for table in each.tables_used}):
                    lines.append(f"{models[name]}.tables = [{', '.join(tables)}]")
                self._note_always_training(name, body)
        if not models:
            return []
        lines = ['"""Each network by its name, with `training` off."""', *lines]
        lines.append(f"return {literals.mapping(list(models), list(models.values()))}")
        return ["", "def networks(self):", *indented(list(map(settings.in_trainer, lines)))]

    def _note_always_training(self, name: str, body: Body) -> None:
        locations = {ops.location(op) for each in _with_inner(body) for op in each.always_training}
        if places := sorted(filter(None, locations)):
            self.notes.append(
                f"{', '.join(map(str, places[:3]))}: the script never turned this dropout or batch norm to inference, "
                f"so the {name} that --export saves still acts there as in training. "
                "Make it depend on `training` in model.py before you serve it."
            )

    def _tensors(self, body: Body) -> list[tuple[str, tf.Tensor]]:
        pairs = zip(self.definitions.input_names(body), body.arguments, strict=True)
        return [(name, argument.tensor) for name, argument in pairs if not argument.is_switch]

    def _is_symbolic(self, body: Body) -> bool:
        tensors = self._tensors(body)
        return any(tensor.shape.rank for _, tensor in tensors) and all(t.shape.rank is not None for _, t in tensors)

    def _call(self, body: Body, inputs: dict[str, str], training: bool) -> str:
        switches = dict.fromkeys(set(self.definitions.input_names(body)) - set(inputs), repr(training))
        (text,) = polish.with_modes_as_bools([self.definitions.call_of(body, inputs | switches)])
        return text if training else text.replace("training=True", "training=False")

    def _input(self, tensor: tf.Tensor, is_symbolic: bool, name: str | None = None) -> str:
        dtype = tensor.dtype.base_dtype
        shape = tensor.shape.as_list() if tensor.shape.rank is not None else None
        sizes = [settings.leading_size(tensor, self.model_ops), *map(repr, shape[1:])] if shape else []
        text = "None" if shape is None else f"[{', '.join(sizes)}]"
        if not is_symbolic:
            return call("tf.TensorSpec", text, literals.dtype(dtype))
        named = {"dtype": None if dtype == tf.float32 else repr(dtype.name), "name": name and repr(name)}
        if sizes[:1] == ["None"]:
            return call("keras.Input", f"[{', '.join(sizes[1:])}]", **named)
        return call("keras.Input", batch_shape=text, **named)


def _is_keep_probability(name: str, tensor: tf.Tensor) -> bool:
    return "keep" in name.lower() and tensor.shape.rank == 0 and tensor.dtype.is_floating


def _with_inner(body: Body) -> list[Body]:
    return [body, *(each for inner in body.calls for each in _with_inner(inner))]


def _touched(body: Body) -> set[Member]:
    return {member for each in _with_inner(body) for member in each.touched}


def definitions_in(source: str) -> dict[str, str]:
    """The source of each function and class of a module, by its name."""
    nodes = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    lines = source.split("\n")
    starts = [min(each.lineno for each in (node, *node.decorator_list)) for node in nodes]
    return {node.name: "\n".join(lines[start - 1 : node.end_lineno]) for node, start in zip(nodes, starts, strict=True)}


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def library_imports(names: Collection[str]) -> set[str]:
    return {statement for name, statement in _LIBRARY_IMPORTS.items() if name in names}


def _add_imports(module: Module, homes: dict[str, str]) -> set[str]:
    """Import what the module's definitions use, and return the names that they do."""
    used = names_in(module.definitions())
    module.imports.discard(_LIBRARY_IMPORTS["tf"])
    module.imports |= library_imports(used) | {
        f"from {home} import {name}" for name, home in homes.items() if name in used
    }
    return used


def excerpt(name: str, used: Collection[str]) -> str:
    """A support module with only the definitions that a program uses. Empty if it uses none."""
    source = support_file(name)
    definitions, tree = definitions_in(source), ast.parse(source)
    needed = set(definitions).intersection(used)
    while more := set(definitions) & names_in("\n".join(definitions[each] for each in needed)) - needed:
        needed |= more
    body = "\n\n\n".join(text for each, text in definitions.items() if each in needed)
    imports = [
        ast.unparse(node)
        for node in tree.body
        if isinstance(node, ast.Import | ast.ImportFrom)
        and (node.names[0].asname or node.names[0].name) in names_in(body)
    ]
    return formatted(f'"""{ast.get_docstring(tree)}"""\n\n{import_block(imports)}\n\n\n{body}\n') if body else ""
