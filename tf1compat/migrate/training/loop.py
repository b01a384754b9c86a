"""Finds the script's training loop, and gives the new program's: the same if it can be carried, else a plain one."""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import Unsupported
from tf1compat.codegen import literals, script_source
from tf1compat.codegen.literals import call
from tf1compat.codegen.training import settings
from tf1compat.codegen.training.scope import BY_HAND
from tf1compat.graph import ops
from tf1compat.migrate.draft import expression, statement
from tf1compat.migrate.training import values
from tf1compat.migrate.training.carrying import Carried, Carrier
from tf1compat.migrate.training.flags import Flag, Flags
from tf1compat.migrate.training.observing import Frame, Observer
from tf1compat.migrate.training.runs import NotCarried, Run, Runs
from tf1compat.migrate.training.services import Services, services_of
from tf1compat.migrate.training.session_calls import SessionCalls
from tf1compat.migrate.training.values import Namespace

#: Calls before the loop that the new program makes too.
_SET_UP = re.compile(r"(?i)\b(seed|makedirs|mkdir)\(")
#: Calls before the loop that only served the graph, the session or the console.
_NEEDLESS = re.compile(
    r"(?i)^(print|\S*(log(ging|ger)?\.\w+|stdout\.\w+|start_queue_runners|set_random_seed|finalize|reset_default_graph"
    r"|add_to_collection|add_argument|DEFINE_\w+|set_defaults|reuse_variables"
    r"|add_graph|set_verbosity|filterwarnings|set_shape|sys\.path\.\w+|\.append|\.extend))$"
)
_STEP_FLAG = re.compile(
    r"(?i)^(max_?(number_of_|num_)?(steps?|iters?|iterations)|(num_|n_|train(ing)?_)(steps|iters|iterations)|iterations)$"
)


@dataclass
class Loop:
    """The body of the new program's `train` function, and what it needs."""

    body: list[ast.stmt]
    carried: Carried
    #: Whether it is the script's own loop.
    is_the_scripts: bool
    #: Whether it raises `StepsTaken` to stop.
    stops_by_raising: bool = False
    notes: list[str] = field(default_factory=list)


