"""contrib's distributions, and its ops on images, signals and numbers."""

from tf1compat.legacy.tables.rows import OURS, aliases, moved, ours

_C = "tensorflow.contrib"
_DISTRIBUTIONS = f"{_C}.distributions"
_CORE = "tensorflow.python.ops.distributions"
_PROBABILITY = f"{OURS}.contrib.distributions.probability:tfp"

MODULES = {
    f"{_DISTRIBUTIONS}.bijectors": (f"{_PROBABILITY}.bijectors",),
    _DISTRIBUTIONS: ("tensorflow.distributions",),
    **aliases(f"{_DISTRIBUTIONS}.python.ops", "bernoulli categorical", _DISTRIBUTIONS),
    f"{_C}.signal": ("tensorflow.signal",),
    **aliases(f"{_C}.image.python.ops", "image_ops", f"{_C}.image"),
}

NAMES = {
    **ours(_DISTRIBUTIONS, "contrib.distributions.core", "Bernoulli Beta Categorical Gamma Normal Uniform"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.beta", "BetaWithSoftplusConcentration"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.exponential", "ExponentialWithSoftplusRate"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.gamma", "GammaWithSoftplusConcentrationRate"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.laplace", "LaplaceWithSoftplusScale"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.normal", "NormalWithSoftplusScale"),
    **moved(_DISTRIBUTIONS, f"{_CORE}.student_t", "StudentTWithAbsDfSoftplusScale"),
    **moved(
        _DISTRIBUTIONS,
        f"{_CORE}.util",
        """fill_triangular fill_triangular_inverse matrix_diag_transform reduce_weighted_logsumexp softplus_inverse
        tridiag""",
    ),
    **moved(_DISTRIBUTIONS, "tensorflow.distributions", "kl=kl_divergence"),
    **ours(
        _DISTRIBUTIONS,
        "contrib.distributions.probability",
        """BatchReshape Independent InverseGamma Mixture MixtureSameFamily MultivariateNormalDiag
        MultivariateNormalDiagWithSoftplusScale QuantizedDistribution TransformedDistribution WishartCholesky
        WishartFull percentile""",
    ),
    **moved(
        _DISTRIBUTIONS,
        f"{_PROBABILITY}.distributions",
        """Binomial Cauchy Chi2 Deterministic ExpRelaxedOneHotCategorical Geometric HalfNormal Kumaraswamy Logistic
        MultivariateNormalFullCovariance MultivariateNormalTriL NegativeBinomial OneHotCategorical Poisson
        RelaxedBernoulli RelaxedOneHotCategorical VectorDeterministic""",
    ),
    **ours(f"{_C}.ffmpeg", "contrib.ffmpeg", "decode_audio encode_audio"),
    **moved(f"{_C}.proto", "tensorflow.io", "decode_proto encode_proto"),
    **ours(
        f"{_C}.image",
        "contrib.image",
        """angles_to_projective_transforms compose_transforms connected_components flat_transforms_to_matrices
        matrices_to_flat_transforms rotate transform translate translations_to_projective_transforms""",
    ),
    **ours(f"{_C}.image", "contrib.warping", "dense_image_warp interpolate_spline sparse_image_warp"),
    **ours(f"{_C}.resampler", "contrib.warping", "resampler"),
    **ours(f"{_C}.integrate", "contrib.integrate", "odeint odeint_fixed"),
    **moved(f"{_C}.nn", "tensorflow.nn", "conv1d_transpose"),
    **moved(f"{_C}.nn", "tensorflow.python.ops.nn_ops", "nth_element"),
    **ours(
        f"{_C}.nn",
        "contrib.nn",
        """alpha_dropout deprecated_flipped_sigmoid_cross_entropy_with_logits
        deprecated_flipped_softmax_cross_entropy_with_logits
        deprecated_flipped_sparse_softmax_cross_entropy_with_logits sampled_sparse_softmax_loss scaled_softplus""",
    ),
    **ours(f"{_C}.sparsemax", "contrib.nn", "sparsemax sparsemax_loss"),
    **ours(f"{_C}.kernel_methods", "contrib.nn", "sparse_multiclass_hinge_loss"),
    **moved(
        f"{_C}.stateless",
        "tensorflow.random",
        """stateless_multinomial stateless_random_normal=stateless_normal stateless_random_uniform=stateless_uniform
        stateless_truncated_normal""",
    ),
}
