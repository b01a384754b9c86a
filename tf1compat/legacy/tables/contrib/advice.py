"""What to say about the names of `tf.contrib` that are left out, or that give other results."""

from __future__ import annotations

_C = "tensorflow.contrib"
_BUILD_AGAIN = "Build the changed graph again, or use graph_replace or reroute_ts, which are restored."

# By module: some names, what they were, and what to use. In the text, `{}` is the name itself.
_LEFT_OUT = {
    "autograph": {
        "AutoGraphError": "It was AutoGraph's own error. Catch Exception, or the error that the code itself raises.",
        "ConversionOptions converted_call": "It was part of AutoGraph's generated code. Call the function through "
        "tf.autograph.to_graph.",
        "Feature": "It chose optional conversions. Use tf.autograph.experimental.Feature.",
        "StackTraceMapper": "It mapped tracebacks to the source, which AutoGraph now does unasked. Delete the block.",
        "set_element_type stack": "It turned a Python list into a tensor. Use tf.TensorArray.",
        "set_loop_options": "It set a converted loop's options. Use tf.autograph.experimental.set_loop_options.",
    },
    "batching": {"batch_function": "It merged concurrent calls into batches. Use tf.nondifferentiable_batch_function."},
    "checkpoint": {
        "CheckpointableBase": "It was the base of objects that can be saved. Subclass tf.Module.",
        "CheckpointableObjectGraph dot_graph_from_checkpoint": "It described a checkpoint's objects. Use "
        "tf.compat.v2.train.CheckpointView.",
        "NumpyState PythonStateWrapper": "It saved Python values. Subclass tf.train.experimental.PythonState.",
        "UniqueNameTracker": "It named saved objects uniquely. Keep them in a dict on a tf.train.Checkpoint.",
        "capture_dependencies": "It gave a template's variables to its owner. Keep the template as an attribute.",
        "split_dependency": "It saved one variable as several. Keep several variables, and concatenate them.",
    },
    "cloud": {
        "BigQueryReader": "It read BigQuery tables. Use tensorflow-io, or export the table to files.",
        "BigtableClient BigtableTable": "It read and wrote Bigtable. Use tensorflow-io.",
        "BlockCacheParams ConfigureGcsHook configure_colab_session configure_gcs": "It set up Google Cloud Storage. "
        "Set GOOGLE_APPLICATION_CREDENTIALS, and the GCS_READ_CACHE variables.",
    },
    "cluster_resolver": {
        "UnionClusterResolver": "It joined clusters. Use tf.distribute.cluster_resolver.UnionResolver.",
    },
    "compiler.xla": {
        "check_function_argument_count": "It checked a function for compile(), which does so itself. Delete the call.",
        "estimator_model_fn": "It compiled a model function. Use tf.xla.experimental.jit_scope inside it.",
    },
    "constrained_optimization": {
        """AdditiveExternalRegretOptimizer AdditiveSwapRegretOptimizer ConstrainedMinimizationProblem
        ConstrainedOptimizer MultiplicativeSwapRegretOptimizer""": "It trained under constraints. Use "
        "tensorflow-constrained-optimization, or ScipyOptimizerInterface, which is restored.",
        "find_best_candidate_distribution find_best_candidate_index": "It chose among trained models. Use {} of "
        "tensorflow-constrained-optimization.",
    },
    "cudnn_rnn": {
        """CudnnParamsFormatConverterGRU CudnnParamsFormatConverterLSTM CudnnParamsFormatConverterRelu
        CudnnParamsFormatConverterTanh""": "It converted cuDNN's buffer. Save the layer with a Saver: the checkpoint "
        "has the compatible cells' variables.",
    },
    "data": {
        "CheckpointInputPipelineHook": "It saved an Estimator's place in its input. Add "
        "make_saveable_from_iterator's result to the collection SAVEABLE_OBJECTS.",
        "LMDBDataset": "It read LMDB files. Use the package lmdb with tf.data.Dataset.from_generator.",
    },
    "distribute": {
        "CollectiveAllReduceStrategy MultiWorkerAllReduce": "It mirrored a model over machines. Use "
        "tf.distribute.MultiWorkerMirroredStrategy with Keras.",
        "DistributeConfig ParameterServerStrategy": "It spread an Estimator over a cluster. Set TF_CONFIG, and call "
        "tf.estimator.train_and_evaluate with no strategy.",
        "Monitor StandardInputStep StandardSingleLossStep Step": "It wrapped a training step. Use strategy.run.",
        "TPUStrategy initialize_tpu_system": "It trained on TPUs. Use tf.compat.v2.distribute.TPUStrategy.",
        "UpdateContext": "It marked a variable's update. Use strategy.extended.update.",
        "get_cross_replica_context require_replica_context": "It tested the context. Use "
        "tf.distribute.in_cross_replica_context.",
        "run_standard_tensorflow_server": "It started a task's server. Use tf.train.Server(...).join().",
    },
    "distributions": {
        "Autoregressive MultivariateNormalDiagPlusLowRank PoissonLogNormalQuadratureCompound SinhArcsinh": "It was a "
        "distribution. Use tfp.distributions.{}, whose arguments differ a little.",
        "Chi2WithAbsDf": "It was Chi2 of tf.floor(tf.abs(df)). Write that.",
        "ConditionalDistribution ConditionalTransformedDistribution": "It passed keywords to a bijector. Use "
        "tfp.distributions.TransformedDistribution, with bijector_kwargs.",
        "InverseGammaWithSoftplusConcentrationRate": "It was InverseGamma of both arguments' softplus. Write that.",
        "SeedStream": "It gave a sequence of seeds. Use tfp.util.SeedStream.",
        "VectorExponentialDiag VectorLaplaceDiag VectorSinhArcsinhDiag": "It scaled and shifted independent draws. "
        "Use TransformedDistribution, with bijectors.Shift and ScaleMatvecDiag.",
        """VectorDiffeomixture quadrature_scheme_softmaxnormal_gauss_hermite
        quadrature_scheme_softmaxnormal_quantiles""": "It made a mixture differentiable. Use MixtureSameFamily of "
        "tfp.distributions, with reparameterize=True.",
        "assign_log_moving_mean_exp assign_moving_mean_variance auto_correlation": "It was a statistic. Use "
        "tfp.stats.{}.",
        "moving_mean_variance": "It made and updated two averages. Use tfp.stats.assign_moving_mean_variance.",
        "estimator_head_distribution_regression": "It was a head whose loss is a log-likelihood. Use "
        "contrib.estimator.regression_head, with loss_fn.",
        """normal_conjugates_known_scale_posterior normal_conjugates_known_scale_predictive
        quadrature_scheme_lognormal_gauss_hermite quadrature_scheme_lognormal_quantiles""": "It has moved. Use "
        "tfp.distributions.{}.",
    },
    "eager": {
        "ExecutionCallback errstate inf_callback inf_nan_callback nan_callback seterr": "It watched for NaN and "
        "infinity. Use tf.debugging.enable_check_numerics.",
        "add_execution_callback clear_execution_callbacks": "It watched each op. Use "
        "tf.debugging.experimental.enable_dump_debug_info.",
        "Network": "It held layers. Subclass tf.keras.Model, and keep them as attributes in place of track_layer.",
        "Sequential": "It chained layers. Use tf.keras.Sequential.",
        "restore_network_checkpoint save_network_checkpoint": "It saved a Network. Use tf.train.Checkpoint.",
        "async_clear_error": "It cleared an asynchronous error. Use tf.compat.v2.experimental.async_clear_error.",
        "connect_to_remote_host enable_remote_eager_execution set_server_def": "It ran ops on other machines. Use "
        "tf.config.experimental_connect_to_cluster.",
        "run": "It started a program eagerly. Call tf.enable_eager_execution(), and then tf.app.run().",
        "run_all_tests_in_graph_and_eager_modes run_test_in_graph_and_eager_modes": "It ran a test in both modes. "
        "Parametrize the test, with tf.Graph().as_default() for one of them.",
    },
    "estimator": {
        "DNNClassifierWithLayerAnnotations DNNRegressorWithLayerAnnotations": "It also named its layers in the graph. "
        "Use tf.estimator.DNNClassifier or DNNRegressor.",
        "RNNClassifier RNNEstimator": "It was a ready-made RNN. Write a model function with sequence_input_layer and "
        "tf.nn.dynamic_rnn.",
        "boosted_trees_classifier_train_in_memory boosted_trees_regressor_train_in_memory": "It boosted trees with "
        "ops since removed. Use ydf or xgboost.",
    },
    "factorization": {
        "GMM GmmAlgorithm gmm": "It fitted a mixture of Gaussians. Use sklearn.mixture.GaussianMixture.",
        "WALSMatrixFactorization WALSModel": "It factored a matrix by alternating least squares. Use implicit.",
    },
    "ffmpeg": {"decode_video": "It decoded a video's frames. Use imageio or OpenCV in a tf.py_func."},
    "framework": {
        "fuse_op": "It replaced part of a GraphDef with one op. Use tf.import_graph_def, with input_map.",
        "load_linear_multiclass_bias_initializer load_variable_slot_initializer": "It read a remapped matrix from a "
        "checkpoint. Use load_and_remap_matrix_initializer, which is restored.",
    },
    "gan": {
        "stargan_model stargan_loss": "It built a StarGAN. Use {} of tensorflow-gan.",
        """eval.inception_score eval.frechet_inception_distance eval.run_inception
        eval.preprocess_image""": "It ran a downloaded Inception network. Give a network of your own to "
        "classifier_score or frechet_classifier_distance, which are restored.",
    },
    "graph_editor": {
        """Transformer assign_renamed_collections_handler copy_op_handler keep_t_if_possible_handler
        replace_t_with_placeholder_handler transform_op_if_inside_handler""": "It customized copying. Use copy or "
        "copy_with_input_replacements, which are restored.",
        "can_be_regex make_regex": "It accepted a string or a pattern. Use re.compile.",
        "check_cios": "It checked a walk's options for control edges. Give them to the walk itself.",
        "compute_boundary_ts get_ops_ios get_within_boundary_ops": "It found the edge of some ops. Use the inputs and "
        "outputs of sgv(ops), or get_walks_intersection_ops.",
        "detach detach_outputs": f"It put placeholders in place of a view's outputs. {_BUILD_AGAIN}",
        "detach_control_inputs detach_control_outputs": "It cut control edges. Use remove_control_inputs.",
        "placeholder_name": "It named a stand-in. Use make_placeholder_from_tensor.",
        "reroute_ios": "It rerouted both ends of a view. Call reroute_outputs, and then reroute_inputs.",
        "swap_ios": "It swapped both ends of two views. Call swap_outputs, and then swap_inputs.",
        "select_ops_and_ts": "It selected both kinds at once. Call select_ops and select_ts.",
    },
    "grid_rnn": {
        "Grid1BasicLSTMCell Grid1BasicRNNCell Grid1LSTMCell": "It was a cell that is gated in depth alone. Use "
        "dense layers, or HighwayWrapper.",
        """Grid2BasicLSTMCell Grid2BasicRNNCell Grid2GRUCell Grid2LSTMCell Grid3LSTMCell
        GridRNNCell""": "It was a cell with a memory for each axis. Subclass RNNCell, or use a MultiRNNCell of "
        "HighwayWrapper cells.",
        "namedtuple": "It was an import of that module. Use collections.namedtuple.",
    },
    "image": {
        "bipartite_match": "It matched rows to columns greedily. Use scipy.optimize.linear_sum_assignment.",
        "single_image_random_dot_stereograms": "It drew stereograms with an op since removed. Draw them beforehand.",
    },
    "input_pipeline": {"obtain_next": "It stepped through a list. Use tf.train.string_input_producer, unshuffled."},
    "kernel_methods": {
        "KernelLinearClassifier": "It was LinearClassifier on mapped features. Map them in the input function.",
        "RandomFourierFeatureMapper": "It approximated an RBF kernel. Use sklearn.kernel_approximation.RBFSampler.",
    },
    "labeled_tensor": {
        """Axes Axis AxisOrderError LabeledTensor ReshapeCoder align as_axis axis_order_scope check_axis_order
        convert_to_labeled_tensor define_binary_op define_reduce_op define_unary_op impose_axis_order rename_axis
        select""": "It gave names to a tensor's axes. Use xarray for arrays, or einops for tensors.",
        """FixedLenFeature abs acos add asin atan boolean_mask cast ceil concat constant cos digamma div equal erf erfc
        exp expand_dims floor foldl greater greater_equal identity igamma igammac less less_equal lgamma log
        logical_and logical_not logical_or logical_xor map_fn matmul maximum minimum mod mul neg not_equal ones_like
        pack pad parse_example parse_single_example placeholder polygamma pow random_crop reciprocal reduce_all
        reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod reduce_sum reshape round rsqrt
        sigmoid sign sin slice sqrt square squared_difference squeeze sub tan tanh tile transpose unpack
        verify_tensor_all_finite where zeros_like zeta""": "It worked on named axes. Use tf.{} on plain tensors.",
        "batch shuffle_batch": "It batched tensors with named axes. Use tf.train.{} on plain tensors.",
    },
    "layers": {
        "multi_class_target binary_svm_target": "It was the forerunner of a head. Use contrib.learn.multi_class_head "
        "or binary_svm_head.",
        "regression_target": "It was the forerunner of a head. Use contrib.learn.regression_head.",
        "scattered_embedding_column scattered_embedding_lookup scattered_embedding_lookup_sparse": "It hashed each "
        "component of an embedding apart. Use embedding_column over sparse_column_with_hash_bucket.",
    },
    "learn": {
        "DynamicRnnEstimator": "It was a ready-made RNN. Write a model function with "
        "sequence_input_from_feature_columns and tf.nn.dynamic_rnn.",
        "SVM estimators.svm": "It trained by SDCA. Use LinearEstimator with binary_svm_head, or sklearn.svm.LinearSVC.",
        "evaluate": "It ran an evaluation loop. Use contrib.training.evaluate_once.",
        "train": "It ran a training loop. Use contrib.training.train.",
        "extract_dask_data extract_dask_labels": "It read Dask frames. Call their compute(), and use the values.",
        "extract_pandas_data extract_pandas_labels extract_pandas_matrix": "It read a data frame. Use its to_numpy().",
        "read_keyed_batch_examples_shared_queue read_keyed_batch_features_shared_queue": "It shared one queue of "
        "files among workers. Give each its own files, and use the function without _shared_queue.",
        """TensorFlowEstimator TensorFlowDNNClassifier TensorFlowDNNRegressor TensorFlowLinearClassifier
        TensorFlowLinearRegressor TensorFlowRNNClassifier""": "It was skflow's, up to 0.11. Wrap Estimator or a "
        "ready-made estimator in SKCompat.",
    },
    "linear_optimizer": {
        "SDCAOptimizer": "It trained a linear model by SDCA. Use tf.estimator.experimental.LinearSDCA, or 'Ftrl'.",
        "SdcaModel SparseFeatureColumn": "It was SDCA's low-level form. Use tf.train.sdca_optimizer.",
    },
    "model_pruning": {
        "MaskedBasicLSTMCell MaskedLSTMCell masked_conv2d masked_convolution masked_fully_connected apply_mask": "It "
        "masked weights for pruning. Use prune_low_magnitude of tensorflow-model-optimization on a Keras layer.",
        "Pruning get_pruning_hparams train": "It scheduled pruning. Use PolynomialDecay and UpdatePruningStep of "
        "tensorflow-model-optimization.",
        "get_masked_weights get_masks get_thresholds get_weight_sparsity get_weights": "It listed pruning's "
        "variables. Use PruningSummaries of tensorflow-model-optimization.",
        "graph_def_from_checkpoint strip_pruning_vars_fn": "It froze a pruned graph. Use "
        "tf.graph_util.convert_variables_to_constants.",
    },
    "nn": {"rank_sampled_softmax_loss": "It kept the hardest sampled classes. Use tf.nn.sampled_softmax_loss."},
    "opt": {
        """AGNCustomGetter AGNOptimizer ElasticAverageCustomGetter ElasticAverageOptimizer ModelAverageCustomGetter
        ModelAverageOptimizer""": "It let workers drift between exchanges. Use tf.train.SyncReplicasOptimizer.",
        "AdamGSOptimizer": "It was Adam that counts by the global step. Use tf.train.AdamOptimizer.",
        "LazyAdamGSOptimizer": "It was lazy Adam that counts by the global step. Use LazyAdamOptimizer.",
        "DropStaleGradientOptimizer": "It dropped late gradients. So does tf.train.SyncReplicasOptimizer.",
        "GGTOptimizer ShampooOptimizer": "It was Adagrad with a full matrix. Use tf.train.AdagradOptimizer.",
        "MultitaskOptimizerWrapper": "It skipped variables whose gradient is zero. Make a train op for each task.",
        "RegAdagradOptimizer": "It was Adagrad that can leave its sums alone. Use a second optimizer for that loss.",
    },
    "optimizer_v2": {
        "AdadeltaOptimizer AdagradOptimizer AdamOptimizer GradientDescentOptimizer MomentumOptimizer "
        "RMSPropOptimizer": "It was a draft of Keras' optimizer. Use tf.train.{}.",
        "OptimizerV2": "It was a draft of Keras' base class. Subclass tf.train.Optimizer.",
    },
    "periodic_resample": {"periodic_resample": "It moved channels into space. Use tf.depth_to_space."},
    "quantize": {
        "create_training_graph experimental_create_training_graph": "It rewrote a graph to train with rounding. "
        "Train without it and quantize with tf.lite.TFLiteConverter, or use tensorflow-model-optimization.",
        "create_eval_graph experimental_create_eval_graph": "It rewrote a graph to infer with rounding. Import the "
        "graph that 1.15 saved, or quantize with tf.lite.TFLiteConverter.",
    },
    "receptive_field": {
        "compute_receptive_field_from_graph_def get_compute_order": "It measured receptive fields. Use the package "
        "receptive_field.",
    },
    "recurrent": {
        "Recurrent": "It ran a cell as a function. Use tf.scan.",
        "functional_rnn": "It ran an RNN as a function. Use tf.nn.dynamic_rnn.",
        "bidirectional_functional_rnn": "It ran two RNNs as functions. Use tf.nn.bidirectional_dynamic_rnn.",
    },
    "remote_fused_graph": {"remote_fused_graph_execute": "It ran a graph on a phone's DSP. Use TensorFlow Lite."},
    "rnn": {
        "BidirectionalGridLSTMCell GridLSTMCell TimeFreqLSTMCell": "It was an LSTM over frequency as well as time. "
        "Run one LSTM along each axis, or use Conv1DLSTMCell.",
    },
    "rpc": {"rpc try_rpc": "It called a gRPC service from the graph. Use grpcio in a tf.py_func."},
    "saved_model": {
        "load_keras_model": "It loaded a Keras SavedModel. Use tf.keras.models.load_model.",
        "save_keras_model": "It wrote a Keras SavedModel. Use model.save(folder, save_format='tf').",
    },
    "seq2seq": {
        """attention_decoder_fn_inference attention_decoder_fn_train dynamic_rnn_decoder prepare_attention
        simple_decoder_fn_inference simple_decoder_fn_train""": "It was only in 1.0. Use dynamic_decode with a "
        "BasicDecoder, a helper and AttentionWrapper, which are restored.",
    },
    "slim": {
        "DataFrameColumn": "It was a column of learn's data frames. Use real_valued_column.",
        "InputLayer": "It was the input layer as an object. Use input_from_feature_columns.",
        "ProblemType": "It named a model's kind of problem. Use contrib.learn.ProblemType.",
        "embedding_lookup_sparse_with_distributed_aggregation": "It summed on each server first. Use "
        "tf.nn.embedding_lookup_sparse, which gives the same values.",
        "experimental": "It was a decorator that logged a warning. Delete it.",
        "get_default_binary_metrics_for_eval": "It listed a classifier's metrics. Use learn.LogisticRegressor.",
    },
    "stat_summarizer": {
        "DeleteStatSummarizer NewStatSummarizer StatSummarizer": "It summed up step timings. Use tf.profiler.Profiler.",
    },
    "summary": {"create_db_writer": "It wrote summaries to SQLite. Use create_file_writer."},
    "tensor_forest": {
        "client": "It was a random forest as an Estimator, on ops since removed. Use ydf.RandomForestLearner.",
        "python": "It built a random forest's graph, from ops since removed. Use ydf, or sklearn.ensemble.",
    },
    "tensorboard.plugins.projector": {"DESCRIPTOR": "It described the messages. Use ProjectorConfig.DESCRIPTOR.file."},
    "testing": {
        "FakeSummaryWriter assert_summary": "It caught summaries in a test. Use unittest.mock.",
        "latest_event_file latest_events latest_summaries simple_values_from_events": "It read event files. Use "
        "tf.train.summary_iterator.",
        "to_summary_proto": "It parsed a summary. Use tf.Summary.FromString.",
    },
    "tfprof": {
        "ProfileContext model_analyzer.ProfileContext": "It profiled a block's runs. Use tf.profiler.Profiler, and "
        "give add_step each run's metadata.",
        "model_analyzer.ALL_ADVICE": "It was advise()'s default. Leave the argument out.",
        "model_analyzer.PRINT_ALL_TIMING_MEMORY": "It was a set of options. Use "
        "tf.profiler.ProfileOptionBuilder.time_and_memory().",
        "model_analyzer.deprecated tfprof_logger.deprecated": "It was an import of that module. Use "
        "contrib.framework.deprecated.",
    },
    "timeseries": {"StructuralEnsembleRegressor": "It fitted trend and seasons with a Kalman filter. Use tfp.sts."},
    "tpu": {
        "AsyncCheckpointSaverHook": "It saved from another thread. Use tf.train.CheckpointSaverHook.",
        "DeviceAssignment Topology": "It described a TPU's cores. Use tf.tpu.experimental.{}.",
        "device_assignment": "It placed replicas on cores. Use tf.tpu.experimental.DeviceAssignment.build.",
        """InfeedQueue infeed_dequeue infeed_dequeue_tuple infeed_enqueue infeed_enqueue_tuple outfeed_dequeue
        outfeed_dequeue_tuple outfeed_enqueue outfeed_enqueue_tuple""": "It moved data to or from a TPU. Use "
        "tf.data, with TPUEstimator on a CPU or GPU, or with tf.compat.v2.distribute.TPUStrategy.",
        "TPUDistributionStrategy keras_to_tpu_model": "It put a Keras model on a TPU. Use the model as it is.",
        """batch_parallel cross_replica_sum initialize_system outside_compilation replicate rewrite shard
        shutdown_system""": "It needs a TPU. There, use tf.tpu.{}.",
        "export_estimator_savedmodel": "It exported a graph for TPUs. Use the estimator's export_saved_model.",
        "repeat while_loop": "It looped on a TPU. Use tf.while_loop.",
    },
    "util": {"loader": "It loaded contrib's compiled ops. Use tf.load_op_library, on ops built for this TensorFlow."},
}
# These modules offered the same names again.
_ALSO_IN = {
    "layers": "slim",
    "graph_editor": " ".join(f"graph_editor.{part}" for part in ("edit", "reroute", "select", "transform", "util")),
}

