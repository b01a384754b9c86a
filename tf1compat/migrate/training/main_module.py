"""Writes train.py: the flags, the loop, and what comes before and after it."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from tf1compat.codegen.formatting import formatted, import_block
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import comment, identifier, indented
from tf1compat.codegen.training import assembly
from tf1compat.codegen.training.assembly import Written
from tf1compat.migrate.draft import statement
from tf1compat.migrate.training.flags import Flag
from tf1compat.migrate.training.loop import Loop

#: A checkpoint of the values that the script loaded or assigned before it trained.
START = "start/values"
_IMPORTS = {
    **{name: f"import {name}" for name in ("argparse", "contextlib", "inputs", "itertools", "os", "sys", "time")},
    "Path": "from pathlib import Path",
    "Checkpoints": "from checkpoints import Checkpoints",
    "Trainer": "from trainer import Trainer",
}
_WITHOUT_EFFECT = re.compile(
    r"abs|float|int|iter|len|range|round|str|time\.\w+|(datetime\.)+now|(os\.path|math|inputs)\.\w+|.*\.format"
    r"|np\.(mean|sum|exp|zeros|array|float32)|tf\.summary\.create_file_writer"
)


class Start(NamedTuple):
    """What decides the variables' first values."""

    #: Source for the folder whose latest checkpoint is resumed from.
    folder: str | None
    #: Whether the program comes with a checkpoint at START.
    has_values: bool
    seed: int | None


def loop_source(loop: Loop, written: Written, iterators: Mapping[str, str]) -> str:
    """The script's constants and functions, then `train`. `iterators` has the call that makes each one's dataset."""
    opening = [statement(f"{name} = iter({dataset})") for name, dataset in iterators.items()]
    function: Any = statement("def train(flags, trainer, checkpoints): pass")
    function.body = [*opening, *loop.carried.before, *loop.body]
    tree = ast.Module([*loop.carried.outside, function], [])
    _drop_unread(tree)
    start = sum(each in opening for each in function.body)
    function.body[start:start] = _take_batches_inside(tree, loop)
    source = ast.unparse(ast.fix_missing_locations(tree))
    # Python 3.10 puts the targets of an assignment in parentheses.
    source = re.sub(r"(?m)^( *)\(([\w, ]+)\) = ", r"\1\2 = ", source)
    for method, attributes in written.plain_reads.items():
        source = source.replace(f"trainer.{method}()", f"trainer.{attributes}")
    return source


def _take_batches_inside(tree: ast.Module, loop: Loop) -> list[ast.stmt]:
    """Have each step that takes nothing but batches called through `fed_by`. Returns the statements for that."""
    steps = {f"trainer.{run.method.name}" for run in loop.carried.runs if run.trains and run.batches and not run.fed}
    taken = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    made: dict[str, str] = {}
    for node in [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) in steps]:
        if ":=" not in (text := ast.unparse(node)):
            method = ast.unparse(node.func)
            source = call("fed_by", method, *re.findall(r"(\w+)\.get_next\(\)", text))
            name = made.setdefault(source, identifier(method.removeprefix("trainer."), {*taken, *made.values()}))
            node.func, node.args = ast.Name(name, ast.Load()), []
    return [statement(f"{name} = {source}") for source, name in made.items()]


def _drop_unread(tree: ast.Module) -> None:
    """Remove the functions and assignments that only a line which was left out would have read."""
    while True:
        scopes = [node for node in ast.walk(tree) if isinstance(node, ast.Module | ast.FunctionDef)]
        if not any(map(_drop_unread_in, scopes)):
            return


