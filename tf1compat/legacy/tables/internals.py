"""Names under `tensorflow.python` that have moved. Old scripts import them, and so does tf-slim."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

_PYTHON = "tensorflow.python"
_V1 = "tensorflow:compat.v1"
_LAYERS = "tf_keras.src.legacy_tf_layers"
_ESTIMATOR = f"{OURS}.tf.estimator:internal"

MODULES = {
    _PYTHON: (f"{_PYTHON}:", "tensorflow"),
    **{f"tensorflow.{name}": (f"tensorflow.{name}:",) for name in ("core", "tools")},
    **{
        f"{_PYTHON}.layers.{name}": (f"{_LAYERS}.{name}:",)
        for name in ("base", "convolutional", "core", "normalization", "pooling")
    },
    f"{_PYTHON}.layers.layers": ("tensorflow.compat.v1.layers",),
    f"{_PYTHON}.keras": ("tensorflow.keras", "tf_keras.src:"),
    f"{_PYTHON}.keras.utils": ("tensorflow.keras.utils", "tf_keras.src.utils:"),
    **aliases(
        f"{_PYTHON}.keras.layers",
        "advanced_activations convolutional core embeddings merge noise normalization pooling recurrent wrappers",
        "tensorflow.keras.layers",
    ),
    f"{_PYTHON}.keras.engine": ("tf_keras.src.engine:", "tensorflow.keras.layers", "tensorflow.keras"),
    f"{_PYTHON}.keras.engine.network": ("tf_keras.src.engine.functional:",),
    f"{_PYTHON}.keras._impl.keras": (f"{_PYTHON}.keras",),
    f"{_PYTHON}.platform.logging": (f"{_PYTHON}.platform.tf_logging:",),
    f"{_PYTHON}.platform.default._gfile": (f"{_PYTHON}.platform.gfile",),
    f"{_PYTHON}.summary.event_accumulator": ("tensorboard.backend.event_processing.event_accumulator:",),
    f"{_PYTHON}.training.device_util": (f"{_PYTHON}.distribute.device_util:",),
    f"{_PYTHON}.training.distribution_strategy_context": (f"{_PYTHON}.distribute.distribute_lib:",),
    f"{_PYTHON}.training.checkpointable": (f"{_PYTHON}.training.tracking",),
    f"{_PYTHON}.estimator": (_ESTIMATOR,),
    **aliases(
        f"{_PYTHON}.ops", "rnn_cell rnn_cell_impl", "tensorflow.compat.v1.nn.rnn_cell", f"{_PYTHON}.ops.rnn_cell_impl:"
    ),
    **{
        f"{_PYTHON}.ops.gen_{kind}_ops": (f"{_PYTHON}.ops.gen_{kind}_ops:", f"{OURS}.tf.hidden_ops:gen_{kind}_ops")
        for kind in ("array", "data_flow", "image", "io", "logging", "math", "nn", "random", "state")
    },
    f"{_PYTHON}.ops.standard_ops": (f"{_PYTHON}.ops.standard_ops:", _V1),
    f"{_PYTHON}.training.training_ops": (f"{_PYTHON}.ops.gen_training_ops:",),
    f"{_PYTHON}.training.checkpoint_management": (f"{_PYTHON}.checkpoint.checkpoint_management:",),
    f"{_PYTHON}.training.tracking": (f"{_PYTHON}.trackable:",),
    f"{_PYTHON}.training.tracking.util": (f"{_PYTHON}.checkpoint.checkpoint:",),
}

NAMES = {
    **ours(f"{_PYTHON}.framework.ops", "tf.old_arguments", "RegisterGradient"),
    **moved(
        f"{_PYTHON}.framework.ops",
        _V1,
        """Tensor IndexedSlices SparseTensor SparseTensorValue convert_to_tensor_or_indexed_slices
        register_tensor_conversion_function enable_tensor_equality disable_tensor_equality""",
    ),
    **moved(f"{_PYTHON}.framework.graph_util", f"{_V1}.graph_util", "convert_variables_to_constants"),
    **moved(f"{_PYTHON}.framework.graph_util_impl", f"{_V1}.graph_util", "convert_variables_to_constants"),
    **moved(_PYTHON, f"{_PYTHON}.ops", "array_ops control_flow_ops gen_nn_ops math_ops"),
    **moved(f"{_PYTHON}.client", f"{_PYTHON}.framework", "graph_util"),
    **ours(f"{_PYTHON}.framework.tensor_shape", "tf.shapes", "scalar vector matrix"),
    **moved(f"{_PYTHON}.ops", f"{_PYTHON}.framework", "constant_op"),
    **moved(f"{_PYTHON}.ops.array_ops", _V1, "stack unstack pack=stack unpack=unstack"),
    **ours(f"{_PYTHON}.ops.array_ops", "tf.old_arguments", "concat split"),
    **moved(f"{_PYTHON}.ops.control_flow_ops", _V1, "Assert case cond switch_case while_loop"),
    **moved(f"{_PYTHON}.ops.functional_ops", _V1, "map_fn"),
    **moved(f"{_PYTHON}.ops.logging_ops", _V1, "Assert"),
    **moved(f"{_PYTHON}.ops.math_ops", f"{_V1}.math", "bessel_i0e bessel_i1e bincount mul=multiply sub=subtract"),
    **ours(f"{_PYTHON}.ops.math_ops", "tf.old_arguments", "batch_matmul"),
    **moved(f"{_PYTHON}.ops.data_flow_ops", _V1, "initialize_all_tables tables_initializer"),
    **moved(f"{_PYTHON}.ops.control_flow_ops", _V1, "While=while_loop"),
    **moved(f"{_PYTHON}.ops.rnn_cell_impl", f"{_V1}.nn.rnn_cell", "_RNNCell=RNNCell"),
    **ours(
        f"{_PYTHON}.ops.rnn_cell_impl",
        "tf.old_cells",
        "_Linear=Linear _like_rnncell=is_like_a_cell _state_size_with_prefix=size_with_prefix",
    ),
    **ours(f"{_PYTHON}.eager.context", "tf.old_members", "in_graph_mode"),
    **moved(f"{_PYTHON}.keras.engine.network", "tf_keras.src.engine.functional:", "Network=Functional"),
    **moved(f"{_PYTHON}.keras.utils.tf_utils", "tf_keras.src.utils.control_flow_util:", "smart_cond constant_value"),
    **moved(f"{_PYTHON}.ops.random_ops", _V1, "random_crop"),
    **moved(f"{_PYTHON}.layers.base", f"{_LAYERS}.base:", "_Layer=Layer"),
    **moved(f"{_PYTHON}.ops.variables", _V1, "VariableV1=Variable is_variable_initialized"),
    **moved(f"{_PYTHON}.ops.variables", f"{_PYTHON}.ops.ref_variable:", "RefVariable"),
    **moved(
        f"{_PYTHON}.ops.variable_scope",
        _V1,
        "variable=Variable enable_resource_variables disable_resource_variables resource_variables_enabled",
    ),
    **moved(
        f"{_PYTHON}.ops.nn",
        f"{_V1}.nn",
        "dynamic_rnn static_rnn raw_rnn bidirectional_dynamic_rnn static_state_saving_rnn",
    ),
    **moved(f"{_PYTHON}.pywrap_tensorflow", f"{_V1}.train", "NewCheckpointReader"),
    **moved(f"{_PYTHON}.util.nest", "tensorflow:nest", "is_sequence=is_nested"),
    **ours(f"{_PYTHON}.platform.gfile", "tf.files", "GFile FastGFile Open=GFile"),
    **ours(f"{_PYTHON}.platform.app", "tf.flags", "run"),
    **ours(
        f"{_PYTHON}.platform.flags",
        "tf.flags",
        "FLAGS DEFINE_string DEFINE_integer DEFINE_float DEFINE_boolean DEFINE_bool=DEFINE_boolean",
    ),
    **moved(f"{_PYTHON}.platform.flags", "absl.flags:", "FlagsError=Error"),
}
