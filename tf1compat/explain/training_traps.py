"""The ways in which the obvious Keras 3 port of this very training step would train differently.

Each rule says what the script does. The cure comes from the table that `compare --training` uses for the same trap.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.training.description import Optimizer, Role, Training, Variable
from tf1compat.training.lifting import variable_read_by
from tf1compat.training.traps import TRAPS

_KERAS_EPSILON, _KERAS_NORM_MOMENTUM, _KERAS_SLOPE = 1e-7, 0.99, 0.3
_SKIP_ABSENT_ROWS = ("Momentum", "RMSProp", "Adadelta", "Ftrl", "LazyAdam")
_MOST_PLACES = 3


class Found(NamedTuple):
    """A trap that applies. `key` is one of `TRAPS`."""

    key: str
    place: Location | None
    fact: str


class _Step:
    """A training step, with the sets of ops that several rules ask about."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.given = {each.tensor.name for each in training.inputs}
        self.losses = [loss for objective in training.objectives for loss in objective.losses]
        #: From the batch to the losses.
        self.forward = [op for op in ops.in_order(self.behind(*self.losses)) if not steps.is_gradient(op)]
        self.by_name = {variable.name: variable for variable in training.variables}

    def behind(self, *tensors: tf.Tensor) -> set[Op]:
        """The ops that these tensors' values are computed from, without those that only have to run first."""
        start = [tensor.op for tensor in tensors if tensor.name not in self.given]
        return ops.reachable(start, lambda op: [tensor.op for tensor in op.inputs if tensor.name not in self.given])

    def variables_behind(self, tensor: tf.Tensor) -> list[Variable]:
        return [self.by_name[op.name] for op in self.behind(tensor) if op.name in self.by_name]

    def constant(self, tensor: tf.Tensor | None) -> float | None:
        value = None if tensor is None or tensor.name in self.given else tf.get_static_value(ops.origin(tensor))
        return float(value) if value is not None and not getattr(value, "ndim", 0) else None


def found_in(training: Training) -> list[Found]:
    step = _Step(training)
    return list(dict.fromkeys(found for rule in _RULES for found in rule(step)))


def as_sentences(traps: list[Found]) -> list[str]:
    """One for each fact, with the lines at which it holds."""
    places: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
    for key, place, fact in traps:
        places[key, fact] += [str(place)] if place else []
    sentences = []
    for (key, fact), named in places.items():
        where = ", ".join(named[:_MOST_PLACES])
        if len(named) > _MOST_PLACES:
            where += f" and {len(named) - _MOST_PLACES} more"
        sentences.append(f"{where or 'The step'}: {fact} {TRAPS[key].cure}")
    return sentences


def _differs(value: float | None, default: float) -> bool:
    return value is not None and not math.isclose(value, default, rel_tol=1e-4)


def _layers(step: _Step) -> Iterator[Found]:
    for op in step.forward:
        for key, fact in _of_op(op, step):
            yield Found(key, ops.location(op), fact)


def _of_op(op: Op, step: _Step) -> Iterator[tuple[str, str]]:
    if op.type == "RandomUniform" and "dropout" in op.name.lower():
        yield "dropout", "The step has dropout. A keep_prob is the share kept, and Keras's rate the share dropped."
    elif op.type == "LeakyRelu" and _differs(op.get_attr("alpha"), _KERAS_SLOPE):
        yield "layer-defaults", f"The slope is {op.get_attr('alpha'):.3g}, and LeakyReLU's default is {_KERAS_SLOPE}."
    elif op.type in ("Relu", "MaxPool", "AvgPool") and _is_slims(op):
        yield (
            "layer-defaults",
            "slim's layers default to ReLU, SAME convolution and pooling at stride 2; Keras's don't.",
        )
    elif op.type in ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"):
        if not op.get_attr("half_pixel_centers") and not _repeats_pixels(op):
            yield "resize", "This resize has no half-pixel centres, which Keras's layers and tf.image.resize have."
    elif op.type == "LRN":
        yield "lrn", "Keras has no local response normalisation, and this one does not divide alpha by its window."
    elif op.type == "Conv2DBackpropInput" and _has_odd_output(op):
        yield "conv-transpose", "output_shape is not input * stride, which is what Conv2DTranspose would give."
    elif op.name.endswith("/CheckSeqLen"):
        yield "sequence-length", "Past sequence_length this RNN outputs zeros, and a masked Keras RNN does not."
    elif op.type.endswith("SoftmaxCrossEntropyWithLogits") or op.name.endswith("logistic_loss"):
        yield "from-logits", "This cross-entropy takes logits, and Keras's take probabilities unless told."
    elif op.name.endswith("labels_stop_gradient"):
        if any(variable.role is Role.WEIGHT for variable in step.variables_behind(op.outputs[0])):
            yield "label-gradient", "The labels come from trained variables, and this op sends them no gradient."
    elif op.type == "L2Loss":
        yield "l2-factor", "This penalty is half the sum of squares, and Keras's L2 is the whole sum."
    elif op.type == "Sum" and _is_summed_loss(op):
        yield "loss-reduction", "This loss sums every number, where Keras's `sum` first takes the mean of each row."
    elif op.name.endswith("num_present/Equal") and step.constant(op.inputs[0]) is None:
        yield "loss-reduction", "tf.losses divides by the number of nonzero weights, and Keras by the batch size."