def _drop_unread_in(scope: ast.Module | ast.FunctionDef) -> bool:
    """Returns whether anything went. Another function's variable of the same name does not keep one here."""
    nodes = list(ast.walk(scope))
    read = {"train"} | {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    read |= {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
    read |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    if "locals" in read:
        return False
    for node in nodes:
        if isinstance(node, ast.For) and isinstance(node.target, ast.Name) and read.isdisjoint([node.target.id, "_"]):
            node.target = ast.Name("_", ast.Store())
    # What a class defines is read as an attribute.
    holders = (node for node in nodes if not isinstance(node, ast.ClassDef))
    blocks = (getattr(node, part, None) for node in holders for part in ("body", "orelse", "finalbody"))
    stale = [each for each in blocks if isinstance(each, list) and any(_is_unread(x, read) for x in each)]
    for block in stale:
        block[:] = [new for each in block for new in (_effect_of(each) if _is_unread(each, read) else [each])]
        if all(ast.unparse(each).startswith("#") for each in block):
            block.append(ast.Pass())
    return bool(stale)


def _is_unread(node: ast.stmt, read: Collection[str]) -> bool:
    if isinstance(node, ast.Assign):
        return all(isinstance(target, ast.Name) and target.id not in read for target in node.targets)
    return isinstance(node, ast.FunctionDef) and node.name not in read


def _effect_of(node: ast.stmt) -> list[ast.stmt]:
    """What must stay of an unread assignment: `header = file.readline()` moves on in the file."""
    if not isinstance(node, ast.Assign):
        return []
    calls = (ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
    return [] if all(map(_WITHOUT_EFFECT.fullmatch, calls)) else [ast.Expr(node.value)]


def _parser(flags: Mapping[str, Flag], fixed: Collection[str], takes_words: bool, can_export: bool) -> list[str]:
    lines = [
        "parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)",
        "add = parser.add_argument",
        'add("--restore", metavar="CHECKPOINT", help="start from this checkpoint")',
        'add("--steps", type=int, metavar="N", help="take this many steps")',
        'add("--save-v1", metavar="PREFIX", help="save a checkpoint at the end")',
        *(['add("--export", metavar="PATH", help="save a .keras file or a SavedModel")'] if can_export else []),
        'add("--jit", action="store_true", help="compile the step with XLA")',
    ]
    # Positional arguments must keep their order, fixed or not.
    for flag in flags.values():
        if flag.name not in fixed or flag.is_positional:
            lines.append(flag.declaration(is_fixed=flag.name in fixed))
    if options := [flags[name] for name in sorted(fixed) if not flags[name].is_positional]:
        spellings = {each.name: list(each.spellings) for each in options if each.spellings != (f"--{each.name}",)}
        lines.append(call("add_fixed", "parser", "FIXED", **spellings))
    words = "with_negations(parser, words)" if any(flag.has_negation for flag in flags.values()) else "words"
    if takes_words:
        lines += [
            "# The script read its other arguments from sys.argv.",
            f"flags, sys.argv[1:] = parser.parse_known_args({words})",
            "sys.argv[1:] = sys.argv[1:] or WORDS",
        ]
    lines.append("return flags" if takes_words else f"return parser.parse_args({words})")
    return ["def parse_flags(words=None):", *indented(lines)]


def _main(loop: Loop, written: Written, start: Start) -> list[str]:
    folder, has_start, seed = start
    steps = dict.fromkeys(run.method.name for run in loop.carried.runs if run.trains)
    lines = ["flags = parse_flags()"]
    if "logging" in loop.carried.imports:
        lines.append('logging.basicConfig(level=logging.INFO, format="%(message)s")')
    if seed is not None:
        lines += ["# Keras would seed Python and NumPy too, which the script did not.", f"tf.random.set_seed({seed})"]
    lines += [f"trainer = Trainer({'flags' if written.takes_flags else ''})", "checkpoints = Checkpoints(trainer)"]
    if folder:
        lines.append(f"flags.restore = flags.restore or tf.train.latest_checkpoint({folder})")
    lines += ["if flags.restore:", "    checkpoints.restore(flags.restore)"]
    if has_start:
        lines += ["else:", f'    checkpoints.restore(Path(__file__).parent / "{START}", partial=True)']
    lines += [
        "if flags.jit:",
        *(f"    trainer.{name} = tf.function(trainer.{name}, autograph=False, jit_compile=True)" for name in steps),
    ]
    training = "train(flags, trainer, checkpoints)"
    lines += ["with contextlib.suppress(StepsTaken):", f"    {training}"] if loop.stops_by_raising else [training]
    lines += ["if flags.save_v1:", "    checkpoints.save(flags.save_v1)"]
    if written.can_export:
        lines += ["if flags.export:", "    export(trainer.networks(), flags.export)"]
    return ["def main():", *indented(lines), "", 'if __name__ == "__main__":', "    main()"]


def source(
    title: str,
    training: str,
    loop: Loop,
    written: Written,
    flags: Mapping[str, Flag],
    fixed: Collection[str],
    words: Collection[str],
    start: Start,
) -> str:
    """`training` is from `loop_source`, and `words` has the script's arguments."""
    takes_words = "sys.argv" in training
    constants = [f"WORDS = {list(words)!r}"] if takes_words else []
    if options := {name: flags[name].value for name in sorted(fixed) if not flags[name].is_positional}:
        constants += comment("These decided what was written, so other values need the script migrated again.", 0)
        constants.append(f"FIXED = {options!r}")
    parser = _parser(flags, fixed, takes_words, written.can_export)
    body = "\n".join([*constants, training, *parser, *_main(loop, written, start)])
    used = assembly.names_in(body)
    helpers = assembly.definitions_in(assembly.support_file("helpers.py"))
    known = {name: f"from helpers import {name}" for name in helpers}
    known |= _IMPORTS | loop.carried.imports
    imports = assembly.library_imports(used & {"tf", "np"} - known.keys())
    imports |= {text for name, text in known.items() if name in used}
    return formatted(f'"""{title}"""\n\n{import_block(imports, assembly.OWN_MODULES)}\n\n{body}\n')
