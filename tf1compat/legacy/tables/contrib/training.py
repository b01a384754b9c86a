"""contrib's input functions, training loops and optimizers."""

from tf1compat.legacy.tables.rows import aliases, moved, ours

_C = "tensorflow.contrib"
_PYTHON = "tensorflow.python"
_TRAINING, _OPT, _DATA, _LOOKUP = f"{_C}.training", f"{_C}.opt", f"{_C}.data", f"{_C}.lookup"

MODULES = {
    _TRAINING: ("tf_slim.training.training:", "tf_slim.training.evaluation:"),
    **aliases(
        f"{_TRAINING}.python.training",
        "bucket_ops device_setter evaluation hparam resample sampling_ops sequence_queueing_state_saver training",
        _TRAINING,
    ),
    **aliases(
        f"{_OPT}.python.training",
        """adamax addsign external_optimizer lars_optimizer lazy_adam_optimizer moving_average_optimizer
        nadam_optimizer powersign variable_clipping_optimizer weight_decay_optimizers""",
        _OPT,
    ),
    _LOOKUP: (f"{_PYTHON}.ops.lookup_ops:",),
    f"{_LOOKUP}.lookup_ops": (_LOOKUP,),
    _DATA: ("tensorflow.data.experimental", "tensorflow.data"),
    **aliases(f"{_DATA}.python.ops", "batching dataset_ops grouping interleave_ops readers sliding", _DATA),
}

NAMES = {
    **ours(_TRAINING, "contrib.training.hparams", "HParams parse_values"),
    **ours(_TRAINING, "contrib.training.bucketing", "bucket bucket_by_sequence_length"),
    **ours(_TRAINING, "contrib.training.placement", "GreedyLoadBalancingStrategy RandomStrategy byte_size_load_fn"),
    **ours(
        _TRAINING, "contrib.training.sampling", "rejection_sample resample_at_rate stratified_sample weighted_resample"
    ),
    **ours(
        _TRAINING,
        "contrib.training.state_saving",
        "NextQueuedSequenceBatch SequenceQueueingStateSaver batch_sequences_with_states",
    ),
    **moved(
        _TRAINING, f"{_PYTHON}.estimator.inputs.queues.feeding_queue_runner", "FeedingQueueRunner=_FeedingQueueRunner"
    ),
    **ours(
        _OPT,
        "contrib.opt.optimizers",
        """AdamWOptimizer LazyAdamOptimizer MomentumWOptimizer MovingAverageOptimizer NadamOptimizer
        DecoupledWeightDecayExtension extend_with_decoupled_weight_decay""",
    ),
    **ours(_OPT, "contrib.opt.updates", "AdaMaxOptimizer AddSignOptimizer LARSOptimizer PowerSignOptimizer"),
    **ours(_OPT, "contrib.opt.external", "ExternalOptimizerInterface ScipyOptimizerInterface"),
    **ours(_OPT, "contrib.opt.wrappers", "VariableClippingOptimizer clip_gradients_by_global_norm"),
    **ours(
        f"{_C}.mixed_precision",
        "contrib.opt.wrappers",
        "ExponentialUpdateLossScaleManager FixedLossScaleManager LossScaleManager LossScaleOptimizer",
    ),
    **ours(
        _LOOKUP,
        "contrib.lookup",
        """index_table_from_tensor index_to_string_table_from_tensor string_to_index index_to_string
        string_to_index_table_from_file string_to_index_table_from_tensor HashTable""",
    ),
    **moved(_LOOKUP, "tensorflow.lookup.experimental", "MutableDenseHashTable=DenseHashTable"),
    **ours(
        _DATA,
        "contrib.data",
        """assert_element_shape batch_and_drop_remainder padded_batch_and_drop_remainder read_batch_features
        reduce_dataset sliding_window_batch sloppy_interleave""",
    ),
    **ours(_DATA, "contrib.first_datasets", "Dataset FixedLengthRecordDataset TFRecordDataset TextLineDataset"),
    **moved(f"{_C}.staging", f"{_PYTHON}.ops.data_flow_ops", "StagingArea MapStagingArea"),
}