def _is_summed_loss(op: Op) -> bool:
    """Whether `op` ends a loss of `tf.losses` with Reduction.SUM, over rows of several numbers."""
    is_loss = any(each is op.outputs[0] for each in op.graph.get_collection(tf.compat.v1.GraphKeys.LOSSES))
    return is_loss and (op.inputs[0].shape.rank or 0) > 1


def _is_slims(op: Op) -> bool:
    return any("tf_slim" in frame.filename for frame in op.traceback or ())


def _sizes(tensor: tf.Tensor) -> list[int]:
    """Height and width, if both are known."""
    if tensor.shape.rank != 4 or not tensor.shape[1:3].is_fully_defined():
        return []
    return tensor.shape.as_list()[1:3]


def _repeats_pixels(resize: Op) -> bool:
    """Nearest-neighbour enlargement by a whole factor is the same under either rule."""
    pairs = list(zip(_sizes(resize.inputs[0]), _sizes(resize.outputs[0]), strict=False))
    is_nearest = resize.type == "ResizeNearestNeighbor" and not resize.get_attr("align_corners")
    return is_nearest and bool(pairs) and all(new % old == 0 for old, new in pairs)


def _has_odd_output(op: Op) -> bool:
    sizes = zip(_sizes(op.inputs[2]), op.get_attr("strides")[1:3], _sizes(op.outputs[0]), strict=False)
    return op.get_attr("padding") == b"SAME" and any(old * stride != new for old, stride, new in sizes)


def _weights(step: _Step) -> Iterator[Found]:
    trainable = {variable.op.name for variable in step.training.graph.get_collection("trainable_variables")}
    used = {op.name for op in step.forward}
    tables = {op.name for use in step.forward if "Gather" in use.type if (op := variable_read_by(use.inputs[0]))}
    for variable in step.training.variables:
        name, place = variable.name.lower(), variable.location
        if variable.name not in used:
            continue
        if variable.role is Role.FIXED and variable.name in trainable:
            yield Found("not-trained", place, "These variables are trainable, but no optimizer is given them.")
        if "lstm" in name and name.endswith(("kernel", "weights")):
            yield Found("lstm", place, "This LSTM's gates are i, c, f, o, and it adds forget_bias at every step.")
        if name.endswith(("/gates/kernel", "/gates/weights")):
            yield Found("gru", place, "This GRU's gates are r, z, and it resets before the product.")
        is_drawn = any(map(ops.is_random, ops.ancestors([variable.source.initial_value.op])))
        if is_drawn and len(variable.shape) == 1:
            yield Found("initializer", place, "This vector starts at random, where a Keras bias starts at zero.")
        elif is_drawn and variable.name in tables:
            yield Found("initializer", place, "Keras's Embedding would start uniform within 0.05, whatever this does.")


def _batch_norms(step: _Step) -> Iterator[Found]:
    normalisers = collections.defaultdict(list)
    for op in step.forward:
        if ops.kind(op) == "FusedBatchNorm" or (op.type == "Rsqrt" and "batchnorm" in op.name):
            normalisers[ops.location(op)].append(op)
    for mean in step.training.variables:
        scope, _, word = mean.name.rpartition("/")
        place = mean.location
        if word != "moving_mean" or place not in normalisers:
            continue
        in_training = [op for op in normalisers[place] if _uses_batch_statistics(op)]
        fused = [op for op in in_training if op.type != "Rsqrt"]
        if f"{scope}/gamma" not in step.by_name:
            yield Found("batch-norm-scale", place, "This batch norm has no gamma, and Keras's has one.")
        if any(op.get_attr("epsilon") < ops.LEAST_FUSED_EPSILON * 1.0001 for op in fused):
            yield Found("batch-norm-epsilon", place, f"The fused op raises its epsilon to {ops.LEAST_FUSED_EPSILON}.")
        if not in_training:
            yield Found("batch-norm-mode", place, "This batch norm uses its moving statistics even while training.")
        elif mean.role is Role.FIXED:
            yield Found("update-ops", place, "UPDATE_OPS never run, so the moving statistics stay as they started.")
        else:
            if fused:
                yield Found("batch-norm-variance", place, "It is fused, so it averages variance * n / (n - 1).")
            if _differs(momentum := _momentum_of(mean, step), _KERAS_NORM_MOMENTUM):
                fact = f"Its statistics decay by {momentum:.5g}, and Keras's by {_KERAS_NORM_MOMENTUM}."
                yield Found("batch-norm-momentum", place, fact)


def _uses_batch_statistics(op: Op) -> bool:
    if op.type != "Rsqrt":
        return bool(op.get_attr("is_training"))
    return not any(map(variable_read_by, op.inputs[0].op.inputs))


