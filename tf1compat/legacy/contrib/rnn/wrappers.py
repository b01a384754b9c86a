"""The cells of `contrib.rnn` that wrap another cell."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.compiler.xla import jit
from tf_keras.src.layers.rnn.legacy_cells import RNNCell

from tf1compat.legacy.contrib.aliases import Nest


def linear(
    args: Any,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
    *,
    bias_start: float | None = None,
    scope: Any = None,
) -> tf.Tensor:
    """One affine map of all of `args` side by side. Up to 1.1 the fourth argument was the bias's first value."""
    inputs = tf.concat(tf.nest.flatten(args), 1)
    start = bias_initializer if bias_start is None else bias_start
    with tf.variable_scope(scope or tf.get_variable_scope()):
        outputs = inputs @ tf.get_variable("kernel", [inputs.shape[1], output_size], inputs.dtype, kernel_initializer)
        if not bias:
            return outputs
        initializer = start if callable(start) else tf.constant_initializer(start or 0.0)
        return tf.nn.bias_add(outputs, tf.get_variable("bias", [output_size], inputs.dtype, initializer))


class Linear:
    """`linear` as an object, which makes its variables once. TensorFlow 1.4 put it in `linear`'s place."""

    def __init__(
        self,
        args: Nest,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        inputs = tf.concat(tf.nest.flatten(args), 1)
        self._weights = tf.get_variable("kernel", [inputs.shape[1], output_size], inputs.dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            initializer = bias_initializer or tf.zeros_initializer()
            self._biases = tf.get_variable("bias", [output_size], inputs.dtype, initializer)

    def __call__(self, args: Nest) -> tf.Tensor:
        outputs = tf.matmul(tf.concat(tf.nest.flatten(args), 1), self._weights)
        return outputs if self._biases is None else tf.nn.bias_add(outputs, self._biases)


class _Wrapper(RNNCell):
    """Has the sizes and the first state of the cell that it wraps."""

    def __init__(self, cell: Any, reuse: bool | None) -> None:
        super().__init__(_reuse=reuse)
        self._cell = cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)


class OutputProjectionWrapper(_Wrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: bool | None = None) -> None:
        super().__init__(cell, reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


class InputProjectionWrapper(_Wrapper):
    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: bool | None = None
    ) -> None:
        super().__init__(cell, reuse)
        self._width, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(linear(inputs, self._width, True)), state)


class EmbeddingWrapper(_Wrapper):
    def __init__(
        self, cell: Any, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: bool | None = None
    ) -> None:
        super().__init__(cell, reuse)
        self._table_shape, self._initializer = (embedding_classes, embedding_size), initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        initializer = self._initializer or tf.get_variable_scope().initializer or unit_variance
        table = tf.get_variable("embedding", self._table_shape, tf.nest.flatten(state)[0].dtype, initializer)
        return self._cell(tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


class HighwayWrapper(_Wrapper):
    """Lets learned gates mix the cell's input into its output."""

    def __init__(self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell, None)
        self._coupled, self._carry_bias = couple_carry_transform_gates, carry_bias_init

    def _mix(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        def gate(name: str, bias: float) -> tf.Tensor:
            width = inputs.shape[-1]
            weights = tf.get_variable(f"{name}_w", [width, width])
            biases = tf.get_variable(f"{name}_b", [width], initializer=tf.constant_initializer(bias))
            return tf.sigmoid(tf.nn.xw_plus_b(inputs, weights, biases))

        carry = gate("carry", self._carry_bias)
        return inputs * carry + outputs * (1 - carry if self._coupled else gate("transform", -self._carry_bias))

    def __call__(self, inputs: Nest, state: Nest, scope: Any = None) -> tuple[Nest, Nest]:
        outputs, state = self._cell(inputs, state, scope=scope)
        return tf.nest.map_structure(self._mix, inputs, outputs), state


class CompiledWrapper(_Wrapper):
    """Marks the cell's ops for XLA."""

    def __init__(self, cell: RNNCell, compile_stateful: bool = False) -> None:
        super().__init__(cell, None)
        self._compile_stateful = compile_stateful

    def __call__(self, inputs: Nest, state: Nest, scope: Any = None) -> tuple[Nest, Nest]:
        def is_compiled(node: tf.NodeDef) -> bool:
            return self._compile_stateful or not tf.get_default_graph().op_def_for_type(node.op).is_stateful

        with jit.experimental_jit_scope(is_compiled):
            return self._cell(inputs, state, scope=scope)


class AttentionCellWrapper(RNNCell):
    """Attends to its own last `attn_length` outputs. Its state is the cell's, the attention, and those outputs."""

    def __init__(
        self,
        cell: RNNCell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        if attn_length <= 0:
            raise ValueError(f"attn_length must be positive, not {attn_length}")
        if tf.nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError("The cell's state is a tuple, so state_is_tuple must be True.")
        self._cell, self._length, self._input_size = cell, attn_length, input_size
        self._size = attn_size or cell.output_size
        self._key_size, self._state_is_tuple = attn_vec_size or self._size, state_is_tuple

    @property
    def _sizes(self) -> tuple[Nest, int, int]:
        return self._cell.state_size, self._size, self._size * self._length

    @property
    def state_size(self) -> Nest:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> int:
        return self._size

    def _attend(self, query: Nest, memory: tf.Tensor) -> tf.Tensor:
        with tf.variable_scope("attention"):
            keys = tf.tensordot(memory, tf.get_variable("attn_w", [1, 1, self._size, self._key_size])[0, 0], 1)
            weights = tf.get_variable("attn_v", [self._key_size])
            scores = tf.reduce_sum(weights * tf.tanh(keys + linear(query, self._key_size, True)[:, None]), 2)
        return tf.reduce_sum(tf.nn.softmax(scores)[..., None] * memory, 1)

    def call(self, inputs: tf.Tensor, state: Nest) -> tuple[tf.Tensor, Nest]:
        state, attention, memory = state if self._state_is_tuple else tf.split(state, self._sizes, 1)
        memory = tf.reshape(memory, [-1, self._length, self._size])
        output, state = self._cell(linear([inputs, attention], self._input_size or inputs.shape[1], True), state)
        attention = self._attend(state, memory)
        with tf.variable_scope("attn_output_projection"):
            output = linear([output, attention], self._size, True)
        memory = tf.reshape(tf.concat([memory[:, 1:], output[:, None]], 1), [-1, self._length * self._size])
        parts = state, attention, memory
        return output, parts if self._state_is_tuple else tf.concat(parts, 1)
