"""What to say about the names of `tf.contrib` that are left out, or that give other results."""

_C = "tensorflow.contrib"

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
}

DIFFERENCES: dict[str, str] = {}
