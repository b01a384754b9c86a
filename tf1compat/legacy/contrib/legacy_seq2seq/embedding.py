"""`contrib.legacy_seq2seq`'s models over symbols, with and without attention."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.legacy_seq2seq.decoders import rnn_decoder, tied_rnn_seq2seq
from tf1compat.legacy.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper, linear
from tf1compat.legacy.tf.old_cells import copy_cell


def attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[tf.Tensor], Any]:
    with tf.variable_scope(scope or "attention_decoder", dtype=dtype) as decoder_scope:
        width = int(attention_states.shape[2])
        heads = []
        for head in range(num_heads):
            keys = tf.tensordot(attention_states, tf.get_variable(f"AttnW_{head}", [1, 1, width, width])[0, 0], 1)
            heads.append((keys, tf.get_variable(f"AttnV_{head}", [width])))

        def attend(query: Any) -> list[tf.Tensor]:
            contexts = []
            for head, (keys, weights) in enumerate(heads):
                with tf.variable_scope(f"Attention_{head}"):
                    scores = tf.reduce_sum(weights * tf.tanh(keys + linear(query, width, True)[:, None]), 2)
                contexts.append(tf.reduce_sum(tf.nn.softmax(scores)[..., None] * attention_states, 1))
            return contexts

        state = initial_state
        outputs: list[tf.Tensor] = []
        contexts = attend(state) if initial_state_attention else [tf.zeros_like(attention_states[:, 0])] * num_heads
        for step, inputs in enumerate(decoder_inputs):
            if step:
                decoder_scope.reuse_variables()
                if loop_function:
                    with tf.variable_scope("loop_function", reuse=True):
                        inputs = loop_function(outputs[-1], step)
            output, state = cell(linear([inputs, *contexts], inputs.shape[1], True), state)
            with tf.variable_scope(tf.get_variable_scope(), reuse=initial_state_attention or None):
                contexts = attend(state)
            with tf.variable_scope("AttnOutputProjection"):
                outputs.append(linear([output, *contexts], output_size or cell.output_size, True))
    return outputs, state


def _embedded(
    symbols: Any, table_shape: tuple[int, int], projection: Any, feed_previous: bool, learns_from_previous: bool
) -> tuple[list[tf.Tensor], Any]:
    """Return the embedded inputs, and the function that replaces each with the last output's best symbol, if any."""
    table = tf.get_variable("embedding", table_shape)

    def embed_best(output: tf.Tensor, step: int) -> tf.Tensor:
        logits = output if projection is None else tf.nn.xw_plus_b(output, *projection)
        embedded = tf.nn.embedding_lookup(table, tf.argmax(logits, 1))
        return embedded if learns_from_previous else tf.stop_gradient(embedded)

    return [tf.nn.embedding_lookup(table, ids) for ids in symbols], embed_best if feed_previous else None


def embedding_rnn_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Any:
    with tf.variable_scope(scope or "embedding_rnn_decoder"):
        shape = num_symbols, embedding_size
        inputs, loop = _embedded(decoder_inputs, shape, output_projection, feed_previous, update_embedding_for_previous)
        return rnn_decoder(inputs, initial_state, cell, loop)


def embedding_attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with tf.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        shape = num_symbols, embedding_size
        inputs, loop = _embedded(decoder_inputs, shape, output_projection, feed_previous, update_embedding_for_previous)
        options = {"loop_function": loop, "initial_state_attention": initial_state_attention}
        return attention_decoder(inputs, initial_state, attention_states, cell, output_size, num_heads, **options)


def _encode(symbols: Any, cell: Any, num_symbols: int, embedding_size: int) -> Any:
    encoder = EmbeddingWrapper(copy_cell(cell), num_symbols, embedding_size)
    return tf.nn.static_rnn(encoder, symbols, dtype=tf.get_variable_scope().dtype)


def _decode(decoder: Callable[..., Any], feed_previous: Any) -> Any:
    """If the choice is a tensor, build the decoder both ways over the same variables."""
    if not tf.is_tensor(feed_previous):
        return decoder(feed_previous=feed_previous)

    def branch(feeds: bool) -> Any:
        with tf.variable_scope(tf.get_variable_scope(), reuse=None if feeds else True):
            return decoder(feed_previous=feeds, update_embedding_for_previous=False)

    return tf.cond(feed_previous, lambda: branch(True), lambda: branch(False), strict=True)


def embedding_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    with tf.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        arguments = decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        return _decode(functools.partial(embedding_rnn_decoder, *arguments), feed_previous)


def embedding_attention_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with tf.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        outputs, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        arguments = decoder_inputs, state, tf.stack(outputs, 1), cell, num_decoder_symbols, embedding_size, num_heads
        options = {"output_projection": output_projection, "initial_state_attention": initial_state_attention}
        return _decode(functools.partial(embedding_attention_decoder, *arguments, **options), feed_previous)


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    """The encoder and the decoder share one cell and one embedding."""
    if output_projection is None:
        cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)

    def model(feed_previous: bool, update_embedding_for_previous: bool = True) -> Any:
        symbols, shape = [*encoder_inputs, *decoder_inputs], (num_symbols, embedding_size)
        inputs, loop = _embedded(symbols, shape, output_projection, feed_previous, update_embedding_for_previous)
        read = len(encoder_inputs)
        return tied_rnn_seq2seq(inputs[:read], inputs[read:], cell, loop, tf.get_variable_scope().dtype)

    with tf.variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype):
        return _decode(model, feed_previous)


def one2many_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs_dict: dict[str, Any],
    enc_cell: Any,
    dec_cells_dict: dict[str, Any],
    num_encoder_symbols: int,
    num_decoder_symbols_dict: dict[str, int],
    embedding_size: int,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """One encoder, and a decoder for each task."""
    outputs, states = {}, {}
    with tf.variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype):
        _, state = _encode(encoder_inputs, enc_cell, num_encoder_symbols, embedding_size)
        for task, inputs in decoder_inputs_dict.items():
            symbols = num_decoder_symbols_dict[task]
            with tf.variable_scope(f"one2many_decoder_{task}"):
                cell = OutputProjectionWrapper(dec_cells_dict[task], symbols)
                decoder = functools.partial(embedding_rnn_decoder, inputs, state, cell, symbols, embedding_size)
                outputs[task], states[task] = _decode(decoder, feed_previous)
    return outputs, states


def one2many_with_one_cell(
    encoder_inputs: Any, decoder_inputs_dict: dict[str, Any], cell: Any, *args: Any, **options: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """`one2many_rnn_seq2seq` as in TensorFlow 0.x, where a cell held no weights and so one served for all."""
    cells = {task: copy_cell(cell) for task in decoder_inputs_dict}
    return one2many_rnn_seq2seq(encoder_inputs, decoder_inputs_dict, cell, cells, *args, **options)
