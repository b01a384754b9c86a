"""Decides which of the script's functions stay functions, which become layers, and who owns each variable.

A function that uses variables becomes a layer class, and calls of it that use the same variables become one instance.
A function is inlined into its caller if it holds part of the training step, or shares a variable with code outside it.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import TypeAlias

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.codegen.invocations import Invocation, Place
from tf1compat.codegen.module import Module, identifier
from tf1compat.codegen.training.layers import Layer, LayerUse
from tf1compat.codegen.training.scope import PASSES_ON, Scope
from tf1compat.codegen.training.tracing import position
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op

#: Attributes that a Keras model, or the Trainer, has already.
_TAKEN = """
    activity_regularizer add_loss add_variable add_weight autocast build built call compile compiled compute_loss
    distribute_strategy dtype evaluate export fit flags history input input_spec inputs jit_compile layers losses loss
    metrics name optimizer output outputs path predict predict_step quantize save stop_training summary test_step
    train_step trainable trainable_variables trainable_weights training variables weights
"""
TAKEN_ATTRIBUTES = frozenset(_TAKEN.split())
_SAYS_NOTHING = {"main", "train", "run", "<module>", "run_training", "build", "build_model", "build_graph"}
_AUTOMATIC_NAME = re.compile(
    r"(conv\w*d(_transpose)?|Conv|dense|fully_connected|batch_normalization|BatchNorm|Variable|\w+_cell)(_\d+)?"
)


@dataclass(eq=False)
class Instance:
    """A layer that stands for one or more calls of a function of the script's. The Trainer is the outermost."""

    invocations: list[Invocation]
    owner: Instance | None = None
    #: What it holds, each with its attribute, in the order of first use.
    members: dict[Member, str] = field(default_factory=dict)


#: A bare op is a variable that belongs to no layer.
Member: TypeAlias = "Instance | Layer | Op"