#: Each of these names, and all beneath it.
BY_NAME = {
    f"{_C}.{module}.{name}": text.format(name)
    for module, groups in _LEFT_OUT.items()
    for names, text in groups.items()
    for name in names.split()
}
NOT_RESTORED = {
    _C: "It was in tf.contrib, which TensorFlow 2 removed. Copy its definition from TensorFlow 1.15 into your project.",
    f"{_C}.bayesflow": "It was a tool for Bayesian inference. Use tensorflow-probability.",
    f"{_C}.boosted_trees": "It boosted trees with ops since removed. Use ydf or xgboost.",
    f"{_C}.gan": "It was a rarer part of TF-GAN. Use tensorflow-gan.",
    f"{_C}.learn": "It was part of tf.contrib.learn, the forerunner of tf.estimator. Use tf.estimator.",
    f"{_C}.lite": "It converted models for phones. Use tf.lite.TFLiteConverter.",
    f"{_C}.nccl": "It summed tensors across GPUs. Use tf.add_n, or tf.distribute.NcclAllReduce.",
    f"{_C}.tensorrt": "It optimized a graph for TensorRT. Export it with tf2onnx.",
    **BY_NAME,
}


def home_of(dotted: str) -> str:
    """The name under which the advice for `dotted` stands, where two modules offered it."""
    module, _, name = dotted.rpartition(".")
    homes = (home for home, others in _ALSO_IN.items() if module.removeprefix(f"{_C}.") in others.split())
    return next((f"{_C}.{home}.{name}" for home in homes if f"{_C}.{home}.{name}" in BY_NAME), dotted)


DIFFERENCES = {
    f"{_C}.cudnn_rnn.{name}": "it runs as ordinary ops, on a GPU too: the same values, more slowly than cuDNN"
    for name in ("CudnnLSTM", "CudnnGRU", "CudnnRNNTanh", "CudnnRNNRelu")
} | {
    f"{_C}.cudnn_rnn.RNNParamsSaveable": "it saves under names of its own, so a checkpoint of 1.3 does not restore",
    f"{_C}.estimator.replicate_model_fn": "one device takes the whole batch",
    f"{_C}.tpu.TPUEstimator": "it runs on the CPU or GPU, whatever use_tpu says",
}