def _momentum_of(mean: Variable, step: _Step) -> float | None:
    """Read it from `mean -= (mean - batch_mean) * (1 - momentum)`."""
    for write in step.training.needed.intersection(steps.writes_to(mean.source.op)):
        product = ops.origin(write.inputs[1]).op
        if product.type == "Mul" and (share := step.constant(product.inputs[1])):
            return 1 - share
    return None


def _losses(step: _Step) -> Iterator[Found]:
    for loss in step.losses:
        if loss.shape.rank and loss.shape.num_elements() != 1:
            fact = "The loss is no scalar, so `minimize` sums it. Keras would take its mean."
            yield Found("loss-reduction", ops.location(loss.op), fact)
    counted = set(step.forward)
    for penalty in step.training.graph.get_collection("regularization_losses"):
        # A Keras-style layer makes its penalty anew when asked, so look for any penalty on the same variables.
        owners = {variable.source.op for variable in step.variables_behind(penalty)} & counted
        if owners and penalty.op not in counted and not any(_is_penalised(op, counted) for op in owners):
            fact = "This regularizer is never added to the loss, and a compiled Keras model would add it."
            yield Found("penalty-counted", ops.location(penalty.op), fact)


def _is_penalised(variable: Op, forward: set[Op]) -> bool:
    sizes = (op for op in forward if op.type in ("L2Loss", "Square", "Abs"))
    return any(variable_read_by(op.inputs[0]) is variable for op in sizes)


def _optimizers(step: _Step) -> Iterator[Found]:
    for optimizer in step.training.optimizers:
        for key, fact in (*_of_update_rule(optimizer, step), *_of_rate(optimizer, step)):
            yield Found(key, optimizer.location, fact)


def _of_update_rule(optimizer: Optimizer, step: _Step) -> Iterator[tuple[str, str]]:
    kind, epsilon = optimizer.kind, step.constant(optimizer.settings.get("epsilon"))
    if _differs(epsilon, _KERAS_EPSILON):
        yield "epsilon", f"{kind}'s epsilon is {epsilon:.3g} here, and {_KERAS_EPSILON} in Keras."
    elif kind == "Adagrad":
        yield "epsilon", f"Adagrad's epsilon is 0 here, and {_KERAS_EPSILON} in Keras."
    if kind == "RMSProp":
        yield "rmsprop-start", "RMSProp's mean square starts at 1, and in Keras at 0."
        if _differs(decay := step.constant(optimizer.settings.get("decay")), 0.9):
            yield "rmsprop-decay", f"RMSProp's decay is {decay:.5g}, and Keras ignores an argument of that name."
    if kind in ("AdamW", "MomentumW"):
        yield "weight-decay", "The weights decay by weight_decay * w, which Keras multiplies by the rate."
    if kind == "Adam" and sum(other.kind == "Adam" for other in step.training.optimizers) > 1:
        yield "adam-step-count", "There are several Adam updates, and each Adam object counts its own."
    if any(isinstance(gradient, tf.IndexedSlices) for gradient in optimizer.gradients.values()):
        if kind != "GradientDescent":
            yield "sparse-repeats", f"A gradient is sparse, and {kind} sums its repeated rows first. Keras does not."
        if kind in _SKIP_ABSENT_ROWS:
            yield "sparse-absent-rows", f"{kind} leaves alone the rows that a batch lacks, and Keras moves them."
        values = [gradient.values for gradient in optimizer.gradients.values() if hasattr(gradient, "values")]
        if any("global_norm" in op.name for op in step.behind(*values)):
            yield "clipping", "The global norm is of the sparse slices, before their repeated rows are summed."


def _of_rate(optimizer: Optimizer, step: _Step) -> Iterator[tuple[str, str]]:
    rate = optimizer.settings.get("learning_rate")
    if rate is None or step.constant(rate) is not None:
        return
    counters = [variable for variable in step.variables_behind(rate) if _counts(variable, rate)]
    if counters and all(counter.role is Role.FIXED for counter in counters):
        yield "step-never-advances", f"The rate follows {counters[0].name}, which no step advances."
        return
    if counters:
        yield "learning-rate", f"The rate follows {counters[0].name}."
        if sum(other.global_step == counters[0].name for other in step.training.optimizers) > 1:
            yield "shared-global-step", f"Several updates add to {counters[0].name} in one pass of the loop."
    if optimizer.kind == "Momentum":
        yield (
            "momentum-includes-rate",
            "The rate can change, and Keras's momentum keeps old gradients at their old rate.",
        )


def _counts(variable: Variable, rate: tf.Tensor) -> bool:
    """Whether a schedule reads this as its step. A variable that is the rate itself is assigned by the script."""
    is_integer = variable.source.dtype.is_integer
    return variable.role is Role.COUNTER or is_integer or ("step" in variable.name and not variable_read_by(rate))


def _averages(step: _Step) -> Iterator[Found]:
    for average in step.training.averages:
        fact = "These averages start at their variables' initial values, and Keras's `use_ema` after the first step."
        yield Found("moving-average", ops.location(average.write), fact)


_RULES: tuple[Callable[[_Step], Iterator[Found]], ...] = (
    _layers,
    _weights,
    _batch_norms,
    _losses,
    _optimizers,
    _averages,
)
