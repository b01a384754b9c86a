"""The kind of each TensorFlow 1 name, what takes its place, and the commands that help."""

from __future__ import annotations

import re

#: In the order in which to migrate them, each with what writes or checks its new form.
KINDS = {
    "input": "`tf1compat migrate -o inputs.py SCRIPT` writes it, and `compare --against` checks your own.",
    "model": "`tf1compat migrate --training -o FOLDER SCRIPT` writes it, and `compare --training` checks your own.",
    "loop": "`tf1compat migrate --training -o FOLDER SCRIPT` writes it, and `compare --training` checks your own.",
    "summaries": "`tf1compat migrate --training -o FOLDER SCRIPT` writes them.",
    "checkpoints": "`tf1compat.load_checkpoint` loads an old one into a Keras model and its optimizer.",
    "python": "`tf1compat check` lists what `run` restores in each of these lines.",
}
SESSION_RUN = "call a function, under tf.function, with arguments in place of feeds"

_TODAYS_MODULES = ("math", "io", "image", "nn", "random", "strings", "linalg")
# The first pattern to match the start of a name decides. An empty new form is looked up among today's names.
_FORMS = [
    ("input", r"train\.string_input_producer|train\.match_filenames_once", "tf.data.Dataset.list_files"),
    ("input", r"train\.(slice_|range_)?input_producer", "tf.data.Dataset.from_tensor_slices, or Dataset.range"),
    ("input", r"train\.(maybe_)?shuffle_batch", "dataset.shuffle(min_after_dequeue).batch(size, drop_remainder=True)"),
    ("input", r"train\.(maybe_)?batch", "dataset.batch(size, drop_remainder=True), or padded_batch"),
    ("input", r"train\.limit_epochs", "dataset.repeat(num_epochs)"),
    ("input", r"TFRecordReader|(python_io|io)\.tf_record_iterator", "tf.data.TFRecordDataset"),
    ("input", r"TextLineReader", "tf.data.TextLineDataset"),
    ("input", r"FixedLengthRecordReader", "tf.data.FixedLengthRecordDataset"),
    ("input", r"WholeFileReader|IdentityReader", "dataset.map(tf.io.read_file)"),
    ("input", r"train\.(queue_runner|\w*_?[qQ]ueue_?[rR]unners?)", "nothing: a dataset has threads of its own"),
    ("input", r"\w*Queue(Base)?\b|slim\.prefetch_queue", "dataset.prefetch, or tf.data.Dataset.from_generator"),
    ("input", r"(contrib\.)?data\.\w*[iI]terator", "for batch in dataset"),
    ("input", r"training\.bucket", "dataset.bucket_by_sequence_length"),
    ("input", r"slim\.(data|tfexample|parallel_reader)", "tf.data.TFRecordDataset, and tf.io.parse_single_example"),
    ("input", r"examples\.|learn\.(python\.learn\.)?datasets", "keras.datasets"),
    ("input", r"image\.resize_(images|bi|nearest|area)", "tf.image.resize, which centres pixels differently"),
    ("input", r"py_func", "tf.numpy_function"),
    ("input", r"python_io|parse_|decode_|\w+Feature$|read_file|image\.|data\.|random_crop|gfile|string_|lookup", ""),
    ("summaries", r"summary\.merge|merge_(all_)?summar", "nothing: each summary is written when it is called"),
    ("summaries", r"summary\.FileWriter|train\.SummaryWriter", "tf.summary.create_file_writer"),
    ("summaries", r"summary\.|\w+_summary$|Summary", "tf.summary.scalar and its kin, with step=, under a writer"),
    ("checkpoints", r"train\.(Saver|CheckpointSaver)", "tf.train.CheckpointManager, or model.save"),
    ("checkpoints", r"train\.NewCheckpointReader|.*pywrap_tensorflow", "tf.train.load_checkpoint"),
    ("checkpoints", r".*(from_checkpoint|_to_restore|warm_start|checkpoint_)", "tf1compat.load_checkpoint, once"),
    ("checkpoints", r"saved_model|session_bundle|graph_util|.*meta_graph|GraphDef", "model.export, or tf.saved_model"),
    ("loop", r"train\.AdamOptimizer", "keras.optimizers.Adam(epsilon=1e-8)"),
    ("loop", r"train\.GradientDescentOptimizer", "keras.optimizers.SGD"),
    ("loop", r"train\.MomentumOptimizer", "keras.optimizers.SGD(momentum=...), which differs once the rate changes"),
    ("loop", r"train\.RMSPropOptimizer", "keras.optimizers.RMSprop(rho=decay, epsilon=1e-10), its slots set to 1"),
    ("loop", r"(train|opt)\.\w*Optimizer|keras\.optimizers", "keras.optimizers, with the old epsilon passed"),
    ("loop", r"train\.(\w+_decay|piecewise_constant)", "keras.optimizers.schedules"),
    ("loop", r".*global_step", "optimizer.iterations"),
    ("loop", r"(Interactive)?Session$|get_default_session|keras\.backend\.[gs]et_session", SESSION_RUN),
    (
        "loop",
        r"train\.|slim\.(learning|evaluation)|(tpu|learn|estimator)\b|.*optimize_loss",
        "model.fit, or a loop",
    ),
    ("loop", r"placeholder|sparse_placeholder", "an argument of the step's function, or keras.Input"),
    ("loop", r"\w+_variables_initializer|initialize_|tables_init|\w*default_graph|disable_|enable_", "nothing"),
    ("loop", r"ConfigProto|GPUOptions|Run(Options|Metadata)", "tf.config, and tf.profiler"),
    ("loop", r"app\b|flags", "absl.app and absl.flags, or argparse"),
    ("loop", r"logging", "Python's logging"),
    ("loop", r"set_random_seed|random\.set_random_seed", "keras.utils.set_random_seed"),
    ("loop", r"(slim\.)?metrics", "keras.metrics"),
    ("model", r"get_variable$|(slim\.|framework\.)(model_)?variable$", "layer.add_weight, with its initializer named"),
    ("model", r"\w*variable_scope|make_template|AUTO_REUSE", "a keras.Layer: to reuse it, call it again"),
    ("model", r"(trainable|global|all|local|model)_variables", "model.trainable_variables, or model.variables"),
    ("model", r"GraphKeys|\w+_collections?(_ref)?$", "model.losses and model.variables. Layers update themselves"),
    ("model", r".*arg_scope", "functools.partial"),
    ("model", r".*batch_norm", "keras.layers.BatchNormalization, with the old momentum and scale passed"),
    ("model", r".*dropout", "keras.layers.Dropout, whose rate is 1 - keep_prob"),
    ("model", r".*l2_regularizer", "keras.regularizers.L2, at half the old scale"),
    ("model", r".*_regularizer", "keras.regularizers"),
    ("model", r".*_initializer|initializers", "keras.initializers, with every argument passed"),
    ("model", r".*(rnn|RNN|LSTM|GRU|seq2seq)", "keras.layers.LSTM, GRU or RNN, whose gates come in another order"),
    ("model", r"(slim\.)?losses", "keras.losses, with from_logits=True"),
    ("model", r"assign|scatter_(update|add|sub)", "the variable's method of that name"),
    ("model", r"to_(float|double|int)", "tf.cast"),
    ("model", r"slim|layers|tflearn", "keras.layers, with the activation and padding passed"),
    ("model", r"keras", "Keras 3's name for it"),
    ("python", r"tf1compat", "nothing, once the rest is done"),
    ("python", r"$|tensorflow$", "import tensorflow as tf"),
]


