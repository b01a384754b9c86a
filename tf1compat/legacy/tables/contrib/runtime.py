"""The parts of contrib that grew into TensorFlow 2: eager execution, Keras, AutoGraph and distribution."""

from tf1compat.legacy.tables.rows import aliases, moved, ours

_C = "tensorflow.contrib"
_PYTHON = "tensorflow.python"
_EAGER = f"{_C}.eager"

MODULES = {
    f"{_C}.keras": ("tensorflow.keras",),
    **aliases(f"{_C}.keras", "api.keras python.keras", f"{_PYTHON}.keras"),
    f"{_C}.autograph": ("tensorflow.autograph",),
    f"{_C}.distribute": ("tensorflow.distribute",),
    f"{_C}.cluster_resolver": ("tensorflow.distribute.cluster_resolver",),
    f"{_EAGER}.python.tfe": (_EAGER,),
}

NAMES = {
    **moved(
        _EAGER,
        "tensorflow",
        """GradientTape TensorSpec custom_gradient defun=function enable_eager_execution executing_eagerly function
        in_eager_mode=executing_eagerly make_template py_func=py_function""",
    ),
    **moved(_EAGER, "tensorflow:", "Variable"),
    **moved(_EAGER, "tensorflow.train", "Checkpoint"),
    **ours(
        _EAGER,
        "contrib.eager",
        "Iterator=DatasetIterator Saver get_optimizer_variables list_devices restore_variables_on_create",
    ),
    **ours(f"{_EAGER}.metrics", "contrib.eager", "Accuracy Mean"),
    **moved(
        _EAGER,
        f"{_PYTHON}.eager.backprop",
        """gradients_function implicit_gradients=implicit_grad implicit_value_and_gradients=implicit_val_and_grad
        value_and_gradients_function=val_and_grad_function""",
    ),
    **moved(
        _EAGER,
        f"{_PYTHON}.eager.context",
        """ASYNC DEVICE_PLACEMENT_EXPLICIT DEVICE_PLACEMENT_SILENT DEVICE_PLACEMENT_WARN SYNC async_wait execution_mode
        num_gpus set_execution_mode""",
    ),
    **moved(_EAGER, f"{_PYTHON}.ops.variable_scope", "EagerVariableStore"),
    **moved(f"{_C}.checkpoint", "tensorflow.train", "CheckpointManager"),
    **moved(f"{_C}.checkpoint", f"{_PYTHON}.trackable.autotrackable", "Checkpointable=AutoTrackable"),
    **moved(_EAGER, f"{_C}.checkpoint", "Checkpointable"),
    **moved(f"{_C}.checkpoint", f"{_PYTHON}.trackable.data_structures", "List Mapping NoDependency"),
    **moved(f"{_C}.checkpoint", f"{_PYTHON}.checkpoint.checkpoint", "list_objects object_metadata"),
    **moved(f"{_C}.autograph", f"{_PYTHON}.autograph.impl.api", "convert do_not_convert"),
    **ours(f"{_C}.distribute", "contrib.distribute", "MirroredStrategy"),
    **moved(
        f"{_C}.distribute",
        "tensorflow.distribute",
        "DistributionStrategy=Strategy get_distribution_strategy=get_strategy has_distribution_strategy=has_strategy",
    ),
    **moved(f"{_C}.distribute", f"{_PYTHON}.distribute.distribute_lib", "ReplicaContext=ReplicaContextBase"),
    **moved(f"{_C}.distribute", f"{_PYTHON}.distribute.cross_device_ops", "AllReduceCrossDeviceOps"),
}
