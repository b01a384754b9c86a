"""What to say about names that are not restored, and about restored names whose results differ from the old ones."""

from __future__ import annotations

_C = "tensorflow.contrib"

# The longest matching prefix wins.
NOT_RESTORED = {
    _C: "It was in tf.contrib, which TensorFlow 2 removed. Copy its definition from TensorFlow 1.15 into your project.",
    f"{_C}.cudnn_rnn": "It ran RNNs in cuDNN. Use tf.nn.rnn_cell.LSTMCell or GRUCell, or tf.keras.layers.LSTM.",
    f"{_C}.learn": "It was part of tf.contrib.learn, the forerunner of tf.estimator. Use tf.estimator.",
    f"{_C}.rnn": "It was an RNN cell of tf.contrib. Use a cell of tf.nn.rnn_cell, or a layer of tf.keras.",
    f"{_C}.seq2seq": "It was part of contrib's decoder library. Subclass Decoder or Helper, which are restored.",
    f"{_C}.distributions": "It was a distribution of tf.contrib. Use tfp.distributions, from tensorflow-probability.",
    f"{_C}.bayesflow": "It was a tool for Bayesian inference. Use tensorflow-probability.",
    f"{_C}.opt": "It was an optimizer of tf.contrib. Use one from tf.train or tf.keras.optimizers.",
    f"{_C}.image": "It was an image op of tf.contrib. Use tf.image, or the preprocessing layers of tf.keras.",
    f"{_C}.tensor_forest": "It trained random forests with ops since removed. Use ydf or scikit-learn.",
    f"{_C}.timeseries": "It was an Estimator for time series. Use tfp.sts, from tensorflow-probability.",
    f"{_C}.ffmpeg": "It decoded sound and video with ffmpeg. Use tf.audio.decode_wav, or tensorflow-io.",
    f"{_C}.gan": "It built and trained GANs. Use tensorflow-gan.",
    f"{_C}.tfprof": "It was the old profiler. Use tf.profiler.profile.",
    f"{_C}.memory_stats": "It measured device memory. Use tf.config.experimental.get_memory_info.",
    f"{_C}.quantize": "It rewrote graphs for quantised training. Use tensorflow-model-optimization.",
    f"{_C}.lite": "It converted models for phones. Use tf.lite.TFLiteConverter.",
    f"{_C}.summary": "It wrote summaries eagerly. Use tf.summary, or tf.compat.v2.summary.",
    f"{_C}.tpu": "It trained on TPUs. Use tf.distribute.TPUStrategy, or tf.estimator.Estimator on other devices.",
    "tensorflow.estimator.tpu": "It trained on TPUs. Use tf.estimator.Estimator, or tf.distribute.TPUStrategy.",
    "tensorflow.models": "It was a tutorial, now in tensorflow/models. A copy beside the script is used.",
    "tensorflow.examples": "It was a tutorial shipped with TensorFlow 1. Copy it beside the script.",
    "tensorflow.RegisterShape": "It registered a shape function, which ops now declare in C++. Delete the call.",
    "tensorflow.keras.utils.multi_gpu_model": "It copied a model to several GPUs. Use tf.distribute.MirroredStrategy.",
    "tensorflow.keras.wrappers": "It wrapped models for scikit-learn. Use scikeras.",
    "scipy.misc": "SciPy has removed scipy.misc. Its sample pictures are in scipy.datasets.",
}

DIFFERENCES = {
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
