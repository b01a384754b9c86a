"""`contrib.learn`, and the rest of contrib that stands on Estimator or exports a model."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

_C = "tensorflow.contrib"
_LEARN = f"{_C}.learn"
_SERIES = f"{_C}.timeseries"
_BUNDLE = f"{_C}.session_bundle"
# Through this name, the package is made importable first.
_CORE = "tensorflow.python.estimator"
_CORE_SERIES = f"{_CORE}.canned.timeseries"

MODULES = {
    **{
        f"{_CORE}.{package}": (f"tensorflow_estimator.python.estimator.{package}:",)
        for package in ("canned.timeseries", "inputs.queues", "tpu")
    },
    **aliases(
        f"{_LEARN}.python",
        """learn learn.experiment learn.export_strategy learn.graph_actions learn.learn_io learn.learn_io.graph_io
        learn.learn_io.numpy_io learn.learn_io.pandas_io learn.metric_spec""",
        _LEARN,
    ),
    f"{_LEARN}.estimators": (_LEARN,),
    **aliases(
        f"{_LEARN}.estimators",
        "constants dnn dnn_linear_combined estimator head kmeans linear model_fn prediction_key run_config",
        _LEARN,
    ),
    **aliases(f"{_LEARN}.utils", "input_fn_utils saved_model_export_utils", _LEARN),
    f"{_LEARN}.preprocessing.text": (f"{OURS}.contrib.learn.vocabulary:",),
    f"{_LEARN}.datasets.mnist": (f"{OURS}.contrib.learn.mnist:",),
    f"{_LEARN}.datasets.base": (f"{OURS}.contrib.learn.datasets:",),
    # What left contrib.estimator before 1.15 went to these two.
    f"{_C}.estimator": ("tensorflow.estimator.experimental", "tensorflow.estimator"),
    **aliases(f"{_C}.estimator.python.estimator", "extenders head replicate_model_fn", f"{_C}.estimator"),
    **aliases(f"{_C}.tpu.python.tpu", "bfloat16 tpu tpu_config tpu_estimator tpu_optimizer", f"{_C}.tpu"),
    "tensorflow.estimator.tpu": (f"{_C}.tpu",),
    f"{_SERIES}.python.timeseries": (_SERIES,),
    **aliases(_SERIES, "ar_model estimators feature_keys input_pipeline", _SERIES),
    f"{_SERIES}.model": (f"{_CORE_SERIES}.model",),
    **aliases(_BUNDLE, "constants manifest_pb2", f"{OURS}.contrib.session_bundle.manifest:"),
    f"{_C}.factorization.python.ops.clustering_ops": (f"{_C}.factorization",),
}

NAMES = {
    **ours(
        _LEARN,
        "contrib.learn.estimator",
        "BaseEstimator Estimator Evaluable MetricSpec ModelFnOps SKCompat Trainable",
    ),
    **ours(_LEARN, "contrib.learn.config", "NotFittedError PredictionKey ProblemType RunConfig TaskType"),
    **ours(
        _LEARN,
        "contrib.learn.canned",
        """DNNClassifier DNNEstimator DNNRegressor LinearClassifier LinearEstimator LinearRegressor LogisticRegressor
        DNNLinearCombinedClassifier DNNLinearCombinedEstimator DNNLinearCombinedRegressor""",
    ),
    **ours(
        _LEARN,
        "contrib.learn.heads",
        """Head binary_svm_head multi_class_head multi_head=MultiHead multi_label_head no_op_train_fn
        poisson_regression_head regression_head""",
    ),
    **ours(_LEARN, "contrib.learn.clustering", "KMeansClustering"),
    **ours(_LEARN, "contrib.learn.experiment", "Experiment"),
    **ours(f"{_LEARN}.learn_runner", "contrib.learn.experiment", "run"),
    **ours(
        _LEARN,
        "contrib.learn.serving",
        "ExportStrategy InputFnOps build_default_serving_input_fn build_parsing_serving_input_fn make_export_strategy",
    ),
    **ours(
        _LEARN, "contrib.learn.arrays", "infer_real_valued_columns_from_input infer_real_valued_columns_from_input_fn"
    ),
    **ours(_LEARN, "contrib.learn.running", "infer run_feeds run_n"),
    **ours(
        f"{_LEARN}.monitors",
        "contrib.learn.monitors",
        """BaseMonitor CaptureVariable EveryN NanLoss PrintTensor StopAtStep SummarySaver ValidationMonitor
        replace_monitors_with_hooks""",
    ),
    **ours(
        _LEARN,
        "contrib.learn.batch_reading",
        """read_batch_examples read_batch_features read_batch_record_features read_keyed_batch_examples
        read_keyed_batch_features""",
    ),
    **ours(f"{_LEARN}.preprocessing", "contrib.learn.vocabulary", "VocabularyProcessor"),
    **ours(_LEARN, "contrib.learn.datasets", "ModeKeys"),
    **ours(f"{_LEARN}.datasets", "contrib.learn.mnist", "load_dataset"),
    **ours(
        f"{_LEARN}.models",
        "contrib.learn.regressions",
        "linear_regression linear_regression_zero_init logistic_regression logistic_regression_zero_init",
    ),
    **moved(_LEARN, "tensorflow.train", "NanLossDuringTrainingError"),
    **ours(_LEARN, "contrib.learn.arrays", "numpy_input_fn pandas_input_fn"),
    **moved(_LEARN, _C, "io=learn"),
    **ours(
        f"{_C}.estimator",
        "contrib.estimator.heads",
        """binary_classification_head logistic_regression_head multi_class_head multi_head multi_label_head
        poisson_regression_head regression_head""",
    ),
    **ours(
        f"{_C}.estimator",
        "contrib.estimator.extending",
        """TowerOptimizer call_logit_fn clip_gradients_by_norm=ClipGradientsByNorm export_all_saved_models
        export_saved_model_for_mode forward_features replicate_model_fn""",
    ),
    **moved(f"{_C}.estimator", f"{_CORE}.canned.saved_model_estimator", "SavedModelEstimator"),
    **moved(f"{_C}.estimator", f"{_CORE}.export.export", "build_supervised_input_receiver_fn_from_input_fn"),
    **ours(f"{_C}.tpu", "contrib.estimator.tpu", "CrossShardOptimizer TPUEstimator TPUEstimatorSpec"),
    **moved(f"{_C}.tpu", f"{_CORE}.tpu.tpu_config", "InputPipelineConfig RunConfig TPUConfig"),
    **moved(f"{_C}.tpu", "tensorflow.tpu", "bfloat16_scope core"),
    **ours(f"{_C}.predictor", "contrib.predictor", "from_contrib_estimator from_estimator from_saved_model"),
    **ours(
        _SERIES,
        "contrib.timeseries.reading",
        "CSVReader NumpyReader RandomWindowInputFn WholeDatasetInputFn predict_continuation_input_fn",
    ),
    **ours(_SERIES, "contrib.timeseries.models", "ARModel ARRegressor"),
    **ours(f"{_SERIES}.model", "contrib.timeseries.models", "SequentialTimeSeriesModel"),
    **moved(_SERIES, f"{_CORE_SERIES}.estimators", "TimeSeriesRegressor"),
    **moved(_SERIES, f"{_CORE_SERIES}.head", "OneShotPredictionHead"),
    **moved(_SERIES, f"{_CORE_SERIES}.feature_keys", "FilteringResults PredictionFeatures TrainEvalFeatures"),
    **ours(
        f"{_BUNDLE}.exporter",
        "contrib.session_bundle.bundles",
        "Exporter classification_signature generic_signature gfile_copy_callback regression_signature",
    ),
    **ours(f"{_BUNDLE}.session_bundle", "contrib.session_bundle.bundles", "load_session_bundle_from_path"),
    **moved(f"{_BUNDLE}.gc", f"{_CORE}.gc", "largest_export_versions=_largest_export_versions"),
    **moved(
        f"{_C}.factorization",
        "tensorflow.python.ops.clustering_ops",
        "KMeans COSINE_DISTANCE KMEANS_PLUS_PLUS_INIT RANDOM_INIT SQUARED_EUCLIDEAN_DISTANCE",
    ),
    **ours(f"{_C}.factorization", "contrib.learn.clustering", "KMeansClustering=KMeans"),
}
