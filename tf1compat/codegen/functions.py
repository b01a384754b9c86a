"""Adds a Map's decoder to the module, for one record at a time or for whole batches."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

import tensorflow as tf

from tf1compat.codegen import literals, user_helpers
from tf1compat.codegen.context import Context
from tf1compat.codegen.decoder import Decoder
from tf1compat.codegen.site import NotOnBatches
from tf1compat.codegen.sources import distinct
from tf1compat.engines import schedule
from tf1compat.graph import ops
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Map, Producer, Read, Stage, Zip


@dataclass(frozen=True)
class Function:
    name: str
    #: The lookup tables that it takes after the element.
    tables: tuple[str, ...]
    outputs: tuple[str, ...]

    def called_on(self, *arguments: str) -> str:
        return literals.call(self.name, *arguments, *self.tables)


def spells_batch_size(stage: Map, from_flags: Container[ops.Op]) -> bool:
    """Whether the ops after a batch may have its size as a constant, as in `tf.reshape(x, [batch_size, -1])`."""
    sizes = [earlier.size for earlier in stage.walk() if isinstance(earlier, Batch)]
    constants = [op.outputs[0] for op in stage.fragment.ops if op.type == "Const" and op.outputs[0].dtype.is_integer]
    constants = [tensor for tensor in constants if tensor.op not in from_flags]
    return bool(sizes) and any(sizes[-1] in tf.get_static_value(tensor).ravel()[:1] for tensor in constants)


def only_passes_on(stage: Map) -> bool:
    given, made = (
        ops.tensors_of(v for v in values if v is not None) for values in (stage.fragment.inputs, stage.fragment.outputs)
    )
    plain = all(op.type == "Identity" for op in stage.fragment.ops) and not any(stage.shapes)
    same = [ops.origin(tensor).name for tensor in given] == [ops.origin(tensor).name for tensor in made]
    return same and not stage.fragment.effects and len(stage.fragment.inputs) == len(stage.fragment.outputs) and plain


def write(
    context: Context,
    stage: Map,
    fragment: Fragment,
    inputs: list[str],
    keys: list[object] | None,
    batched: bool = False,
) -> Function:
    """With `keys`, the function returns a dict."""
    decoder = Decoder(fragment, inputs, context, batched)
    results = decoder.results(stage.shapes)
    for node, key in zip(results, keys or (), strict=False):
        node.preferred_name = key if isinstance(key, str) and node.text else node.preferred_name
    if any(isinstance(later, Filter) and later.source is stage for later in context.description.root.walk()):
        results[-1].preferred_name = context.name_of(fragment.outputs[-1]) or "keep"
    markers = [node.marker for node in results]
    decoder.top.result = literals.mapping(keys, markers) if keys else literals.sequence(markers)
    module = context.module
    whole = user_helpers.split_out(decoder.code, decoder.top, context.recording, module, batched)
    if whole:
        name = whole.name
    elif batched:
        name = "decode_batch"
    elif any(isinstance(earlier, Batch | Bucket) for earlier in stage.walk()):
        name = "finish_batch"
    else:
        calls_decode = any(node.text.startswith("decode(") for node in decoder.code.statements_under(decoder.top))
        name = "decode_record" if calls_decode else "decode"
    docstring = user_helpers.docstring(whole, batched) if whole else []
    name = user_helpers.define(decoder.code, decoder.top, name, docstring, module)
    return Function(name, tuple(decoder.tables), distinct([node.preferred_name for node in results]))


def can_vectorise(context: Context, stage: Map) -> bool:
    """Whether the decoder gives the same bits on a whole batch, and still reads well."""
    values = [*stage.fragment.outputs, *stage.fragment.input_tensors]
    if not stage.uniform or not _stackable(stage.source) or any(isinstance(v, tf.SparseTensor) for v in values):
        return False
    source = stage.source
    equal_lengths = isinstance(source, Read) and source.format.kind == "fixed" and not source.keys
    segments = schedule.split(stage.fragment, vector_front=True, vector_end=False, equal_lengths=equal_lengths)
    draws = any(ops.is_random(op) for op in stage.fragment.ops)
    if draws or [segment.mode for segment in segments] != [schedule.Mode.VECTOR]:
        return False
    try:
        Decoder(stage.fragment, ["value"] * len(stage.fragment.inputs), context, batched=True).results(stage.shapes)
    except NotOnBatches:
        return False
    return True


def _stackable(stage: Stage) -> bool:
    if isinstance(stage, Zip):
        return all(map(_stackable, stage.sources))
    if isinstance(stage, Read):
        return not stage.up_to
    dense = all(isinstance(value, tf.Tensor) and value.shape.is_fully_defined() for value in stage.element)
    return isinstance(stage, Producer) or (dense and bool(stage.element))
