"""Writes train.py: the flags, the loop, and what comes before and after it."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping

from tf1compat.codegen.formatting import formatted, import_block
from tf1compat.codegen.module import comment, indented
from tf1compat.codegen.training import assembly
from tf1compat.codegen.training.assembly import Written
from tf1compat.migrate.training.flags import Flag
from tf1compat.migrate.training.loop import Loop

#: A checkpoint of the values that the script loaded or assigned before it trained.
START = "start/values"
_IMPORTS = {
    **{name: f"import {name}" for name in ("argparse", "functools", "inputs", "itertools", "os", "sys", "time")},
    "Path": "from pathlib import Path",
    "Checkpoints": "from checkpoints import Checkpoints",
    "Trainer": "from trainer import Trainer",
}


def loop_source(loop: Loop, written: Written, iterators: Mapping[str, str]) -> str:
    """The script's constants and functions, then `train`. `iterators` has the call that makes each one's dataset."""
    opening = [ast.parse(f"{name} = iter({dataset})").body[0] for name, dataset in iterators.items()]
    function = ast.parse("def train(flags, trainer, checkpoints): pass").body[0]
    function.body = [*opening, *loop.carried.before, *loop.body]  # type: ignore[attr-defined]
    tree = ast.Module([*sorted(loop.carried.outside, key=lambda each: isinstance(each, ast.FunctionDef)), function], [])
    _drop_unread(tree)
    source = ast.unparse(ast.fix_missing_locations(tree))
    # Python 3.10 puts the targets of an assignment in parentheses.
    source = re.sub(r"(?m)^( *)\(([\w, ]+)\) = ", r"\1\2 = ", source)
    for method, attributes in written.plain_reads.items():
        source = source.replace(f"trainer.{method}()", f"trainer.{attributes}")
    return source


def _drop_unread(tree: ast.Module) -> None:
    """Remove the assignments that only a line which was left out would have read."""
    while True:
        nodes = list(ast.walk(tree))
        read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        read |= {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
        changed = False
        for node, part in ((node, part) for node in nodes for part in ("body", "orelse", "finalbody")):
            block = getattr(node, part, None)
            for index, each in reversed(list(enumerate(block if isinstance(block, list) else ()))):
                is_function = isinstance(each, ast.FunctionDef) and each.name != "train" and each.name not in read
                if is_function or (
                    isinstance(each, ast.Assign)
                    and isinstance(each.targets[0], ast.Name)
                    and each.targets[0].id not in read
                ):
                    text = "" if is_function else ast.unparse(each.value)
                    has_effect = re.search(r"trainer\.\w*step\w*\(|get_next\(|checkpoints\.", text) or _calls_own(
                        each, tree
                    )
                    block[index : index + 1] = [ast.Expr(each.value)] if has_effect and not is_function else []
                    changed = True
            if (
                changed
                and part == "body"
                and isinstance(block, list)
                and all(ast.unparse(each).startswith("#") for each in block)
            ):
                block.append(ast.Pass())
        if not changed:
            return


def _calls_own(statement: ast.stmt, tree: ast.Module) -> bool:
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    calls = (ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(name in own or name.startswith("trainer.") for name in calls)


def _parser(
    flags: Mapping[str, Flag], fixed: Collection[str], read: Collection[str], takes_words: bool, can_export: bool
) -> list[str]:
    declared = [flag for flag in flags.values() if flag.name not in fixed or flag.spellings[0] != f"--{flag.name}"]
    lines = [
        "parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)",
        "add = parser.add_argument",
        'add("--restore", metavar="CHECKPOINT", help="start from this checkpoint")',
        'add("--steps", type=int, metavar="N", help="take this many steps")',
        'add("--save-v1", metavar="PREFIX", help="save a checkpoint at the end")',
        *(['add("--export", metavar="PATH", help="save a .keras file or a SavedModel")'] if can_export else []),
        'add("--jit", action="store_true", help="compile the step with XLA")',
        *(flag.declaration() for flag in declared),
    ]
    if set(fixed) - {flag.name for flag in declared}:
        lines += [
            "for name, value in FIXED.items():",
            "    if parser.get_default(name) is None:",
            "        kind = {bool: boolean, int: float, float: float}.get(type(value), str)",
            '        add(f"--{name}", type=kind, nargs="?", const=True, default=value)',
        ]
        if len(lines) and not {flag.name for flag in declared} & set(fixed):
            lines[-3:] = [line.removeprefix("    ") for line in lines[-2:]]
        else:
            names = sorted({flag.name for flag in declared} & set(fixed))
            lines[-3] = f"    if name not in {names!r}:"
    if takes_words:
        lines += [
            "# The script read its other arguments from sys.argv.",
            "flags, sys.argv[1:] = parser.parse_known_args(words)",
            "sys.argv[1:] = sys.argv[1:] or WORDS",
        ]
    else:
        lines.append("flags = parser.parse_args(words)")
    if fixed:
        lines += [
            "for name, value in FIXED.items():",
            "    if getattr(flags, name) != value:",
            '        parser.error(f"--{name} is built in as {value!r}. See README.md.")',
            *(["    setattr(flags, name, value)"] if set(fixed) & set(read) else []),
        ]
    return ["def parse_flags(words=None):", *indented([*lines, "return flags"])]


def _main(
    loop: Loop, written: Written, steps: list[str], folder: str | None, has_start: bool, seed: int | None
) -> list[str]:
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
        *(f"    trainer.{name} = tf.function(trainer.{name}, jit_compile=True)" for name in steps),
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
    read: Collection[str],
    words: Collection[str],
    **main: object,
) -> str:
    """`training` is from `loop_source`. `read` has the flags that are read, and `words` the script's arguments."""
    takes_words = "sys.argv" in training
    constants = [f"WORDS = {list(words)!r}"] if takes_words else []
    if fixed:
        constants += comment("These decided what was written, so other values need the script migrated again.", 0)
        constants.append(f"FIXED = { ({name: flags[name].value for name in sorted(fixed)})!r}")
    steps = list(dict.fromkeys(run.method.name for run in loop.carried.runs if run.trains))
    parser = _parser(flags, fixed, read, takes_words, written.can_export)
    closing = "\n".join([*parser, *_main(loop, written, steps, **main)])  # type: ignore[arg-type]
    used = assembly.names_in(training) | assembly.names_in(closing)
    helpers = [
        text for name, text in assembly.definitions_in(assembly.support_file("loop_helpers.py")).items() if name in used
    ]
    first_function = re.search(r"(?m)^def ", training)
    assert first_function
    body = "\n".join(
        [*constants, training[: first_function.start()], *helpers, training[first_function.start() :], closing]
    )
    used = assembly.names_in(body)
    known = {"contextlib": "import contextlib", **_IMPORTS, **loop.carried.imports}
    imports = assembly.library_imports(used & {"tf", "np"} - known.keys()) | {
        text for name, text in known.items() if name in used
    }
    return formatted(f'"""{title}"""\n\n{import_block(imports, assembly.OWN_MODULES)}\n\n{body}\n')
