"""`contrib.rnn`'s fused cells, which are called once on a whole [time, batch, features] sequence."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import rnn_grad  # noqa: F401 (registers BlockLSTM's gradient)
from tf_keras.src.layers.rnn.legacy_cells import LSTMStateTuple, RNNCell
from tf_keras.src.legacy_tf_layers.base import Layer

from tf1compat.legacy.contrib.aliases import Nest, Scope, TensorLike


class FusedRNNCell:
    """Called with inputs, and perhaps an initial state and lengths, it returns the outputs and the last state."""


class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell: RNNCell, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._is_dynamic = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: Nest,
        initial_state: Nest = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike = None,
        scope: Scope = None,
    ) -> tuple[Nest, Nest]:
        is_list = isinstance(inputs, list)
        options = {"initial_state": initial_state, "dtype": dtype, "sequence_length": sequence_length, "scope": scope}
        if self._is_dynamic:
            outputs, state = tf.nn.dynamic_rnn(self._cell, tf.convert_to_tensor(inputs), time_major=True, **options)
            return tf.unstack(outputs) if is_list else outputs, state
        outputs, state = tf.nn.static_rnn(self._cell, inputs if is_list else tf.unstack(inputs), **options)
        return outputs if is_list else tf.stack(outputs), state


def reverse_steps(steps: Nest, lengths: TensorLike) -> Nest:
    """Reverse a time-major sequence, leaving its padding at the end."""
    if isinstance(steps, list):
        return tf.unstack(reverse_steps(tf.stack(steps), lengths))
    return tf.reverse(steps, [0]) if lengths is None else tf.reverse_sequence(steps, lengths, 0, 1)


class TimeReversedFusedRNN(FusedRNNCell):
    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Nest,
        initial_state: Nest = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike = None,
        scope: Scope = None,
    ) -> tuple[Nest, Nest]:
        options = {"initial_state": initial_state, "dtype": dtype, "sequence_length": sequence_length, "scope": scope}
        outputs, state = self._cell(reverse_steps(inputs, sequence_length), **options)
        return reverse_steps(outputs, sequence_length), state


class LSTMBlockWrapper(Layer):
    """Deals with first states and lengths, for a subclass that has `num_units` and `_call_cell`."""

    def call(
        self,
        inputs: Nest,
        initial_state: Nest = None,
        dtype: tf.DType | None = None,
        sequence_length: TensorLike = None,
    ) -> tuple[Nest, LSTMStateTuple]:
        steps = tf.convert_to_tensor(inputs)
        if initial_state is None:
            batch_size = tf.dimension_value(steps.shape[1]) or tf.shape(steps)[1]
            initial_state = [tf.zeros([batch_size, self.num_units], dtype or steps.dtype)] * 2
        memories, outputs = self._call_cell(steps, *initial_state, dtype, sequence_length)
        if sequence_length is None:
            state = LSTMStateTuple(memories[-1], outputs[-1])
        else:
            lengths = tf.cast(sequence_length, tf.int32)
            mask = tf.transpose(tf.sequence_mask(lengths, tf.shape(steps)[0], outputs.dtype))
            outputs *= mask[..., None]
            ends = tf.stack([lengths, tf.range(tf.size(lengths))], 1)
            pairs = zip(initial_state, (memories, outputs), strict=True)
            state = LSTMStateTuple(*(tf.gather_nd(tf.concat([[first], rest], 0), ends) for first, rest in pairs))
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, state


class LSTMBlockFusedCell(LSTMBlockWrapper):
    """A whole LSTM in one op, with `LSTMCell`'s variables."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: bool | None = None,
        dtype: tf.DType | None = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self.num_units, self._use_peephole = num_units, use_peephole
        self._forget_bias, self._cell_clip = forget_bias, -1 if cell_clip is None else cell_clip

    def build(self, input_shape: Nest) -> None:
        width = int((input_shape[0] if isinstance(input_shape, list) else input_shape)[-1])
        self._kernel = self.add_weight("kernel", [width + self.num_units, 4 * self.num_units])
        self._bias = self.add_weight("bias", [4 * self.num_units], initializer=tf.zeros_initializer())
        if self._use_peephole:
            self._peepholes = [self.add_weight(f"w_{gate}_diag", [self.num_units]) for gate in "ifo"]
        self.built = True

    def _call_cell(
        self, steps: tf.Tensor, memory: tf.Tensor, output: tf.Tensor, dtype: tf.DType | None, lengths: TensorLike
    ) -> tuple[tf.Tensor, tf.Tensor]:
        wci, wcf, wco = self._peepholes if self._use_peephole else [tf.zeros([self.num_units], steps.dtype)] * 3
        count = tf.shape(steps)[0] if lengths is None else tf.reduce_max(lengths)
        block = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(count, tf.int64),
            x=steps,
            cs_prev=memory,
            h_prev=output,
            w=self._kernel,
            wci=wci,
            wcf=wcf,
            wco=wco,
            b=self._bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip,
            use_peephole=self._use_peephole,
        )
        return block.cs, block.h
