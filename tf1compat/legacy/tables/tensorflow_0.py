"""Names that TensorFlow 1.0 dropped, and functions whose arguments it reordered."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

MODULES = {
    **aliases("tensorflow.models", "image.cifar10 image.mnist rnn.ptb rnn.translate", f"{OURS}.tf.tutorials:"),
    "tensorflow.nn.seq2seq": ("tensorflow.contrib.legacy_seq2seq",),
    "tensorflow.python.ops.seq2seq": ("tensorflow.contrib.legacy_seq2seq",),
    "tensorflow.models.rnn.rnn_cell": ("tensorflow.nn.rnn_cell",),
    "tensorflow.models.rnn.rnn": ("tensorflow.python.ops.rnn",),
    "tensorflow.models.rnn.seq2seq": ("tensorflow.contrib.legacy_seq2seq",),
}

_RENAMED = {
    **moved(
        "tensorflow",
        "tensorflow",
        """mul=multiply sub=subtract neg=negative inv=reciprocal pack=stack unpack=unstack complex_abs=abs
        concat_v2=concat list_diff=setdiff1d listdiff=setdiff1d
        batch_cholesky=cholesky batch_cholesky_solve=cholesky_solve batch_self_adjoint_eig=self_adjoint_eig
        batch_matrix_band_part=matrix_band_part batch_matrix_determinant=matrix_determinant
        batch_matrix_diag=matrix_diag batch_matrix_diag_part=matrix_diag_part batch_matrix_inverse=matrix_inverse
        batch_matrix_set_diag=matrix_set_diag batch_matrix_solve=matrix_solve batch_matrix_solve_ls=matrix_solve_ls
        batch_matrix_transpose=matrix_transpose batch_matrix_triangular_solve=matrix_triangular_solve batch_svd=svd
        batch_fft=fft batch_fft2d=fft2d batch_fft3d=fft3d batch_ifft=ifft batch_ifft2d=ifft2d batch_ifft3d=ifft3d""",
    ),
    **moved("tensorflow", "tensorflow.summary", "merge_summary=merge merge_all_summaries=merge_all"),
    **moved("tensorflow.train", "tensorflow.summary", "SummaryWriter=FileWriter SummaryWriterCache=FileWriterCache"),
    **moved("tensorflow.train", "tensorflow:compat.v1.train", "SyncReplicasOptimizerV2=SyncReplicasOptimizer"),
    **moved("tensorflow.image", "tensorflow.image", "per_image_whitening=per_image_standardization"),
    **moved("tensorflow.image", "tensorflow", "random_crop"),
    **moved(
        "tensorflow.nn",
        "tensorflow.nn",
        """rnn=static_rnn state_saving_rnn=static_state_saving_rnn
        deconv2d=conv2d_transpose""",
    ),
    **ours("tensorflow.nn", "tf.old_cells", "bidirectional_rnn"),
    **ours("tensorflow", "tf.summaries", "scalar_summary histogram_summary image_summary audio_summary"),
    **ours("tensorflow", "tf.old_arguments", "split_v select batch_matmul"),
}

#: A program that uses one of these, and nothing newer, was written for 0.x.
GONE_IN_1 = frozenset((*_RENAMED, "tensorflow.nn.seq2seq"))

NAMES = {
    **_RENAMED,
    **moved("tensorflow.nn.rnn_cell", "tensorflow", "sigmoid tanh"),
    **moved("tensorflow.python.ops.rnn", "tensorflow.nn", "rnn bidirectional_rnn state_saving_rnn"),
    **moved("tensorflow.nn", "tensorflow.nn", "xw_plus_b_v1=xw_plus_b"),
    **moved(
        "tensorflow.nn",
        "tensorflow.python.ops.gen_nn_ops:",
        """avg_pool3d_grad bias_add_grad bias_add_v1 conv3d_backprop_input conv3d_backprop_input_v2
        dilation2d_backprop_filter dilation2d_backprop_input fused_batch_norm_grad fused_pad_conv2d
        fused_resize_and_pad_conv2d max_pool3d_grad""",
    ),
    **ours("tensorflow", "tf.old_arguments", "concat split sparse_split reverse zeros_initializer ones_initializer"),
    **ours("tensorflow", "tf.old_arguments", "RegisterGradient"),
    **ours(
        "tensorflow.contrib.losses",
        "contrib.losses",
        """absolute_difference compute_weighted_loss cosine_distance hinge_loss log_loss mean_pairwise_squared_error
        mean_squared_error sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy""",
    ),
    **ours("tensorflow.image", "tf.old_arguments", "resize_images"),
    **ours("tensorflow.train", "tf.old_arguments", "SyncReplicasOptimizer"),
    **ours(
        "tensorflow.nn",
        "tf.old_losses",
        """sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits
        weighted_cross_entropy_with_logits log_poisson_loss nce_loss sampled_softmax_loss ctc_loss""",
    ),
    **ours("tensorflow.nn.rnn_cell", "tf.old_cells", "BasicLSTMCell BasicRNNCell GRUCell LSTMCell MultiRNNCell"),
    **ours(
        "tensorflow.nn.rnn_cell",
        "contrib.rnn.wrappers",
        "EmbeddingWrapper InputProjectionWrapper OutputProjectionWrapper _linear=linear linear",
    ),
}

#: Laid over all the other tables for a program that was written for 0.x.
OWN_PROGRAMS = {
    **ours(
        "tensorflow.nn.rnn_cell",
        "tf.scoped_cells",
        "BasicLSTMCell BasicRNNCell GRUCell LSTMCell MultiRNNCell _linear=linear linear",
    ),
    **ours(
        "tensorflow.nn",
        "tf.scoped_cells",
        "rnn dynamic_rnn raw_rnn state_saving_rnn bidirectional_rnn bidirectional_dynamic_rnn",
    ),
    **ours("tensorflow", "tf.old_results", "div floordiv"),
    **moved("tensorflow", "tensorflow", "mod=truncatemod"),
    **ours("tensorflow.nn", "tf.old_results", "weighted_cross_entropy_with_logits log_poisson_loss"),
    **ours("tensorflow.image", "tf.old_results", "central_crop"),
    **ours("tensorflow.train", "tf.old_results", "AdadeltaOptimizer ProximalGradientDescentOptimizer"),
    **moved("tensorflow.python.ops.rnn", "tensorflow.nn", "dynamic_rnn bidirectional_dynamic_rnn"),
}
