"""Keras 1.x to 2.3 as a package of its own, and what 1.15's `tf.keras` had."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours, words

_TF = "tensorflow.keras"
# Loading this module is what gives tf-keras the ways of Keras 2.2.
_STANDALONE = f"{OURS}.keras.layers:"
_SOURCE = "tf_keras.src"

MODULES = {
    "keras": (_TF, f"{_SOURCE}:"),
    "keras.layers": (f"{_TF}.layers", _STANDALONE),
    **aliases(
        "keras.layers",
        """advanced_activations convolutional convolutional_recurrent core cudnn_recurrent embeddings local noise
        normalization pooling recurrent wrappers""",
        "keras.layers",
    ),
    "keras.legacy.layers": ("keras.layers",),
    "keras.models": (f"{_TF}.models", "keras.layers"),
    "keras.applications": (f"{_TF}.applications", _STANDALONE),
    "keras.applications.mobilenetv2": ("keras.applications.mobilenet_v2",),
    "keras.engine": ("keras.models", f"{_SOURCE}.engine:", f"{_TF}.utils"),
    **aliases("keras.engine", "base_layer input_layer network sequential training", "keras.engine"),
    **aliases("keras.engine", "saving topology", "keras.engine", f"{_SOURCE}.saving.legacy.hdf5_format:"),
    "keras.engine.training_utils": (f"{_SOURCE}.engine.training_utils_v1:", f"{_SOURCE}.utils.generic_utils:"),
    **{f"{package}.wrappers.scikit_learn": (f"{OURS}.keras.scikit_learn:",) for package in ("keras", _TF)},
    # These two packages were installed with TensorFlow 1.
    "keras_applications": ("keras.applications",),
    "keras_applications.imagenet_utils": ("keras.applications.imagenet_utils",),
    "keras_preprocessing": ("keras.preprocessing",),
    **{f"keras_preprocessing.{name}": (f"keras.preprocessing.{name}",) for name in ("image", "sequence", "text")},
    "keras.optimizers": (f"{_TF}.optimizers",),
    "keras.objectives": ("keras.losses",),
    "keras.initializations": ("keras.initializers",),
    "keras.backend": (f"{_TF}.backend", f"{_SOURCE}.backend:"),
    **aliases("keras.backend", "common tensorflow_backend", "keras.backend"),
    "keras.utils": (f"{_TF}.utils", f"{_SOURCE}.utils:"),
    **{
        f"keras.utils.{name}": (f"{_SOURCE}.utils.{name}:", "keras.utils")
        for name in ("data_utils", "generic_utils", "io_utils", "layer_utils", "np_utils", "vis_utils")
    },
    **aliases("keras.utils", "multi_gpu_utils training_utils visualize_util", "keras.utils"),
}

NAMES = {
    **ours(f"{_TF}.utils", "keras.utilities", "HDF5Matrix multi_gpu_model"),
    **ours(
        f"{_TF}.losses",
        "keras.utilities",
        "cosine=cosine_loss cosine_proximity=cosine_loss cosine_similarity=cosine_loss CosineSimilarity",
    ),
    **ours(f"{_TF}.preprocessing.image", "keras.pictures", "apply_affine_transform"),
    **moved("keras.losses", f"{_SOURCE}.losses:", "CosineSimilarity"),
    **moved("keras.losses", f"{_SOURCE}.losses:", "cosine=cosine_similarity cosine_proximity=cosine_similarity"),
    **moved("keras", "keras.models", "Input Model Sequential"),
    **ours("keras", "keras.backend", "__version__=VERSION"),
    **ours("keras.backend", "keras.backend", "batch_dot image_dim_ordering set_image_dim_ordering _BACKEND=NAME"),
    **moved("keras.backend", "keras.backend", "lesser=less lesser_equal=less_equal get_variable_shape=int_shape"),
    **moved("keras.backend", "tensorflow", "is_tensor slice"),
    **moved("keras.backend", f"{_SOURCE}.utils.conv_utils:", "normalize_data_format"),
    "keras.backend.tf": "tensorflow",
    **ours(
        "keras.layers",
        "keras.layers",
        """Merge merge Highway MaxoutDense AtrousConvolution1D AtrousConvolution2D
        AtrousConv1D=AtrousConvolution1D AtrousConv2D=AtrousConvolution2D""",
    ),
    **moved(
        "keras.layers",
        "keras.layers",
        """Deconvolution2D=Conv2DTranspose Deconv2D=Conv2DTranspose Deconvolution3D=Conv3DTranspose
        Deconv3D=Conv3DTranspose TimeDistributedDense=Dense""",
    ),
    **moved("keras.engine", "keras.models", "Container=Model Network=Model"),
    **moved("keras.engine", f"{_SOURCE}.engine.node:", "Node"),
    **moved("keras.layers", f"{_SOURCE}.layers.convolutional.base_conv:", "_Conv=Conv"),
    **moved("keras.layers", "keras", "K=backend activations constraints initializers regularizers"),
    **moved("keras.backend", f"{_SOURCE}.backend:", "Function=GraphExecutionFunction"),
    **moved("keras.applications.mobilenet", "keras.layers", "DepthwiseConv2D"),
    **moved("keras.applications.mobilenet", "tensorflow.nn", "relu6"),
    **ours("keras.applications.imagenet_utils", "keras.utilities", "_obtain_input_shape=obtain_input_shape"),
    **moved(
        f"{_TF}.experimental",
        f"{_SOURCE}.optimizers.schedules.learning_rate_schedule:",
        "LinearCosineDecay NoisyLinearCosineDecay",
    ),
    **ours(
        "keras.optimizers",
        "keras.optimizers",
        """Optimizer SGD RMSprop Adagrad Adadelta Adam Adamax Nadam sgd=SGD rmsprop=RMSprop adagrad=Adagrad
        adadelta=Adadelta adam=Adam adamax=Adamax nadam=Nadam""",
    ),
    **moved("keras.optimizers", f"{_SOURCE}.optimizers.optimizer_v1:", "TFOptimizer"),
    **moved("keras.constraints", f"{_TF}.constraints", "maxnorm=MaxNorm nonneg=NonNeg unitnorm=UnitNorm"),
    **moved("keras.initializers", f"{_TF}.initializers", "zero=Zeros one=Ones"),
    **moved(
        "keras.regularizers",
        f"{_TF}.regularizers",
        """l1l2=l1_l2 activity_l1=l1 activity_l2=l2 activity_l1l2=l1_l2 WeightRegularizer=L1L2 ActivityRegularizer=L1L2
        L1L2Regularizer=L1L2""",
    ),
    **moved("keras.utils", f"{_TF}.utils", "plot=plot_model"),
    **moved("keras.utils", f"{_SOURCE}.utils.layer_utils:", "print_summary"),
    **ours("keras.utils", "keras.utilities", "probas_to_classes categorical_probas_to_classes=probas_to_classes"),
    **moved("keras.datasets.cifar", f"{_SOURCE}.datasets.cifar:", "load_batch"),
}

LAYERS_OF_KERAS_1 = words(
    """Dense Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D GaussianNoise GaussianDropout Embedding PReLU
    BatchNormalization SimpleRNN GRU LSTM ConvLSTM2D Conv1D Conv2D Conv3D Conv2DTranspose SeparableConv2D
    LocallyConnected1D LocallyConnected2D MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D
    AveragePooling3D GlobalMaxPooling2D GlobalAveragePooling2D UpSampling1D UpSampling2D UpSampling3D ZeroPadding2D
    ZeroPadding3D Cropping2D Cropping3D"""
)
#: Each keyword of a Keras 1 layer, and what it became: the first of these that the layer takes.
LAYER_KEYWORDS = {
    **{"output_dim": "units", "nb_filter": "filters", "filter_length": "kernel_size", "pool_length": "pool_size"},
    **dict.fromkeys(("subsample", "subsample_length", "stride"), "strides"),
    **{"border_mode": "padding", "dim_ordering": "data_format", "bias": "use_bias", "length": "size"},
    **{"p": "rate", "sigma": "stddev", "dropout_W": "dropout", "dropout_U": "recurrent_dropout"},
    "init": "kernel_initializer embeddings_initializer alpha_initializer depthwise_initializer",
    **{"inner_init": "recurrent_initializer", "beta_init": "beta_initializer", "gamma_init": "gamma_initializer"},
    "inner_activation": "recurrent_activation",
    "W_regularizer": "kernel_regularizer embeddings_regularizer",
    "W_constraint": "kernel_constraint embeddings_constraint",
    **{
        "U_regularizer": "recurrent_regularizer",
        "b_regularizer": "bias_regularizer",
        "b_constraint": "bias_constraint",
    },
}
KERNEL_KEYWORDS = ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3")
MODEL_KEYWORDS = {
    **{"input": "inputs", "output": "outputs", "nb_epoch": "epochs", "nb_worker": "workers"},
    **{"pickle_safe": "use_multiprocessing", "max_q_size": "max_queue_size"},
}
#: A count of samples, the count of batches that replaced it, and the generator that it counts.
SAMPLE_COUNTS = (
    ("samples_per_epoch", "steps_per_epoch", "generator"),
    ("nb_val_samples", "validation_steps", "validation_data"),
    ("val_samples", "steps", "generator"),
)