class Loops:
    def __init__(self, observer: Observer, runs: Runs, flags: dict[str, Flag]) -> None:
        self.observer, self.runs, self.flags, self.training = observer, runs, flags, runs.training
        self.services: Services = services_of(observer.stack)
        step = self.runs.graph.get_collection("global_step") or [
            v.source for v in self.training.variables if v.name == "global_step"
        ]
        counted = [each.global_step for each in self.training.optimizers if each.global_step]
        self._step = next((v.source for v in self.training.variables if v.name in counted), next(iter(step), None))
        self._why: list[str] = []
        self._extra: dict[str, Run] = {}
        should_stop = "False" if self.services.last_step is None else f"{self._step_source()} >= {self._last_step()}"
        self.calls = SessionCalls(runs, observer.feeds, flags, should_stop)
        self._frames = [each for each in observer.stack if each.is_users]
        self._stack = _namespaces(self._frames)
        update = next(run for run in self.training.runs if run.updates).updates[0]
        self._building = {(place.invocation.code, place.line) for place in runs.stack(update)}

    def write(self) -> Loop:
        found = None if self.services.owns_loop else self._find()
        loop, reason = self._carry(*found) if found else (None, "")
        if not loop:
            self._why = [f"The loop was given up because {reason}."] if reason else []
            loop = self._plain()
            if found:
                loop.carried.left_out[found[0].place(found[1][0])] = (
                    f"the whole loop, which a plain one replaces, since {reason}"
                )
        loop.carried.left_out |= self.services.left_out | self._before_loop(loop.carried)
        loop.carried.runs += self._extra.values()
        return loop

    def give_up(self, runs: list[Run], reason: str) -> bool:
        """Leave out some runs from now on. False if none of them can be."""
        if (summaries := self._extra.get("summaries")) and summaries in runs:
            del self._extra["summaries"]
            self.runs.lost_summaries |= {each.op: ops.location(each.op) for each in summaries.outputs[0].values()}
            return True
        return self.calls.refuse(runs, reason)

    # The script's own loop.

    def _find(self) -> tuple[Namespace, list[ast.stmt]] | None:
        """The outermost loop around the first step that does not build the graph too, with all that follows it."""
        for frame, where in zip(self._frames, self._stack, strict=True):
            definition = script_source.definition_of(frame.frame.f_code)
            block = definition.body if definition else []
            after: list[ast.stmt] = []
            while here := next((each for each in block if frame.line in script_source.lines_of(each)), None):
                after = [*values.flattened(block[block.index(here) + 1 :]), *after]
                builds = any((frame.frame.f_code, line) in self._building for line in script_source.lines_of(here))
                loops = [
                    each
                    for each in ast.walk(here)
                    if isinstance(each, ast.For | ast.While) and frame.line in script_source.lines_of(each)
                ]
                if loops and not builds and isinstance(here, ast.For | ast.While | ast.Try):
                    where.earlier = [each for each in where.earlier if (each.end_lineno or 0) < here.lineno]
                    where.body = [here, *after]
                    return where, where.body
                after = [] if isinstance(here, ast.For | ast.While) else after
                block = _block_at(here, frame.line)
        return None

    def _carry(self, top: Namespace, region: list[ast.stmt]) -> tuple[Loop | None, str]:
        if _only_runs(region[0]):
            is_monitored = any(
                "_HookedSession" in type(v).__name__ for each in self.observer.stack for v in each.values.values()
            )
            if is_monitored and not any(each.is_setting or each.source is None for each in self.training.inputs):
                self.services.owns_loop = True
                return dataclasses.replace(self._plain(), is_the_scripts=True), ""
        self.calls.keeps_batch = self._summary_run() is not None
        set_up: list[tuple[ast.stmt, Namespace]] = [
            (each, where)
            for where in self._stack[: self._stack.index(top) + 1]
            for each in where.earlier
            if isinstance(each, ast.Expr | ast.If) and _SET_UP.search(ast.unparse(each))
        ]
        body, carried = Carrier(self.calls, self._stack, top, region).carry(set_up)
        regular = {run.updates for run in self.training.runs if run.updates}
        made = [run for run in carried.runs if run.trains]
        if not all(any(run.writes >= set(updates) for run in made) for updates in regular):
            around = [Location(each.frame.f_code.co_filename, each.line) for each in self._frames]
            causes = [carried.dropped_with[line] for line in around if line in carried.dropped_with]
            place = next(iter(causes or carried.left_out), self.training.location)
            reason = (place and carried.left_out.get(place)) or "its training run was not found"
            return None, f"at {place}, {reason}"
        loop = Loop(body, carried, is_the_scripts=True)
        needed = {run for run in made if any(run.writes >= set(updates) for updates in regular)}
        covers = [
            (new, is_top)
            for new, runs, is_top in carried.loops
            if all(any(r.writes == n.writes for r in runs) for n in needed)
        ]
        if not covers:
            return None, "its training runs are not in one loop"
        step_loop, is_top = covers[0]
        step_loop.body += map(statement, self._services())
        is_outermost = not any(step_loop is not other and step_loop in ast.walk(other) for other, _, _ in carried.loops)
        _limit(step_loop, loop, is_outermost=is_top and is_outermost, is_top=is_top)
        if self.services.more_steps is not None:
            carried.before.append(statement(f"first_step = {self._step_source()}"))
        is_finite = any(ops.kind(op) in ops.COUNTERS for op in self.runs.graph.get_operations())
        if self.services.ends_with_data and is_finite:
            position = next(index for index, each in enumerate(body) if step_loop in ast.walk(each))
            ending: Any = statement("with contextlib.suppress(tf.errors.OutOfRangeError): pass")
            ending.body, body[position] = [body[position]], ending
        loop.body += map(statement, self._last_save())
        return loop, ""

    def _before_loop(self, carried: Carried) -> dict[Location, str]:
        """The calls that the script made for their effect on its way to the loop."""
        found, places = {}, self.runs.recording.places
        building = {
            (each.invocation.code.co_filename, each.line) for place in set(places.values()) for each in place.stack()
        }
        ran = {place for place in self.observer.feeds if place} | {
            place for place in self.observer.preset.values() if place
        }
        for where in self._stack:
            for each in (node for earlier in where.earlier for node in _statements_in(earlier, where)):
                lines = [Location(where.filename, line) for line in script_source.lines_of(each)]
                if (
                    isinstance(each, ast.Expr)
                    and isinstance(each.value, ast.Call)
                    and not carried.lines.intersection(lines)
                ):
                    name = ast.unparse(each.value.func)
                    if name.endswith(".restore"):
                        found[lines[0]] = "restoring a checkpoint is now done by --restore"
                    elif not (_NEEDLESS.match(name) or building.intersection(lines) or ran.intersection(lines)):
                        found[lines[0]] = f"`{name[-40:]}(...)`, which came before training"
        return found

    # A plain loop.

    def _plain(self) -> Loop:
        carried, lines = Carried(), []
        losses: list[tuple[str, bool]] = []
        self.calls.keeps_batch = self._summary_run() is not None
        for position, described in enumerate(self.training.runs):
            fed = self._constant_feeds(position)
            try:
                effects = [each.op if isinstance(each, tf.Tensor) else each for each in described.writes]
                run, _ = self.runs.add(effects, list(fed), self.runs.name_of(described.fetches[-1]), shares=True)
            except NotCarried as error:
                raise Unsupported(
                    f"{described.location}: the training run can't be written, since {error}", BY_HAND
                ) from None
            carried.runs.append(run)
            batches = [f"{self.runs.iterators[each]}.get_next()" for each in run.batches]
            if self.calls.keeps_batch and batches and run.trains:
                batches[0] = f"(batch := {batches[0]})"
            names = [
                self._loss_name(each, losses) if any(each is loss for loss in run.losses) else "_"
                for each in run.outputs
            ]
            source = run.source(batches, {self.runs.feed_name(tensor): text for tensor, text in fed.items()})
            lines.append(f"{', '.join(names)} = {source}" if set(names) - {"_"} else source)
        has_step = self._step is not None and self._step.op.name in {
            each.global_step for each in self.training.optimizers
        }
        last = self._last_step()
        first = self._step_source() if has_step else "0"
        loop = Loop([], carried, is_the_scripts=self.services.owns_loop)
        if last is None:
            loop.notes.append(
                "The number of steps could not be told. Training goes on until the data ends, or for --steps."
            )
        elif self.services.last_step is None:
            loop.notes.append(f"The plain loop takes --{last.removeprefix('flags.')} for its number of steps.")
        shown = ", ".join(
            f"{name} {{float(tf.reduce_mean({name})):.4f}}" if not is_scalar else f"{name} {{{name}:.4f}}"
            for name, is_scalar in losses
        )
        every, printing = settings.source_of(self._log_steps()), f"print(f'step {{step}}: {shown}')"
        lines.append(printing if every == "1" else f"if step % {every} == 0:\n    {printing}")
        if self.services.stops_at_nan and losses:
            lines.append(f"tf.debugging.check_numerics({losses[0][0]}, 'the loss is not finite')")
        lines += self._services("step")
        end = f"{last or 'sys.maxsize'} if flags.steps is None else first_step + flags.steps"
        inner = "\n".join(f"        {line}" for text in lines for line in text.split("\n"))
        source = f"first_step = {first}\nlast_step = {end}\n"
        source += f"try:\n    for step in range(first_step + 1, last_step + 1):\n{inner}\n"
        source += "except tf.errors.OutOfRangeError:\n    print('The data has ended.')"
        loop.body = [*ast.parse(source).body, *map(statement, self._last_save())]
        if not self.services.folder and not self.services.owns_loop:
            loop.notes.append("The plain loop saves no checkpoint unless it is given --save-v1.")
        return loop

    def _loss_name(self, loss: tf.Tensor, known: list[tuple[str, bool]]) -> str:
        name = self.runs.name_of(loss)
        name = name if "loss" in name or "cost" in name else "loss"
        name = name if name not in dict(known) else f"{name}_{len(known) + 1}"
        known.append((name, loss.shape.rank == 0))
        return name

    def _constant_feeds(self, position: int) -> dict[tf.Tensor, str]:
        """A plain loop can feed only what never changed."""
        run, found = self.training.runs[position], {}
        for each in (each for each in run.inputs if each.source is None and each.is_used):
            seen: list[Any] = [
                call.values.get(each.tensor.name) for step in self.training.steps for call in step if call.run is run
            ]
            if not each.is_setting or any(not np.array_equal(value, seen[0]) for value in seen):
                raise Unsupported(
                    f"{run.location}: the loop feeds {each.name} from Python, and could not be carried over",
                    *self._why,
                    BY_HAND,
                )
            found[each.tensor] = literals.array(seen[0])
        return found

    def _last_step(self) -> str | None:
        if self.services.more_steps is not None:
            return f"first_step + {settings.source_of(self.services.more_steps)}"
        if self.services.last_step is not None:
            return settings.source_of(self.services.last_step)
        # The flag must be one that the loop's own function read.
        definitions = {
            each.frame.f_code.co_filename: script_source.definition_of(each.frame.f_code) for each in self._frames[-2:]
        }
        text = "\n".join(ast.unparse(each) for each in definitions.values() if isinstance(each, ast.FunctionDef))
        text = text or "\n".join(ast.unparse(each) for where in self._stack for each in where.body)
        named = [name for name, flag in self.flags.items() if _STEP_FLAG.match(name) and type(flag.value) is int]
        named = [name for name in named if re.search(rf"\.{name}\b", text)]
        return f"flags.{named[0]}" if len(named) == 1 and not self.services.owns_loop else None

    def _log_steps(self) -> Any:
        named = [
            flag for name, flag in self.flags.items() if re.search(r"(log|display|progress|print)_(freq|every)", name)
        ]
        is_unset = self.services.log_steps == Services.log_steps and len(named) == 1 and type(named[0].value) is int
        return (
            settings.traced(named[0].value, f"flags.{named[0].name}", frozenset())
            if is_unset and named[0].value
            else self.services.log_steps
        )

    # What a Supervisor or the hooks did.

    def _step_source(self) -> str:
        if self._step is None:
            return "0"
        if "step" not in self._extra:
            self._extra["step"], _ = self.runs.add(self._step, [], "step", shares=False)
        return f"int({self._extra['step'].source([], {})})"

    def folder(self) -> str | None:
        """Source for the folder that the script's services wrote to."""
        named = [name for name, flag in self.flags.items() if flag.value == self.services.folder]
        return self.services.folder and (f"flags.{named[0]}" if len(named) == 1 else repr(str(self.services.folder)))

    def _summary_run(self) -> Run | None:
        """The method for the summaries that a service wrote, if they need no more than the step's own batch."""
        if "summaries" not in self._extra and self.services.summary is not None and self.services.folder:
            summary, self.services.summary = self.services.summary, None
            try:
                run, _ = self.runs.add(summary, [], "summaries", shares=False)
            except NotCarried:
                self.runs.lost_summaries[summary.op] = None
                return None
            trained = next(each for each in self.training.runs if each.updates)
            first = next((each.source for each in trained.inputs if each.source), None)
            given = {each.tensor.name for each in trained.inputs if each.source is first}
            if run.outputs[0] and not run.writes and len(run.batches) <= 1 and run.method.given <= given:
                self._extra["summaries"] = run
            elif run.outputs[0]:
                self.runs.lost_summaries |= {tensor.op: ops.location(tensor.op) for tensor in summary.op.inputs}
        return self._extra.get("summaries")

    def _save(self, step: str) -> str:
        path = f"os.path.join({self.folder()}, {self.services.checkpoint_name!r})"
        return call("checkpoints.save", path, step, keep=self.services.keep)

    def _services(self, step: str | None = None) -> list[str]:
        services, lines = self.services, []
        if services.folder and (run := self._summary_run()):
            step = step or self._step_source()
            is_due = f"{step} % {settings.source_of(services.summary_steps or 100)} == 0"
            if services.summary_seconds:
                is_due = f"is_due('summaries', {settings.source_of(services.summary_seconds)})"
            writing = call(
                "write_summaries",
                f"writer_for({self.folder()})",
                run.source(["batch"][: len(run.batches)], {}),
                step,
            )
            lines.append(f"if {is_due}:\n    {writing}")
        if services.folder and (services.save_steps or services.save_seconds):
            step = step or self._step_source()
            is_due = f"time.monotonic() - checkpoints.saved_at >= {settings.source_of(services.save_seconds)}"
            is_due = f"{step} % {settings.source_of(services.save_steps)} == 0" if services.save_steps else is_due
            lines.append(f"if {is_due}:\n    {self._save(step)}")
        return lines

    def _last_save(self) -> list[str]:
        is_saving = self.services.folder and (
            self.services.save_steps or self.services.save_seconds or self.services.owns_loop
        )
        return [self._save(self._step_source())] if is_saving else []