class Structure:
    def __init__(self, scope: Scope, uses: list[LayerUse]) -> None:
        self.scope, self.uses = scope, uses
        #: Stands for all the code that ends up in the Trainer's methods.
        self.root = Invocation(compile("", "", "exec"), {}, None)
        self.layer_of = {v: layer for use in uses for layer in use.layers for v in layer.weights.values()}
        covered = {op for use in uses for op in use.ops}
        self._reads: list[tuple[Op, Layer | Op]] = [(use.last_op, layer) for use in uses for layer in use.layers]
        self._reads += [(op, self.layer_of.get(v, v)) for op, v in scope.reads() if op not in covered]
        self._reads.sort(key=lambda read: position(read[0]))
        self._inlined: set[Invocation] = set()
        #: The network that a script builds at its top level, and the ops and calls that were moved into it.
        self._network: Invocation | None = None
        self._moved: set[Op | Invocation] = set()
        #: The ops and calls that were taken out of a model, since they belong to its loss.
        self._hoisted: set[Op | Invocation] = set()
        self._inline_steps()
        self._separate_losses()
        while self._inline_sharers() or self._inline_rivals() or self._inline_wrappers():
            pass
        self._gather_network()
        self.trainer = Instance([self.root])
        self.instance_of = self._instances()
        self.owner_of: dict[Member, Instance] = {}
        self._place_members()

    # Where things are.

    def home(self, op: Op) -> Invocation:
        """The call in whose body `op` is written."""
        if op in self._moved and self._network:
            return self._network
        if op in self.scope.penalties or op in self._hoisted or op not in self.scope.places:
            return self.root
        return self._kept(self.scope.places[op].invocation)

    def parent(self, invocation: Invocation) -> Invocation:
        if invocation in self._moved and self._network:
            return self._network
        if invocation in self._hoisted:
            return self.root
        return self._kept(invocation.caller and invocation.caller.invocation)

    def chain(self, invocation: Invocation) -> list[Invocation]:
        """The calls that lead to `invocation`, from the root to itself."""
        found = [invocation]
        while found[-1] is not self.root:
            found.append(self.parent(found[-1]))
        return found[::-1]

    def origin_comment(self, members: Iterable[Op], invocation: Invocation, module: Module) -> list[str]:
        """If `module` asks for it, a comment that names the lines of `invocation` during which these ops were made."""
        if not module.origins:
            return []
        own = self.root if self.is_network(invocation) else invocation
        stacks = filter(None, map(self.scope.recording.stack, members))
        places = (next((each for each in stack if self._kept(each.invocation) is own), stack[0]) for stack in stacks)
        return module.origins.naming(Location(each.invocation.code.co_filename, each.line) for each in places)

    def is_network(self, invocation: Invocation) -> bool:
        return invocation is self._network

    def _kept(self, invocation: Invocation | None) -> Invocation:
        around = self._around(invocation)
        return next((each for each in around if each not in self._inlined and _is_plain_function(each.code)), self.root)

    def _around(self, invocation: Invocation | None) -> Iterator[Invocation]:
        """A call and those that it is still inside of, innermost first."""
        for each in _callers(invocation):
            yield each
            if each in self._hoisted:
                return

    def names_in(self, invocation: Invocation) -> dict[str, str]:
        """The script's variable for each tensor, in a call and in those that were inlined into it."""
        return self._names[self.root if invocation is self._network else invocation]

    def path(self, member: Member) -> list[Member]:
        """The members that lead from the Trainer to `member`."""
        owner = self.owner_of[member]
        return [member] if owner is self.trainer else [*self.path(owner), member]

    # Inlining.

    def _inline_steps(self) -> None:
        scope, places = self.scope, self.scope.places
        at_root = [op for call in scope.step_calls for op in call.ops[:1]]
        at_root = [op for op in at_root if op not in scope.penalties]
        gradients = [op for call in scope.step_calls for op in call.ops if op in scope.needed]
        at_root += ops.descendants(gradients, scope.needed) & scope.forward
        at_root += [
            op for op in scope.forward if steps.writes_variable(op) and steps.written_variable(op) in scope.trainable
        ]
        # A function that only works on counters, such as a schedule, has no weights of its own to be a layer for.
        at_root += [
            op for op, member in self._reads if isinstance(member, tf.Operation) and not self._is_weight(member)
        ]
        self._inline_around(at_root)
        # An input function is not worth keeping for the reshape or two that are left of it.
        work = Counter(place.invocation for op in scope.forward if _is_work(op) for place in scope.recording.stack(op))
        queues = (op for op in places if ops.kind(op) in ops.QUEUES)
        builders = {place.invocation for op in queues for place in scope.recording.stack(op)}
        self._inlined.update(each for each in builders if work[each] <= 2)
        # The branch of a `tf.cond` is written as a nested function already.
        for call in scope.recording.calls:
            for body in filter(lambda body: body.span, call.bodies):
                around = {
                    place.invocation for place in scope.recording.stack(scope.recording.operations[call.span[-1]])
                }
                stack = scope.recording.stack(scope.recording.operations[body.span[-1]])
                self._inlined.update([place.invocation for place in stack if place.invocation not in around][-1:])

    def _inline_around(self, members: list[Op]) -> None:
        places = self.scope.places
        for invocation in {places[op].invocation for op in members if op in places and op not in self._hoisted}:
            self._inlined.update(self._around(invocation))

    def _separate_losses(self) -> None:
        """Take the lines that use labels or penalties out of the models, which then map inputs to predictions."""
        scope = self.scope
        weighted = [op for op, _ in self._reads if self.home(op) is not self.root]
        network = steps.needed_ops(weighted, scope.given).union(*(use.ops for use in self.uses))
        labels = scope.given - {tensor.name for op in network for tensor in op.inputs}
        others = scope.forward - scope.penalties
        penalized = [op for op in others if any(tensor.op in scope.penalties for tensor in op.inputs)]
        labelled = [op for op in others if any(t.name in labels and t.shape.rank != 0 for t in op.inputs)]
        models = {each for op in weighted for each in self.chain(self.home(op))[1:]}
        self._hoisted = self._lines_after(penalized + labelled, models, network)
        self._inline_around(penalized)

    def _lines_after(self, first: list[Op], models: set[Invocation], network: set[Op]) -> set[Op | Invocation]:
        """The ops and calls on the models' lines from `first` on. Empty if they can't be told from `network`."""
        line_of: dict[Op, Place] = {}
        part_of: dict[Op, Op | Invocation] = {}
        for op in self.scope.forward - self.scope.penalties:
            stack = self.scope.recording.stack(op)
            if (depth := next((n for n, each in enumerate(stack) if each.invocation in models), None)) is not None:
                line_of[op], part_of[op] = stack[depth], stack[depth - 1].invocation if depth else op
        members: set[Op] = set()
        while fresh := ops.descendants([*first, *members], self.scope.forward).union(first) - members:
            lines = {line_of[op] for op in fresh if op in line_of}
            members |= fresh | {op for op, line in line_of.items() if line in lines and op not in network}
        parts = {part_of[op] for op in members if op in part_of}
        branching = {line_of[op] for op in members if op.type in ops.SWITCHES and op in line_of}
        is_entangled = any(part_of[op] in parts or line_of[op] in branching for op in network & line_of.keys())
        return set() if is_entangled else parts

    def _inline_wrappers(self) -> bool:
        """Inline the outermost calls that only pass their arguments on to one model. False if there are none."""
        identities = self._identities()
        contents: dict[Invocation, set[object]] = defaultdict(set)
        for op in self.scope.forward:
            if _is_work(op) and len(chain := self.chain(self.home(op))) > 1:
                contents[chain[1]].add(identities.get(chain[2]) if len(chain) > 2 else None)
        wrappers = {each for each, inner in contents.items() if len(inner) == 1 and None not in inner}
        self._inlined |= wrappers
        return bool(wrappers)

    def _is_weight(self, variable: Op) -> bool:
        source = self.scope.variables.get(variable)
        is_array = source is not None and bool(source.shape.rank)
        return variable in self.scope.trainable or (is_array and variable not in self.scope.local)

    def _identities(self) -> dict[Invocation, object]:
        """For each call that uses variables, a value that is equal for calls of one instance."""
        used: dict[Invocation, set[Layer | Op]] = defaultdict(set)
        for op, member in self._reads:
            for invocation in self.chain(self.home(op))[1:]:
                used[invocation].add(member)
        keys = {each: (each.code, len(self.chain(each)) if _recurs(each) else 0) for each in used}
        return {self.root: None} | {each: (keys[each], frozenset(members)) for each, members in used.items()}

    def _inline_sharers(self) -> bool:
        """Inline the innermost of the calls that share a layer, a variable or an instance. False if none do."""
        identities = self._identities()
        users: dict[object, set[Invocation]] = defaultdict(set)
        for op, member in self._reads:
            users[member].add(self.home(op))
        for invocation, identity in identities.items():
            if identity:
                users[identity].add(self.parent(invocation))
        sharers: set[Invocation] = set()
        for invocations in users.values():
            # The Trainer can reach any layer through its attributes.
            inner = invocations - {self.root}
            if len({identities[each] for each in inner}) > 1:
                depth = max(len(self.chain(each)) for each in inner)
                sharers.update(each for each in inner if len(self.chain(each)) == depth)
        self._inlined |= sharers
        return bool(sharers)

    @functools.cached_property
    def _network_reads(self) -> list[tuple[Op, Layer | Op]]:
        """The uses of layers and weights, but for those that come after an update, or only serve to clip a weight."""
        scope = self.scope
        updates = [op for call in scope.step_calls for op in call.ops if op in scope.needed]
        writes = [
            op for op in scope.forward if steps.writes_variable(op) and steps.written_variable(op) in scope.trainable
        ]
        fetched = (tensor for method in scope.methods for tensor in method.fetched if tensor.op not in writes)
        clipping = steps.needed_ops(writes, scope.given) - steps.needed_ops([*updates, *fetched], scope.given)
        others = ops.descendants([*updates, *writes], scope.needed) | clipping
        return [(op, x) for op, x in self._reads if op not in others and (isinstance(x, Layer) or self._is_weight(x))]

    def _inline_rivals(self) -> bool:
        """Inline the calls that use a layer which the top level uses too. False if none do.

        A class that builds its own training step is inlined, and its second instance, for validation, must follow.
        """
        direct = {member for op, member in self._network_reads if self.home(op) is self.root}
        rivals = {self.home(op) for op, member in self._network_reads if member in direct} - {self.root}
        self._inlined |= rivals
        return bool(rivals)

    def _gather_network(self) -> None:
        """Where the script calls layers at its top level, make one model of them and of all that leads to them."""
        scope, weighted = self.scope, [op for op, _ in self._network_reads]
        direct = [op for op in weighted if self.home(op) is self.root]
        if not direct:
            return
        members = steps.needed_ops(weighted, scope.given)
        counters = [op for op in members if ops.kind(op) in ops.VARIABLES and not self._is_weight(op)]
        members -= ops.descendants(counters, members) - ops.descendants(weighted, members) - set(weighted)
        moved: set[Op | Invocation] = set()
        while True:
            chains = {op: self.chain(self.home(op)) for op in members}
            calls = {chain[1] for chain in chains.values() if len(chain) > 1} - moved
            if not calls:
                break
            # A call moves as a whole, and so must whatever its other ops need.
            moved |= calls
            inside = [op for op in scope.forward if calls.intersection(self.chain(self.home(op)))]
            members |= steps.needed_ops(inside, scope.given)
        moved.update(op for op, chain in chains.items() if len(chain) == 1 and op not in scope.penalties)
        moved.update(op for use in self.uses if use.last_op in moved for op in use.ops)
        common = [set(_callers(scope.places[op].invocation)) for op in direct]
        named = next(each for each in _callers(scope.places[direct[0]].invocation) if all(each in c for c in common))
        name = "model" if name_of(named) in _SAYS_NOTHING or not name_of(named).isidentifier() else name_of(named)
        self._network, self._moved = Invocation(named.code.replace(co_name=name), {}, None, values=named.values), moved

    # Instances and their members.

    def _instances(self) -> dict[Invocation, Instance]:
        instances: dict[object, Instance] = {None: self.trainer}
        found = {}
        for invocation, identity in self._identities().items():
            found[invocation] = instances.setdefault(identity, Instance([]))
            if identity:
                found[invocation].invocations.append(invocation)
        return found

    def _place_members(self) -> None:
        self._names: dict[Invocation, dict[str, str]] = defaultdict(dict)
        every = {each for invocation, _ in self.scope.places.values() for each in _callers(invocation)}
        for invocation in sorted(
            every, key=lambda each: (-len(list(_callers(each))), each.code.co_filename, each.code.co_firstlineno)
        ):
            self._names[self._kept(invocation)] |= invocation.variables
        for op in (each for each in self._hoisted if isinstance(each, tf.Operation)):
            named = self.scope.places[op].invocation.variables
            self._names[self.root] |= {each.name: named[each.name] for each in op.outputs if each.name in named}
        first_use: dict[Member, Op] = {}
        for op, read in sorted(self._reads, key=lambda read: self.home(read[0]) is self.root):
            member: Member = read
            for invocation in reversed(self.chain(self.home(op))):
                if member not in self.owner_of or (
                    self.owner_of[member] is self.trainer and invocation is not self.root
                ):
                    self.owner_of[member] = self.instance_of[invocation]
                    first_use[member] = op
                member = self.instance_of[invocation]
        by_function: dict[CodeType, list[tuple[Instance, Member]]] = defaultdict(list)
        for member in sorted(first_use, key=lambda member: position(first_use[member])):
            owner = self.owner_of[member]
            by_function[owner.invocations[0].code].append((owner, member))
            if isinstance(member, Instance):
                member.owner = owner
        for members in by_function.values():
            self._name_members(members, first_use)

    def _name_members(self, members: list[tuple[Instance, Member]], first_use: dict[Member, Op]) -> None:
        """Members that come from the same line of a function get the same attribute in all its instances."""
        seen: Counter[object] = Counter()
        places: dict[object, list[tuple[Instance, Member]]] = defaultdict(list)
        for owner, member in members:
            place = self._lines_to(first_use[member], owner), _generic_name(member)
            seen[owner, place] += 1
            places[place, seen[owner, place]].append((owner, member))
        taken = set(TAKEN_ATTRIBUTES)
        for same in places.values():
            own = {self._own_name(member, owner) for owner, member in same}
            preferred = (own.pop() if len(own) == 1 else None) or _generic_name(same[0][1])
            suffix = "variable" if isinstance(same[0][1], tf.Operation) else "layer"
            name = identifier(f"{preferred}_{suffix}" if preferred in TAKEN_ATTRIBUTES else preferred, taken)
            taken.add(name)
            for owner, member in same:
                owner.members[member] = name

    def _lines_to(self, op: Op, owner: Instance) -> tuple[int, ...]:
        """The line of the owner's function from which `op` was made, and those of the calls inlined there."""
        stack = self.scope.recording.stack(op)
        return tuple(place.line for place in stack if self._kept(place.invocation) in owner.invocations)

    def _own_name(self, member: Member, owner: Instance) -> str | None:
        """The name that the script gave: a variable's Python name, or the scope that a layer's variables share."""
        names = [variable.name.split("/") for variable in self.variables_in(member)]
        if isinstance(member, tf.Operation):
            python_name = self.names_in(owner.invocations[0]).get(member.outputs[0].name)
            name = python_name or word_for(member)
        elif isinstance(member, Instance) and owner is self.trainer:
            return None
        else:
            shared = _common_start([name[:-1] for name in names])
            around = _common_start([variable.name.split("/")[:-1] for variable in self._all_variables(owner)])
            is_only = owner.owner is self.trainer and len(self._all_variables(owner)) == len(names)
            name = shared[-1] if len(shared) > len(around) or (shared and is_only) else ""
        return None if _AUTOMATIC_NAME.fullmatch(name) or not name[:1].isalpha() else snake_case(name)

    def _all_variables(self, instance: Instance) -> list[Op]:
        return [v for member, owner in self.owner_of.items() if owner is instance for v in self.variables_in(member)]

    def variables_in(self, member: Member) -> list[Op]:
        """The script's variables that a member holds, however deep."""
        if isinstance(member, Instance):
            return self._all_variables(member)
        return list(member.weights.values()) if isinstance(member, Layer) else [member]


