"""The known ways in which a port to Keras 3 trains differently from TensorFlow 1, each with its cure."""

from __future__ import annotations

from typing import NamedTuple


class Trap(NamedTuple):
    cause: str
    cure: str


#: The keys appear as `cause` in the JSON of `compare --training --report`.
TRAPS = {
    "epsilon": Trap(
        "Keras's optimizers default to an epsilon of 1e-7. The old ones used 1e-8 for Adam and Adadelta, "
        "1e-10 for RMSProp, and none for Adagrad.",
        "Pass the old value as `epsilon`.",
    ),
    "adam-epsilon-place": Trap(
        "The port adds epsilon to the bias-corrected sqrt(v). The old Adam adds it to the plain sqrt(v).",
        "Use w -= rate * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + epsilon), as Keras does.",
    ),
    "adam-step-count": Trap(
        "Adam's bias correction is for another step. Each old Adam counts its own updates, from 1, whatever the "
        "global step is; one that serves two train ops counts both.",
        "Keep one optimizer for each old one, built on all its variables, and leave `iterations` to it.",
    ),
    "optimizer-setting": Trap(
        "One of the optimizer's settings is not the script's.",
        "Pass it. beta1 and beta2 are now `beta_1` and `beta_2`, and use_nesterov is `nesterov`.",
    ),
    "rmsprop-start": Trap(
        "The old RMSProp starts its mean square at 1, and Keras's starts it at 0.",
        "Build the optimizer, then fill its velocity variables with ones.",
    ),
    "rmsprop-decay": Trap("RMSProp's `decay` is now `rho`, and Keras ignores `decay=`.", "Pass `rho`."),
    "momentum-includes-rate": Trap(
        "Keras's momentum includes the learning rate, so old gradients keep their old rate after it changes.",
        "Override `update_step` with a = momentum * a + gradient; w -= rate * a.",
    ),
    "weight-decay": Trap(
        "The weights decay by another amount. contrib's AdamW subtracts weight_decay * w; Keras multiplies that by "
        "the learning rate.",
        "Divide `weight_decay` by the rate.",
    ),
    "learning-rate": Trap(
        "The learning rate, or its schedule, is not the script's.",
        "The first update is at step 0, a piecewise boundary still has the earlier value, and `staircase` must match.",
    ),
    "step-never-advances": Trap(
        "The script's schedule never moves, because `minimize` was given no global_step. The port's does.",
        "Use a constant rate, or mend the script first if it was meant to decay.",
    ),
    "shared-global-step": Trap(
        "Several old updates add to one global step, so its schedule runs faster than one optimizer's `iterations`.",
        "Keep a shared counter, and assign each `learning_rate` from it.",
    ),
    "sparse-repeats": Trap(
        "The old optimizers sum a sparse gradient's repeated rows first. Keras's square them one by one.",
        "Apply tf.convert_to_tensor(gradient), after any clipping.",
    ),
    "sparse-absent-rows": Trap(
        "For a sparse gradient, the old Momentum, RMSProp, Adadelta, Ftrl and LazyAdam leave the other rows and their "
        "slots alone, while Adam moves every row. Keras's all move every row.",
        "Make the gradient dense, and after the update put back the rows that the old optimizer left alone.",
    ),
    "clipping": Trap(
        "The gradients are clipped differently. The old global norm is of sparse slices before repeats are summed.",
        "Use the same kind of clipping and the same limit. Clip first, and make gradients dense afterwards.",
    ),
    "not-trained": Trap(
        "One side trains a variable that the other leaves alone.",
        "Give the optimizer the variables of the old `var_list`, and no others.",
    ),
    "batch-norm-mode": Trap(
        "Batch norm normalises differently. One side may use the batch's statistics and the other the moving ones: "
        "tf.layers defaults to training=False and slim to is_training=True, and in Keras trainable=False switches "
        "to the moving ones.",
        "Pass `training`. To freeze a layer, leave it trainable with momentum=1.0 and keep it from the optimizer.",
    ),
    "batch-norm-epsilon": Trap(
        "Batch norm's epsilon differs. The old fused op raised any smaller value to 1.001e-5.",
        "Pass the epsilon that took effect.",
    ),
    "batch-norm-momentum": Trap(
        "Batch norm's moving statistics move at another pace. slim's `decay` defaults to 0.999, and Keras's "
        "`momentum` to 0.99.",
        "Pass the old decay as `momentum`.",
    ),
    "batch-norm-scale": Trap("slim's batch norm has no gamma by default, and Keras's has.", "Pass scale=False."),
    "batch-norm-variance": Trap(
        "The old fused batch norm (rank 4; in slim, rank 2 too) averages variance * n / (n - 1), for n values in a "
        "channel. The unfused one and Keras's leave that factor out.",
        "Apply the factor exactly where the old layer was fused.",
    ),
    "update-ops": Trap(
        "Only one side updates batch norm's moving statistics. The old ones move only if UPDATE_OPS are run, which "
        "`minimize` does not do; Keras's move at every call with training=True.",
        "Call the layer with training=True to update them, and give it momentum=1.0 to keep them still.",
    ),
    "l2-factor": Trap(
        "tf.nn.l2_loss, and the l2_regularizer of contrib and slim, halve the sum of squares. Keras's L2 does not.",
        "Use L2(scale / 2).",
    ),
    "penalty-counted": Trap(
        "Only one side adds the weight penalty to its loss. An old regularizer counts only if the script adds it; a "
        "compiled model always adds `model.losses`, and a custom step never does by itself.",
        "Add exactly the penalties that the old loss has.",
    ),
    "loss-reduction": Trap(
        "The loss's terms are weighted or reduced differently. tf.losses divides by the number of nonzero weights, and "
        "`minimize` sums whatever is not a scalar. Keras divides by the batch size, after averaging the last axis.",
        "Sum the elements, and divide by what the old loss divided by.",
    ),
    "from-logits": Trap(
        "The cross-entropy differs. The old ops take logits, and Keras's losses take probabilities by default.",
        "Pass from_logits=True, and the same label smoothing.",
    ),
    "label-gradient": Trap(
        "softmax_cross_entropy_with_logits sent no gradient to its labels. Today's does.",
        "Pass tf.stop_gradient(labels).",
    ),
    "dropout": Trap(
        "Dropout differs. The old tf.nn.dropout and slim take the share to keep, and today's take the share to drop. "
        "tf.layers.dropout is off unless it is given training=True.",
        "Use rate = 1 - keep_prob, in the same place, and active in the same mode.",
    ),
    "seed": Trap(
        "An old op with a seed gave new numbers at each run. A keras.random or stateless function gives the same ones "
        "for the same integer seed.",
        "Pass a keras.random.SeedGenerator that is made once, or use a layer such as Dropout.",
    ),
    "lstm": Trap(
        "The LSTM differs. The old gates are in the order i, c, f, o, and `forget_bias` is added at every step. "
        "Keras's order is i, f, c, o with nothing added, and its state is (h, c) where the old was (c, h).",
        "Reorder the gates and add forget_bias to f, or return the Keras layer's own variables to have that done.",
    ),
    "gru": Trap(
        "The GRU differs. The old gates are r, z and Keras's are z, r; the old reset comes before the product.",
        "Pass reset_after=False, and swap r and z in weights that you copy yourself.",
    ),
    "sequence-length": Trap(
        "Past `sequence_length`, the old RNN outputs zeros and keeps its state.",
        "Pass mask=tf.sequence_mask(lengths), to a layer with zero_output_for_mask=True.",
    ),
    "moving-average": Trap(
        "ExponentialMovingAverage starts at the variable's initial value and, given num_updates=n, uses "
        "min(decay, (1 + n) / (10 + n)). Keras's `use_ema` starts after the first step and has no such ramp.",
        "Keep the averages by hand. Where they follow the train op, n is the step after its increment.",
    ),
    "initializer": Trap(
        "The defaults changed. get_variable is Glorot uniform, for biases and embeddings too, and an RNN's whole "
        "kernel is one Glorot draw. The old normal initializers have stddev=1, and Keras's 0.05.",
        "Name the initializer, with its arguments.",
    ),
    "layer-defaults": Trap(
        "A layer's defaults differ. slim's conv2d and fully_connected apply ReLU, and have no bias under a "
        "normalizer; its conv2d pads SAME, and it pools at stride 2. leaky_relu's slope is 0.2, and Keras's 0.3.",
        "Pass the activation, slope, use_bias, padding and strides.",
    ),
    "conv-transpose": Trap(
        "The transposed convolution is cropped differently, as happens where `output_shape` is not input * stride.",
        "For an odd kernel crop the first row and column, and for an even one the last.",
    ),
    "resize": Trap(
        "The old resize ops have no half-pixel centres. tf.image.resize, Resizing and UpSampling2D do.",
        "Call tf.raw_ops.ResizeBilinear or its like, with half_pixel_centers=False and the old align_corners.",
    ),
    "lrn": Trap(
        "Local response normalisation differs. TensorFlow's alpha is not divided by the window's size.",
        "Call tf.nn.local_response_normalization with the old arguments.",
    ),
    "evaluation-mode": Trap(
        "The port's inference differs from the script's evaluation.",
        "Pass `training` on to dropout and batch norm, and keep whatever else the script switches.",
    ),
}