def _namespaces(frames: list[Frame]) -> list[Namespace]:
    found: list[Namespace] = []
    for index, each in enumerate(frames):
        frame = each.frame
        definition = script_source.definition_of(frame.f_code)
        is_module = frame.f_locals is frame.f_globals
        where = Namespace(
            None if is_module else frame.f_code,
            frame.f_code.co_filename,
            frame.f_globals,
            frame.f_globals if is_module else each.values | dict(frame.f_locals),
            list(_earlier(definition.body if definition else [], each.line)),
            at_start=each.values | each.attributes,
            line=each.line,
        )
        if found and isinstance(definition, ast.FunctionDef):
            caller = script_source.definition_of(frames[index - 1].frame.f_code)
            calls = [node for node in ast.walk(caller) if isinstance(node, ast.Call)] if caller else []
            for node in (node for node in calls if frames[index - 1].line in script_source.lines_of(node)):
                callee = found[-1].value(node.func)
                if getattr(callee, "__code__", None) is frame.f_code:
                    where.caller = found[-1]
                    where.arguments = values.arguments_of(node, definition, hasattr(callee, "__self__")) or {}
        found.append(where)
    return found


def _block_at(compound: ast.stmt, line: int) -> list[ast.stmt]:
    blocks = [getattr(compound, part, []) for part in ("body", "orelse", "finalbody")]
    return next((block for block in blocks if any(line in script_source.lines_of(each) for each in block)), [])


