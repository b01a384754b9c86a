"""The function that makes a dataset, as it is put together: its parameters and its statements."""

from __future__ import annotations

from dataclasses import dataclass, field

from tf1compat.codegen import literals
from tf1compat.codegen.context import NO_GRAPH_SEED, Context
from tf1compat.codegen.module import comment, identifier, indented
from tf1compat.pipeline.stages import Stage


@dataclass(frozen=True)
class Flow:
    """A dataset, and what its elements hold: one value bare, several as a tuple, or with `keys`, a dict."""

    variable: str
    names: tuple[str, ...]
    keys: tuple[object, ...] | None = None

    @property
    def parameters(self) -> str:
        return ", ".join(self.names)


@dataclass(frozen=True)
class Step:
    """The statement that stands for a stage, or for part of one."""

    stage: Stage
    code: str
    remark: str = ""


@dataclass
class Factory:
    """The parts of the function so far."""

    context: Context
    #: The source of each one's default, or None where the caller must give it.
    parameters: dict[str, str | None] = field(default_factory=dict)
    #: The statements that work out the defaults which are None in the signature.
    opening: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def assign(self, stage: Stage, flow: Flow, expression: str, remark: str = "") -> Flow:
        self.steps.append(Step(stage, f"{flow.variable} = {expression}", remark))
        return flow

    def apply(self, stage: Stage, flow: Flow, method: str, remark: str = "") -> Flow:
        return self.assign(stage, flow, f"{flow.variable}.{method}", remark)

    def setting(self, name: str, value: object) -> str:
        """A parameter, which every stage that had the same value shares. A stage with another keeps its own."""
        return name if self.parameters.setdefault(name, repr(value)) == repr(value) else repr(value)

    def data(self, preferred_name: str, default: str | None) -> str:
        """A new parameter for files, an array or a generator."""
        name = identifier(
            preferred_name, {*self.parameters, *self.context.module.names, "batch_size", "epochs", "seed"}
        )
        self.parameters[name] = default
        return name

    def seed(self, seeds: tuple[int, int] | None) -> str | None:
        found = self.setting("seed", seeds and seeds[1])
        return None if found == "None" else found

    def source(self, name: str, docstring: list[str], result: str) -> str:
        order = {"batch_size": 1, "epochs": 2, "seed": 3}
        parameters = sorted(self.parameters.items(), key=lambda item: (item[1] is not None, order.get(item[0], 0)))
        lines = [f'"""{docstring[0]}', *docstring[1:], '"""'] if len(docstring) > 1 else [f'"""{docstring[0]}"""']
        lines += self.opening
        if self.context.graph_seed != NO_GRAPH_SEED:
            lines += comment("The script set this for its graph. Every other seed here is combined with it.")
            lines.append(literals.call("tf.random.set_seed", str(self.context.graph_seed)))
        lines += [f"{variable} = {source}" for variable, source in self.context.tables.items()]
        said = set()
        for step in self.steps:
            lines += [*comment("" if step.remark in said else step.remark), *step.code.split("\n")]
            said.add(step.remark)
        signature = ", ".join(name if default is None else f"{name}={default}" for name, default in parameters)
        return "\n".join([f"def {name}({signature}):", *indented([*lines, f"return {result}"])])
