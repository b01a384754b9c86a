"""What to say about names that are not restored, and about restored names whose results differ from the old ones."""

from __future__ import annotations

from tf1compat.legacy.tables.contrib import advice as contrib

_TF_UTILS = "tensorflow.keras.utils"

# The longest matching prefix wins.
NOT_RESTORED = {
    **contrib.NOT_RESTORED,
    "tensorflow.models": "It was a tutorial, now in tensorflow/models. A copy beside the script is used.",
    "tensorflow.examples": "It was a tutorial shipped with TensorFlow 1. Copy it beside the script.",
    "tensorflow.RegisterShape": "It registered a shape function, which ops now declare in C++. Delete the call.",
    "tensorflow.python.framework.ops.RegisterShape": "Ops now declare their shapes in C++. Delete the call.",
    "tensorflow.tools.graph_transforms": "It rewrote frozen graphs. Use optimize_for_inference_lib.",
    **{
        f"tensorflow.estimator.BoostedTrees{kind}": "Its kernels are gone. Use ydf.GradientBoostedTreesLearner."
        for kind in ("Classifier", "Estimator", "Regressor")
    },
    **{
        f"tensorflow.data.experimental.{name}": "It gathered statistics of a pipeline. Use the TensorFlow Profiler."
        for name in ("StatsAggregator", "StatsOptions", "bytes_produced_stats", "latency_stats")
    },
    "tensorflow.lite.experimental.nn": "Its cells held hints for the converter. Use tf.nn.rnn_cell.",
    "tensorflow.keras.mixed_precision.experimental": "Use tf.train.experimental.enable_mixed_precision_graph_rewrite.",
    "tensorflow.keras.experimental.export_saved_model": "Use model.save, or tf.saved_model.simple_save.",
    "tensorflow.keras.experimental.load_from_saved_model": "Use tf.saved_model.loader.load.",
    **dict.fromkeys(
        (
            f"{package}.convert_all_kernels_in_model"
            for package in ("keras.utils", "keras.utils.layer_utils", _TF_UTILS)
        ),
        "It flipped kernels that Theano had trained. Reverse their spatial axes with get_weights and set_weights.",
    ),
    "keras.legacy.interfaces": "It translated Keras 1's arguments. Delete the decorator, and use Keras 2's names.",
    **dict.fromkeys(
        ("keras.layers.Recurrent", "keras.layers.recurrent.Recurrent"),
        "It was the base of RNN layers. Write a cell, and wrap it in keras.layers.RNN.",
    ),
    "keras.models.Graph": "It was Keras 0.x's model with branches. Use keras.models.Model.",
    "scipy.misc": "SciPy has removed scipy.misc. Its sample pictures are in scipy.datasets.",
}

DIFFERENCES = {
    **contrib.DIFFERENCES,
    "tensorflow.set_random_seed": "a graph seed repeats from run to run, but gives other numbers than 1.15 did",
    "tensorflow.random.set_random_seed": "a graph seed repeats from run to run, but gives other numbers than 1.15 did",
    "tensorflow.image.per_image_standardization": (
        "integer images come back as float32, as up to 1.13; 1.15 cast them back to integers"
    ),
    "numpy.load": "pickled arrays load unless allow_pickle=False is given, as up to NumPy 1.16.2",
}


def about(dotted: str) -> str | None:
    dotted = contrib.home_of(dotted)
    while dotted and dotted not in NOT_RESTORED:
        dotted = dotted.rpartition(".")[0]
    return NOT_RESTORED.get(dotted)
