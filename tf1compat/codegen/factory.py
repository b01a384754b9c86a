"""The function that makes a dataset, as it is put together: its parameters and its statements."""

from __future__ import annotations

from dataclasses import dataclass, field

from tf1compat.codegen import literals
from tf1compat.codegen.context import NO_GRAPH_SEED, Context
from tf1compat.codegen.module import comment, identifier, indented
from tf1compat.pipeline.stages import Stage


@dataclass(frozen=True)
class Flow:
    """A variable that holds a dataset, and the names of its elements' parts.

    An element is one value bare, several as a tuple, or with `keys`, a dict.
    """

    variable: str
    names: tuple[str, ...]
    keys: tuple[object, ...] | None = None

    @property
    def parameters(self) -> str:
        """The parameters of a function that is mapped over it."""
        return ", ".join(self.names)


@dataclass(frozen=True)
class Step:
    """The statement that stands for a stage, or for part of one."""

    stage: Stage
    code: str
    remark: str = ""


@dataclass
class Factory:
    """Collects the parameters and statements of the function that is being written."""

    context: Context
    #: The source of each one's default, or None where the caller must give it.
    parameters: dict[str, str | None] = field(default_factory=dict)
    #: The statements that work out the defaults which are None in the signature.
    opening: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def assign(self, stage: Stage, flow: Flow, expression: str, remark: str = "") -> Flow:
        """Add the statement that assigns `expression` to the flow's variable."""
        self.steps.append(Step(stage, f"{flow.variable} = {expression}", remark))
        return flow

    def apply(self, stage: Stage, flow: Flow, method: str, remark: str = "") -> Flow:
        """Add a statement such as `dataset = dataset.batch(32)`, given the part after the dot."""
        return self.assign(stage, flow, f"{flow.variable}.{method}", remark)

    def setting(self, name: str, value: object) -> str:
        """The source for a setting: a parameter with this default, or the value if that name has another default."""
        return name if self.parameters.setdefault(name, repr(value)) == repr(value) else repr(value)

    def data(self, preferred_name: str, default: str | None) -> str:
        """Add a parameter for files, an array or a generator, and return its name."""
        name = identifier(
            preferred_name, {*self.parameters, *self.context.module.names, "batch_size", "epochs", "seed"}
        )
        self.parameters[name] = default
        return name

    def seed(self, seeds: tuple[int, int] | None) -> str | None:
        """The source for a shuffle's seed: the `seed` parameter, a number, or None to leave the argument out."""
        found = self.setting("seed", seeds and seeds[1])
        return None if found == "None" else found

    def source(self, name: str, docstring: list[str], result: str) -> str:
        """The text of the whole function, which returns `result`."""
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
