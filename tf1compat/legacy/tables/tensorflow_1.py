"""Public names of TensorFlow 1.15 that `compat.v1` lacks, or has changed."""

from tf1compat.legacy.tables.rows import OURS, moved, ours

_KERAS = "tf_keras.api._v1.keras"

MODULES = {
    "tensorflow": ("tensorflow:compat.v1",),
    "tensorflow.compat.v1": ("tensorflow",),
    # What `import tensorflow` gives a program that tf_upgrade_v2 has converted.
    "tensorflow2": ("tensorflow:", "tensorflow"),
    "tensorflow.layers": (f"{_KERAS}.__internal__.legacy.layers:",),
    "tensorflow.nn.rnn_cell": (f"{_KERAS}.__internal__.legacy.rnn_cell:",),
    "tensorflow.keras": (f"{_KERAS}:",),
    "tensorflow.estimator": (f"{OURS}.tf.estimator:v1",),
    "tensorflow.flags": ("tensorflow.python.platform.flags",),
    "tensorflow.app.flags": ("tensorflow.python.platform.flags",),
    "tensorflow.examples.tutorials.mnist.input_data": ("tensorflow.contrib.learn.datasets.mnist",),
    "tensorflow.examples.tutorials.mnist.mnist": (f"{OURS}.tf.mnist_model:",),
}

_FEATURES = ours("tensorflow.train", "libraries.protobuf", "BytesList FloatList Int64List")

NAMES = {
    **ours("tensorflow", "tf.version", "__version__=VERSION VERSION"),
    **ours("tensorflow.version", "tf.version", "VERSION"),
    **ours("tensorflow", "libraries.protobuf", "ConfigProto"),
    **_FEATURES,
    **moved("tensorflow2", "tensorflow", "compat estimator keras"),
    **moved("tensorflow2.train", "tensorflow.train", "BytesList FloatList Int64List"),
    **ours("tensorflow2.nn", "tf.converted", "dropout"),
    **ours("tensorflow.gfile", "tf.files", "GFile FastGFile Open=GFile"),
    **ours("tensorflow.logging", "tf.old_members", "_logger=logger"),
    **ours("tensorflow.image", "tf.shapes", "rot90 transpose transpose_image=transpose"),
    **ours("tensorflow", "tf.casts", "cast"),
    **ours("tensorflow.dtypes", "tf.casts", "cast"),
    **ours("tensorflow.image", "tf.casts", "convert_image_dtype"),
    **ours("tensorflow", "tf.old_members", "realdiv truncatediv=realdiv"),
    **ours("tensorflow", "tf.positions", "numpy_function scatter_nd tensor_scatter_nd_add tensor_scatter_nd_sub"),
    **ours("tensorflow.nn", "tf.positions", "top_k"),
    **ours("tensorflow.math", "tf.positions", "top_k"),
    **ours("tensorflow.image", "tf.positions", "adjust_jpeg_quality"),
    **ours("tensorflow.app", "tf.flags", "run"),
    **moved("tensorflow", "tensorflow.python", "pywrap_tensorflow"),
    **ours("tensorflow.config", "tf.devices", "experimental_list_devices=device_names"),
    **moved("tensorflow.compat", "tensorflow:compat", "v2"),
    # Code that spells out compat.v1 is too new for TensorFlow 0.x's order of arguments.
    **moved(
        "tensorflow.compat.v1.nn",
        "tensorflow:compat.v1.nn",
        "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits",
    ),
}

# What early TensorFlow 2 had and has since lost.
EAGER_NAMES = {"tensorflow.estimator": f"{OURS}.tf.estimator:v2", **_FEATURES}