def _earlier(block: list[ast.stmt], line: int) -> Iterator[ast.stmt]:
    """The statements that come before a line, in its own block and in those around it."""
    for each in block:
        if line in script_source.lines_of(each):
            yield from _earlier(_block_at(each, line), line)
            return
        yield from values.flattened([each])


def _statements_in(outer: ast.stmt, where: Namespace) -> Iterator[ast.stmt]:
    """A statement and those inside it, but for the branches that a flag's text ruled out."""
    if isinstance(outer, ast.FunctionDef | ast.ClassDef):
        return
    yield outer
    inside = [each for each in ast.iter_child_nodes(outer) if isinstance(each, ast.stmt)]
    if isinstance(outer, ast.If) and (is_taken := _mode_test(outer.test, where)) is not None:
        inside = outer.body if is_taken else outer.orelse
    for inner in inside:
        yield from _statements_in(inner, where)


def _mode_test(test: ast.expr, where: Namespace) -> bool | None:
    """The answer to a test such as `FLAGS.mode == "export"`. None for any other."""
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Eq)):
        return None
    is_flag = isinstance(test.left, ast.Attribute) and Flags.holds_flags(where.value(test.left.value))
    text = getattr(test.comparators[0], "value", None)
    return where.value(test.left) == text if is_flag and isinstance(text, str) else None


