"""`CudnnLSTM` and its like, and the objects that save their buffers as ordinary cells' variables."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.training.saving.saveable_object import SaveableObject, SaveSpec
from tf_keras.src.legacy_tf_layers.base import Layer

from tf1compat.legacy.contrib.aliases import Function, TensorLike
from tf1compat.legacy.contrib.cudnn_rnn import kinds
from tf1compat.legacy.contrib.cudnn_rnn.stack import Stack

UNIDIRECTION, BIDIRECTION = "unidirectional", "bidirectional"
LINEAR_INPUT = "linear_input"


class _Saveable(SaveableObject):
    kind: kinds.Tanh

    def __init__(
        self,
        opaque_params: tf.Variable,
        num_layers: int,
        num_units: int,
        input_size: int,
        input_mode: str = LINEAR_INPUT,
        direction: str = UNIDIRECTION,
        scope: tf.VariableScope | str | None = None,
        name: str = "cudnn_rnn_saveable",
    ) -> None:
        self._buffer = opaque_params
        self._stack = Stack(self.kind, num_layers, num_units, input_size, input_mode, direction)
        scope = scope.name if isinstance(scope, tf.VariableScope) else scope
        names = [f"{scope}/{saved}" if scope else saved for saved in self._stack.saved_names()]
        pairs = zip(self._stack.to_saved(opaque_params), names, strict=True)
        super().__init__(tf.identity(opaque_params), [SaveSpec(tensor, "", saved) for tensor, saved in pairs], name)

    def restore(self, restored_tensors: list[tf.Tensor], restored_shapes: None) -> tf.Tensor:
        return tf.assign(self._buffer, self._stack.from_saved(restored_tensors), validate_shape=False)


class CudnnLSTMSaveable(_Saveable):
    kind = kinds.LSTM()


class CudnnGRUSaveable(_Saveable):
    kind = kinds.GRU()


class CudnnRNNTanhSaveable(_Saveable):
    kind = kinds.Tanh()


class CudnnRNNReluSaveable(_Saveable):
    kind = kinds.Relu()


class _Model:
    """The form that the classes had up to 1.4, where the caller makes the buffer and passes it to each call."""

    def __init__(
        self,
        kind: kinds.Tanh,
        num_layers: int,
        num_units: int,
        input_size: int,
        input_mode: str = LINEAR_INPUT,
        direction: str = UNIDIRECTION,
        dtype: tf.DType = tf.float32,
        dropout: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._stack = Stack(kind, num_layers, num_units, input_size, input_mode, direction)
        self.num_layers, self.num_units, self.input_size = num_layers, num_units, input_size
        self.input_mode, self.direction, self.rnn_mode = input_mode, direction, kind.mode
        self._dropout, self._seed = dropout, seed or None

    def params_size(self) -> tf.Tensor:
        return tf.constant(self._stack.size())

    def params_to_canonical(self, params: TensorLike) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        return self._stack.split(params)

    def canonical_to_params(self, weights: list[TensorLike], biases: list[TensorLike]) -> tf.Tensor:
        return self._stack.join(weights, biases)

    def __call__(self, *args: Any, **options: Any) -> tuple[tf.Tensor, ...]:
        states = ("input_h", "input_c")[: self._stack.kind.states]
        given = dict(zip(("input_data", *states, "params", "is_training"), args, strict=False)) | options
        dropout = self._dropout if given.get("is_training", True) else 0.0
        starts, lengths = [given[name] for name in states], given.get("sequence_lengths")
        outputs, ends = self._stack.run(given["params"], given["input_data"], starts, lengths, dropout, self._seed)
        return outputs, *ends


class _CudnnRNN(Layer):
    """Its one variable is the buffer, `opaque_kernel`."""

    saveable_class: type[_Saveable]

    def __new__(cls, *args: Any, **options: Any) -> Any:
        if "input_size" in options or (len(args) > 2 and not isinstance(args[2], str)):
            return _Model(cls.saveable_class.kind, *args, **options)
        return super().__new__(cls)

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = LINEAR_INPUT,
        direction: str = UNIDIRECTION,
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: tf.DType = tf.float32,
        kernel_initializer: Function | None = None,
        bias_initializer: Function | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        self.num_layers, self.num_units, self.input_mode, self.direction = num_layers, num_units, input_mode, direction
        self.rnn_mode, self.num_dirs = self.saveable_class.kind.mode, 2 if direction == BIDIRECTION else 1
        self._dropout, self._seed = dropout, seed
        self._kernel_initializer = kernel_initializer or tf.glorot_uniform_initializer(seed)
        self._bias_initializer = bias_initializer or tf.zeros_initializer()

    def state_shape(self, batch_size: TensorLike) -> tuple[list[TensorLike], ...]:
        shape = [self.num_layers * self.num_dirs, batch_size, self.num_units]
        return (shape,) * self.saveable_class.kind.states

    def build(self, input_shape: tf.TensorShape) -> None:
        self.input_size = int(tf.TensorShape(input_shape).with_rank(3)[2])
        sizes = self.num_layers, self.num_units, self.input_size, self.input_mode, self.direction
        self._stack = Stack(self.saveable_class.kind, *sizes)
        self.canonical_weight_shapes, self.canonical_bias_shapes = self._stack.shapes()
        dtype = tf.as_dtype(self.dtype)

        def first_value(*shape: Any, **options: Any) -> tf.Tensor:
            kernels = [self._kernel_initializer(shape, dtype=dtype) for shape in self.canonical_weight_shapes]
            biases = [self._bias_initializer(shape, dtype=dtype) for shape in self.canonical_bias_shapes]
            return self._stack.join(kernels, biases)

        # A script may call `build` itself, outside the layer's scope.
        self._set_scope(None)
        with tf.variable_scope(self._scope, auxiliary_name_scope=False) as scope:
            self.kernel = self.add_weight("opaque_kernel", [self._stack.size()], dtype, first_value)
        name = f"{self.kernel.op.name}_saveable"
        saveables = tf.get_collection_ref(tf.GraphKeys.SAVEABLE_OBJECTS)
        self.saveable = next((each for each in saveables if each.name == name), None)
        if self.saveable is None:
            with tf.init_scope():
                self.saveable = self.saveable_class(self.kernel, *sizes, scope, name)
            saveables.append(self.saveable)
        self.built = True

    def call(
        self,
        inputs: tf.Tensor,
        initial_state: tuple[tf.Tensor, ...] | None = None,
        sequence_lengths: TensorLike = None,
        time_major: bool = True,
        training: bool = True,
    ) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        def in_order(tensor: tf.Tensor) -> tf.Tensor:
            return tensor if time_major else tf.transpose(tensor, [1, 0, 2])

        steps = in_order(inputs)
        if initial_state is None:
            batch_size = tf.dimension_value(steps.shape[1]) or tf.shape(steps)[1]
            starts = [tf.zeros(shape, steps.dtype) for shape in self.state_shape(batch_size)]
        else:
            starts = [in_order(part) for part in initial_state]
        dropout = self._dropout if training else 0.0
        outputs, ends = self._stack.run(self.kernel, steps, starts, sequence_lengths, dropout, self._seed)
        return in_order(outputs), tuple(map(in_order, ends))


class CudnnLSTM(_CudnnRNN):
    saveable_class = CudnnLSTMSaveable


class CudnnGRU(_CudnnRNN):
    saveable_class = CudnnGRUSaveable


class CudnnRNNTanh(_CudnnRNN):
    saveable_class = CudnnRNNTanhSaveable


class CudnnRNNRelu(_CudnnRNN):
    saveable_class = CudnnRNNReluSaveable


class RNNParamsSaveable(SaveableObject):
    """Saves a buffer as its kernels and biases, as up to 1.3. From 1.3 the model itself was the first argument."""

    def __init__(self, *args: Any, name: str = "params_canonical", **options: Any) -> None:
        given = [arg for arg in args if not isinstance(arg, _Model)]
        names = "params_to_canonical", "canonical_to_params", "param_variables", "name"
        named = {"name": name, **dict(zip(names, given, strict=False)), **options}
        self._join, (self._buffer,) = named["canonical_to_params"], tf.nest.flatten(named["param_variables"])
        kernels, biases = named["params_to_canonical"](self._buffer)
        specs = [SaveSpec(part, "", f"{named['name']}/{index}") for index, part in enumerate([*kernels, *biases])]
        super().__init__(tf.identity(self._buffer), specs, named["name"])

    def restore(self, restored_tensors: list[tf.Tensor], restored_shapes: None) -> tf.Tensor:
        half = len(restored_tensors) // 2
        buffer = self._join(restored_tensors[:half], restored_tensors[half:])
        return tf.assign(self._buffer, buffer, validate_shape=False)
