"""What to say about names that are not restored, and about restored names whose results differ from the old ones."""

from __future__ import annotations

from tf1compat.legacy.tables.contrib import advice as contrib

# The longest matching prefix wins.
NOT_RESTORED = {
    **contrib.NOT_RESTORED,
    "tensorflow.models": "It was a tutorial, now in tensorflow/models. A copy beside the script is used.",
    "tensorflow.examples": "It was a tutorial shipped with TensorFlow 1. Copy it beside the script.",
    "tensorflow.RegisterShape": "It registered a shape function, which ops now declare in C++. Delete the call.",
    "tensorflow.keras.wrappers": "It wrapped models for scikit-learn. Use scikeras.",
    "keras.wrappers": "It wrapped models for scikit-learn. Use scikeras.",
    "keras.layers.MaxoutDense": "It was the maximum of several Dense layers. Join them with keras.layers.Maximum.",
    "keras.layers.Highway": "It mixed a Dense layer with its input through a gate. Build that from two Dense layers.",
    "keras.layers.Recurrent": "It was the base of RNN layers. Write a cell, and wrap it in keras.layers.RNN.",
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
    while dotted and dotted not in NOT_RESTORED:
        dotted = dotted.rpartition(".")[0]
    return NOT_RESTORED.get(dotted)