def _is_work(op: Op) -> bool:
    return op.type not in (*PASSES_ON, "Const", "NoOp") and ops.kind(op) not in ops.VARIABLES


def _callers(invocation: Invocation | None) -> Iterator[Invocation]:
    """A call and all those around it, innermost first."""
    while invocation:
        yield invocation
        invocation = invocation.caller and invocation.caller.invocation


def _is_plain_function(code: CodeType) -> bool:
    """False for a lambda, a comprehension, a generator, and the top level of a module or a class."""
    is_function = code.co_flags & inspect.CO_OPTIMIZED and not code.co_flags & inspect.CO_GENERATOR
    return bool(is_function) and code.co_name.isidentifier()


def name_of(invocation: Invocation) -> str:
    """A function's name, or for a constructor, a `__call__` or a `build`, its class's."""
    if invocation.name.strip("_") in ("init", "call", "build", "build_graph"):
        for value in list(invocation.globals.values()):
            if (
                isinstance(value, type)
                and getattr(vars(value).get(invocation.name), "__code__", None) is invocation.code
            ):
                return value.__name__
    return invocation.name.strip("_") or "block"


def _recurs(invocation: Invocation) -> bool:
    return sum(each.code == invocation.code for each in _callers(invocation)) > 1


def _common_start(paths: list[list[str]]) -> list[str]:
    found = []
    for parts in zip(*paths, strict=False):
        if len(set(parts)) > 1:
            break
        found.append(parts[0])
    return found


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


def _generic_name(member: Member) -> str:
    if isinstance(member, Instance):
        return re.sub(r"^(create|build|make|add)_(?=[a-z])", "", snake_case(name_of(member.invocations[0])))
    if isinstance(member, Layer):
        return member.kind
    return word_for(member)


def word_for(variable: Op) -> str:
    """A name for a variable that no Python variable of the script's held."""
    *scopes, name = (re.sub(r"_\d+$", "", part) for part in variable.name.split("/"))
    if moment := re.search(r"moments(?:_\d+)?/Squeeze(_1)?/ExponentialMovingAverage$", variable.name):
        return "moving_variance" if moment[1] else "moving_mean"
    if name in ("avg", "ExponentialMovingAverage") and scopes:
        return f"{snake_case(scopes[-1])}_average"
    return "weight" if name in ("Variable", "weights") else snake_case(name)
