"""`contrib.slim`, and the parts of contrib that it gathered: tf-slim where it has the name."""

from tf1compat.legacy.tables.rows import aliases, moved, ours

_C = "tensorflow.contrib"
_PYTHON = "tensorflow.python"
_SLIM, _LAYERS, _FRAMEWORK = f"{_C}.slim", f"{_C}.layers", f"{_C}.framework"

MODULES = {
    _SLIM: (_LAYERS, _FRAMEWORK, "tf_slim:"),
    f"{_SLIM}.nets": ("tf_slim.nets:",),
    f"{_SLIM}.losses": (f"{_C}.losses",),
    f"{_SLIM}.metrics": (f"{_C}.metrics",),
    f"{_SLIM}.python.slim": (_SLIM,),
    _LAYERS: ("tf_slim.layers:",),
    f"{_LAYERS}.python.layers": (_LAYERS,),
    **aliases(_LAYERS, "embedding_ops encoders feature_column feature_column_ops", _LAYERS),
    _FRAMEWORK: ("tf_slim.ops.arg_scope:", "tf_slim.ops.variables:"),
    **aliases(f"{_FRAMEWORK}.python", "framework ops ops.variables", _FRAMEWORK),
    **aliases(f"{_FRAMEWORK}.python.framework", "checkpoint_utils tensor_util", _FRAMEWORK),
    f"{_FRAMEWORK}.nest": (f"{_PYTHON}.util.nest",),
    f"{_C}.losses": ("tf_slim.losses:",),
    **aliases(f"{_C}.losses.python", "losses losses.loss_ops", f"{_C}.losses"),
    f"{_C}.metrics": ("tf_slim.metrics:",),
    f"{_C}.metrics.python.ops.metric_ops": (f"{_C}.metrics",),
}

NAMES = {
    **moved(_SLIM, f"{_PYTHON}.ops", "init_ops array_ops math_ops nn nn_ops variable_scope control_flow_ops"),
    **moved(_SLIM, f"{_PYTHON}.framework", "ops dtypes"),
    **moved(_SLIM, "tf_slim.ops:", "variables"),
    **moved(_SLIM, "tf_slim.layers:", "layers"),
    **ours(
        _LAYERS,
        "contrib.layers.embeddings",
        "bow_encoder embed_sequence embedding_lookup_unique safe_embedding_lookup_sparse",
    ),
    **ours(
        _LAYERS,
        "contrib.layers.column_makers",
        """bucketized_column crossed_column embedding_column infer_real_valued_columns one_hot_column
        real_valued_column shared_embedding_columns sparse_column_with_hash_bucket
        sparse_column_with_integerized_feature sparse_column_with_keys sparse_column_with_vocabulary_file
        weighted_sparse_column""",
    ),
    **ours(_LAYERS, "contrib.layers.columns", "create_feature_spec_for_parsing"),
    **ours(
        _LAYERS,
        "contrib.layers.column_models",
        """check_feature_columns input_from_feature_columns joint_weighted_sum_from_feature_columns
        make_place_holder_tensors_for_base_features parse_feature_columns_from_examples
        parse_feature_columns_from_sequence_examples sequence_input_from_feature_columns transform_features
        weighted_sum_from_feature_columns""",
    ),
    **ours(
        _LAYERS, "contrib.layers.crosses", "SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY=DEFAULT_HASH_KEY sparse_feature_cross"
    ),
    **ours(f"{_C}.feature_column", "contrib.layers.column_models", "sequence_input_layer"),
    **moved(
        f"{_C}.feature_column",
        "tensorflow.feature_column",
        """sequence_categorical_column_with_hash_bucket sequence_categorical_column_with_identity
        sequence_categorical_column_with_vocabulary_file sequence_categorical_column_with_vocabulary_list
        sequence_numeric_column""",
    ),
    **moved(
        _FRAMEWORK,
        "tensorflow",
        """TensorSpec argsort sort is_tensor assert_same_float_dtype assert_scalar
        convert_to_tensor_or_sparse_tensor""",
    ),
    **moved(
        _FRAMEWORK,
        "tensorflow.train",
        "get_global_step get_or_create_global_step create_global_step assert_global_step",
    ),
    **moved(_FRAMEWORK, f"{_PYTHON}.framework.smart_cond", "smart_case smart_cond smart_constant_value"),
    **moved(_FRAMEWORK, f"{_PYTHON}.framework.ops", "get_name_scope prepend_name_scope strip_name_scope"),
    **moved(_FRAMEWORK, f"{_PYTHON}.util.deprecation", "deprecated deprecated_args deprecated_arg_values"),
    **ours(
        _FRAMEWORK,
        "contrib.framework",
        """assert_scalar_int get_placeholders py_func reduce_sum_n remove_squeezable_dimensions with_same_shape
        with_shape zero_initializer init_from_checkpoint list_variables load_checkpoint load_variable""",
    ),
    **moved(_FRAMEWORK, f"{_PYTHON}.framework.ops", "get_graph_from_inputs=_get_graph_from_inputs"),
    **moved(_FRAMEWORK, f"{_PYTHON}.framework.tensor_spec", "BoundedTensorSpec"),
    **moved(
        _FRAMEWORK,
        f"{_PYTHON}.ops.init_ops",
        """convolutional_delta_orthogonal convolutional_orthogonal_1d convolutional_orthogonal_2d
        convolutional_orthogonal_3d""",
    ),
    **moved(
        _FRAMEWORK,
        f"{_PYTHON}.training.checkpoint_ops",
        """load_and_remap_matrix_initializer=_load_and_remap_matrix_initializer
        load_embedding_initializer=_load_embedding_initializer""",
    ),
    **moved(_FRAMEWORK, f"{_PYTHON}.ops.data_flow_ops", "RecordInput"),
    **moved(f"{_C}.metrics", "tensorflow", "confusion_matrix"),
    **moved(f"{_C}.metrics", "tensorflow.sets", "set_difference set_intersection set_size set_union"),
    **ours(f"{_C}.metrics", "contrib.metrics", "streaming_mean_iou"),
    **moved(f"{_C}.metrics.python.ops", "tensorflow", "set_ops=sets confusion_matrix_ops=math"),
}