def plain_name(dotted: str) -> str:
    """A name without the prefixes that only say how it was reached, such as `tensorflow.compat.v1.contrib.`."""
    name = re.sub(r"^tensorflow\.(compat\.v1\.?)?(contrib\.)?", "", dotted)
    return re.sub(r"^(tf|tensorflow)_(slim|keras|estimator)", r"\2", name)


def of(dotted: str, value: object) -> tuple[str, str]:
    """The kind of an old name, and its new form. `value` is what old code gets for it."""
    name = plain_name(dotted)
    kind, new = next(((kind, new) for kind, pattern, new in _FORMS if re.match(pattern, name)), ("model", ""))
    return kind, new or _todays_name(name, value) or "plain TensorFlow 2 ops. It has no single counterpart"


def _todays_name(name: str, value: object) -> str | None:
    """The name under which TensorFlow 2 exports the same object, or else one that ends the same way."""
    import tensorflow as tf

    if exported := getattr(value, "_tf_api_names", ()):
        return f"tf.{min(exported, key=len)}"
    last = re.sub(r"^(random|string|sparse|matrix)_|_v2$", "", name.rpartition(".")[2])
    for module in ["random"] if name.startswith("random_") else _TODAYS_MODULES:
        if hasattr(getattr(tf, module), last):
            return f"tf.{module}.{last}"
    return "tf.io.gfile" if name.startswith("gfile") else None
