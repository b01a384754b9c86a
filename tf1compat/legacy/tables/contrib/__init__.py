"""`tf.contrib`: tf-slim where it has the name, TensorFlow's core where the name moved there, and ours for the rest."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

_C = "tensorflow.contrib"
_PYTHON = "tensorflow.python"
_DATASETS = f"{_C}.learn.datasets"

MODULES = {
    f"{_C}.slim": ("tf_slim:", f"{_C}.layers", f"{_C}.framework"),
    f"{_C}.slim.nets": ("tf_slim.nets:",),
    f"{_C}.slim.losses": (f"{_C}.losses",),
    f"{_C}.slim.metrics": (f"{_C}.metrics",),
    f"{_C}.slim.python.slim": (f"{_C}.slim",),
    f"{_C}.layers": ("tf_slim.layers:",),
    f"{_C}.layers.python.layers": (f"{_C}.layers",),
    f"{_C}.layers.feature_column": (f"{_C}.layers",),
    f"{_C}.framework": ("tf_slim.ops.arg_scope:", "tf_slim.ops.variables:"),
    f"{_C}.framework.python.ops": (f"{_C}.framework",),
    f"{_C}.framework.python.framework": (f"{_C}.framework",),
    f"{_C}.framework.python.ops.variables": (f"{_C}.framework",),
    **aliases(f"{_C}.framework.python.framework", "checkpoint_utils tensor_util", f"{_C}.framework"),
    f"{_C}.losses": ("tf_slim.losses:",),
    **aliases(f"{_C}.losses.python", "losses losses.loss_ops", f"{_C}.losses"),
    f"{_C}.metrics": ("tf_slim.metrics:",),
    f"{_C}.metrics.python.ops.metric_ops": (f"{_C}.metrics",),
    f"{_C}.rnn": ("tensorflow.nn.rnn_cell",),
    f"{_C}.rnn.core_rnn_cell": (f"{_C}.rnn",),
    **aliases(f"{_C}.rnn.python.ops", "core_rnn core_rnn_cell core_rnn_cell_impl lstm_ops rnn rnn_cell", f"{_C}.rnn"),
    **aliases(f"{_C}.seq2seq.python.ops", "attention_wrapper basic_decoder decoder helper loss", f"{_C}.seq2seq"),
    f"{_C}.legacy_seq2seq.python.ops.seq2seq": (f"{_C}.legacy_seq2seq",),
    f"{_C}.crf.python.ops.crf": (f"{_C}.crf",),
    f"{_C}.training": ("tf_slim.training.training:", "tf_slim.training.evaluation:"),
    **aliases(
        f"{_C}.training.python.training", "bucket_ops device_setter evaluation hparam training", f"{_C}.training"
    ),
    **aliases(f"{_C}.learn.python", "learn learn.learn_io learn.learn_io.graph_io learn.metric_spec", f"{_C}.learn"),
    f"{_C}.learn.python.learn.estimators.model_fn": (f"{_C}.learn",),
    f"{_DATASETS}.mnist": (f"{OURS}.contrib.learn.mnist:",),
    f"{_DATASETS}.base": (f"{OURS}.contrib.learn.datasets:",),
    f"{_C}.lookup": (f"{_PYTHON}.ops.lookup_ops:",),
    f"{_C}.lookup.lookup_ops": (f"{_C}.lookup",),
    f"{_C}.data": ("tensorflow.data.experimental", "tensorflow.data"),
    f"{_C}.distributions": ("tensorflow.distributions",),
    f"{_C}.keras": ("tensorflow.keras",),
    **aliases(f"{_C}.keras", "api.keras python.keras", f"{_PYTHON}.keras"),
    f"{_C}.signal": ("tensorflow.signal",),
    f"{_C}.autograph": ("tensorflow.autograph",),
    f"{_C}.distribute": ("tensorflow.distribute",),
    f"{_C}.cluster_resolver": ("tensorflow.distribute.cluster_resolver",),
    f"{_C}.compiler.jit": (f"{_PYTHON}.compiler.xla.jit:",),
    f"{_C}.framework.nest": (f"{_PYTHON}.util.nest",),
    f"{_C}.eager.python.tfe": (f"{_C}.eager",),
    f"{_C}.learn.python.learn.preprocessing.text": (f"{OURS}.contrib.learn.vocabulary:",),
    f"{_C}.tensorboard.plugins.projector": (f"{OURS}.contrib.projector:",),
}

NAMES = {
    **moved(f"{_C}.slim", _PYTHON + ".ops", "init_ops array_ops math_ops nn nn_ops variable_scope control_flow_ops"),
    **moved(f"{_C}.slim", f"{_PYTHON}.framework", "ops dtypes"),
    **moved(f"{_C}.slim", "tf_slim.ops:", "variables"),
    **moved(f"{_C}.slim", "tf_slim.layers:", "layers"),
    **moved(f"{_C}.layers", "tensorflow.nn", "safe_embedding_lookup_sparse"),
    **ours(f"{_C}.layers", "contrib.layers.embeddings", "embed_sequence embedding_lookup_unique"),
    **ours(
        f"{_C}.layers",
        "contrib.layers.columns",
        """real_valued_column sparse_column_with_hash_bucket sparse_column_with_keys embedding_column crossed_column
        sparse_column_with_integerized_feature input_from_feature_columns""",
    ),
    **moved(
        f"{_C}.layers",
        "tensorflow.feature_column",
        "bucketized_column one_hot_column=indicator_column create_feature_spec_for_parsing=make_parse_example_spec",
    ),
    **moved(
        f"{_C}.framework",
        "tensorflow",
        """TensorSpec argsort sort is_tensor assert_same_float_dtype assert_scalar reduce_sum_n=add_n
        convert_to_tensor_or_sparse_tensor""",
    ),
    **moved(
        f"{_C}.framework",
        "tensorflow.train",
        """get_global_step get_or_create_global_step create_global_step assert_global_step
        init_from_checkpoint list_variables load_checkpoint load_variable""",
    ),
    **moved(f"{_C}.framework", f"{_PYTHON}.framework.smart_cond", "smart_case smart_cond smart_constant_value"),
    **moved(f"{_C}.framework", f"{_PYTHON}.framework.ops", "get_name_scope prepend_name_scope strip_name_scope"),
    **moved(f"{_C}.framework", f"{_PYTHON}.util.deprecation", "deprecated deprecated_args deprecated_arg_values"),
    **moved(f"{_C}.framework", f"{_PYTHON}.ops.confusion_matrix", "remove_squeezable_dimensions"),
    **moved(f"{_C}.framework", f"{_PYTHON}.ops.data_flow_ops", "RecordInput"),
    **moved(f"{_C}.metrics", "tensorflow", "confusion_matrix"),
    **moved(f"{_C}.metrics", "tensorflow.sets", "set_difference set_intersection set_size set_union"),
    **ours(f"{_C}.metrics", "contrib.metrics", "streaming_mean_iou"),
    **moved(f"{_C}.rnn", "tensorflow.nn", "static_rnn static_bidirectional_rnn static_state_saving_rnn"),
    **moved(f"{_C}.rnn", "tf_keras.src.layers.rnn.legacy_cells:", "LayerRNNCell"),
    **moved(f"{_C}.rnn", f"{_C}.rnn", "GRUBlockCellV2=GRUCell"),
    **ours(
        f"{_C}.rnn",
        "contrib.rnn.wrappers",
        "LSTMBlockCell LayerNormBasicLSTMCell stack_bidirectional_rnn stack_bidirectional_dynamic_rnn",
    ),
    **ours(f"{_C}.seq2seq", "contrib.seq2seq.losses", "sequence_loss"),
    **ours(
        f"{_C}.seq2seq",
        "contrib.seq2seq.attention",
        "AttentionMechanism AttentionWrapper AttentionWrapperState BahdanauAttention LuongAttention",
    ),
    **ours(
        f"{_C}.seq2seq",
        "contrib.seq2seq.decoding",
        """Decoder BasicDecoder BasicDecoderOutput dynamic_decode tile_batch Helper TrainingHelper
        GreedyEmbeddingHelper SampleEmbeddingHelper ScheduledEmbeddingTrainingHelper""",
    ),
    **ours(
        f"{_C}.legacy_seq2seq",
        "contrib.legacy_seq2seq.decoders",
        "rnn_decoder basic_rnn_seq2seq tied_rnn_seq2seq model_with_buckets",
    ),
    **ours(
        f"{_C}.opt",
        "contrib.opt.optimizers",
        "AdamWOptimizer LazyAdamOptimizer MomentumWOptimizer NadamOptimizer extend_with_decoupled_weight_decay",
    ),
    **ours(f"{_C}.learn", "contrib.learn.estimator", "Estimator MetricSpec ModelFnOps RunConfig"),
    **ours(f"{_C}.learn.monitors", "contrib.learn.estimator", "ValidationMonitor"),
    **moved(f"{_C}.learn", "tensorflow.estimator.inputs", "numpy_input_fn pandas_input_fn"),
    **moved(f"{_C}.metrics.python.ops", "tensorflow", "set_ops=sets confusion_matrix_ops=math"),
    **moved(f"{_C}.image.python.ops", _C, "image_ops=image"),
    **ours(f"{_C}.opt", "contrib.opt.optimizers", "MovingAverageOptimizer"),
    **ours(
        f"{_C}.legacy_seq2seq",
        "contrib.legacy_seq2seq.embedding",
        """attention_decoder embedding_attention_decoder embedding_attention_seq2seq embedding_rnn_decoder
        embedding_rnn_seq2seq""",
    ),
    **ours(
        f"{_C}.tfprof.model_analyzer",
        "contrib.profiling",
        "print_model_analysis FLOAT_OPS_OPTIONS TRAINABLE_VARS_PARAMS_STAT_OPTIONS",
    ),
    **ours(
        f"{_C}.legacy_seq2seq",
        "contrib.seq2seq.losses",
        "sequence_loss=sequence_loss_of_steps sequence_loss_by_example",
    ),
    **ours(
        f"{_C}.crf",
        "contrib.crf",
        """crf_log_likelihood crf_log_norm crf_sequence_score crf_unary_score crf_binary_score crf_decode
        viterbi_decode""",
    ),
    **ours(f"{_C}.training", "contrib.training.hparams", "HParams"),
    **ours(f"{_C}.training", "contrib.training.bucketing", "bucket bucket_by_sequence_length"),
    **ours(f"{_C}.training", "contrib.training.placement", "GreedyLoadBalancingStrategy byte_size_load_fn"),
    **ours(
        f"{_C}.learn",
        "contrib.learn.batch_reading",
        """read_batch_examples read_batch_features read_batch_record_features read_keyed_batch_examples
        read_keyed_batch_features""",
    ),
    **moved(f"{_C}.learn", f"{_C}", "io=learn"),
    **ours(f"{_C}.learn.preprocessing", "contrib.learn.vocabulary", "VocabularyProcessor"),
    **ours(f"{_C}.learn", "contrib.learn.datasets", "ModeKeys"),
    **ours(
        f"{_C}.lookup",
        "contrib.lookup",
        """index_table_from_tensor index_to_string_table_from_tensor string_to_index index_to_string
        string_to_index_table_from_tensor=index_table_from_tensor""",
    ),
    **moved(f"{_C}.lookup", "tensorflow.lookup", "HashTable=StaticHashTable"),
    **moved(f"{_C}.lookup", f"{_C}.lookup", "string_to_index_table_from_file=index_table_from_file"),
    **moved(f"{_C}.lookup", "tensorflow.lookup.experimental", "MutableDenseHashTable=DenseHashTable"),
    **ours(f"{_C}.data", "contrib.data", "batch_and_drop_remainder padded_batch_and_drop_remainder"),
    **ours(
        f"{_C}.image",
        "contrib.image",
        """rotate transform translate angles_to_projective_transforms translations_to_projective_transforms
        compose_transforms""",
    ),
    **moved(f"{_C}.util", "tensorflow", "constant_value=get_static_value make_ndarray make_tensor_proto"),
    **moved(f"{_C}.staging", f"{_PYTHON}.ops.data_flow_ops", "StagingArea MapStagingArea"),
    **moved(f"{_C}.nn", "tensorflow.nn", "conv1d_transpose"),
    **{
        f"{_C}.nn.deprecated_flipped_{loss}": f"tensorflow.nn.{loss}"
        for loss in (f"{kind}_cross_entropy_with_logits" for kind in ("sigmoid", "softmax", "sparse_softmax"))
    },
    **moved(
        f"{_C}.deprecated",
        "tensorflow",
        "scalar_summary histogram_summary image_summary audio_summary merge_summary merge_all_summaries",
    ),
    **moved(
        f"{_C}.eager",
        "tensorflow",
        "enable_eager_execution executing_eagerly GradientTape custom_gradient defun=function",
    ),
    **moved(f"{_C}.eager", "tensorflow:", "Variable"),
    **moved(f"{_C}.eager", "tensorflow.train", "Checkpoint"),
    **moved(f"{_C}.eager", "builtins:", "Iterator=iter"),
    **moved(
        f"{_C}.eager",
        f"{_PYTHON}.eager.backprop",
        """gradients_function implicit_gradients=implicit_grad implicit_value_and_gradients=implicit_val_and_grad
        value_and_gradients_function=val_and_grad_function""",
    ),
}