def _only_runs(loop: ast.stmt) -> bool:
    """Whether a loop is `while not session.should_stop(): session.run(op)`, which leaves everything to hooks."""
    return (
        isinstance(loop, ast.While)
        and len(loop.body) == 1
        and isinstance(loop.body[0], ast.Expr)
        and "should_stop" in ast.unparse(loop.test)
    )


def _limit(step_loop: Any, loop: Loop, is_outermost: bool, is_top: bool) -> None:
    """Make the loop obey --steps."""
    is_range = (
        isinstance(step_loop, ast.For)
        and isinstance(step_loop.iter, ast.Call)
        and ast.unparse(step_loop.iter.func) == "range"
        and len(step_loop.iter.args) < 3
    )
    if is_outermost and is_range:
        *start, stop = map(ast.unparse, step_loop.iter.args)
        step_loop.iter = expression(
            call("range", *start, f"({stop}) if flags.steps is None else {' + '.join([*start, 'flags.steps'])}")
        )
    elif is_outermost and isinstance(step_loop, ast.For):
        step_loop.iter = expression(f"itertools.islice({ast.unparse(step_loop.iter)}, flags.steps)")
    else:
        loop.carried.before.insert(0, statement("steps_taken = itertools.count()"))
        if is_outermost and ast.unparse(step_loop.test) == "True":
            step_loop.test = expression("next(steps_taken) != flags.steps")
        elif is_outermost:
            step_loop.test = expression(
                f"({ast.unparse(step_loop.test)}) if flags.steps is None else next(steps_taken) < flags.steps"
            )
        else:
            loop.stops_by_raising = not is_top
            step_loop.body.insert(
                0, statement(f"if next(steps_taken) == flags.steps:\n    {'return' if is_top else 'raise StepsTaken'}")
            )
