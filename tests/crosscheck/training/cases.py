"""Old scripts, each with right ports and with ports that have one mistake.

A key is a script of old/ with its arguments. Its port is the module of the same name in ports/, given the same
arguments and a case's options. Each case starts with RIGHT, or with the trap that should be named.
"""

RIGHT, REFUSED, UNDECIDED, UNNAMED = "right", "refused", "undecided", None
PLAIN = {"plain": True}
#: By each fault of ports/quiet.py, the outcome and some words of its message.
BROKEN = {
    "nan loss": (UNNAMED, "loss is NaN or infinite"),
    "nan weights": (UNNAMED, "bias is NaN or infinite at step 3"),
    "raises": (UNNAMED, "KeyError: 'late'"),
    "shapes": (UNNAMED, "[7, 8]"),
    "idle": (UNNAMED, "only the script moves"),
    "arguments": (UNDECIDED, "takes 3 arguments"),
    "no loss": (REFUSED, "returned NoneType, and not the loss"),
    "no step": (REFUSED, "returned list"),
}


def status_for(expected):
    return {RIGHT: 0, REFUSED: 2, UNDECIDED: 3}.get(expected, 1)


def is_as_expected(result):
    status = status_for(result["expected"])
    return result["status"] == status and (status != 1 or result["expected"] in (UNNAMED, result["cause"]))


CASES = {
    "raw_sgd": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("initializer", {"spread": 0.05}),
        ("initializer", {"bias": 0.0, **PLAIN}),
        ("layer-defaults", {"padding": "valid"}),
        ("from-logits", {"from_logits": False}),
        ("loss-reduction", {"reduction": "sum", **PLAIN}),
        ("learning-rate", {"rate": 0.01, **PLAIN}),
        (UNNAMED, {"activation": "relu", **PLAIN}),
    ],
    "layers_batchnorm_adam": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("batch-norm-variance", {"fused": [False, True, False], **PLAIN}),
        ("batch-norm-variance", {"fused": [True, True, True]}),
        ("batch-norm-momentum", {"momentum": 0.99}),
        ("update-ops", {"momentum": 1.0, **PLAIN}),
        ("batch-norm-mode", {"trainable": False, **PLAIN}),
        ("layer-defaults", {"use_bias": True, **PLAIN}),
        ("epsilon", {"epsilon": 1e-7}),
        ("moving-average", {"use_ema": True}),
    ],
    "momentum_placeholders": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("momentum-includes-rate", {"keras_rule": True, **PLAIN}),
        ("optimizer-setting", {"nesterov": False, **PLAIN}),
        ("learning-rate", {"boundary": 8}),
        ("evaluation-mode", {"halves": False}),
    ],
    "momentum_placeholders 0.8": [(RIGHT, {}), ("dropout", {"drop": 0.8, **PLAIN}), ("seed", {"seed": 1, **PLAIN})],
    "scopes_decay_ema": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("l2-factor", {"l2": 1.0}),
        ("penalty-counted", {"l2": 0.0, **PLAIN}),
        # Too faint to show in the loss, so only its place is found.
        (UNNAMED, {"alpha": 0.002, **PLAIN}),
        ("learning-rate", {"staircase": False, **PLAIN}),
        ("moving-average", {"use_ema": True}),
        ("moving-average", {"ramps": False, **PLAIN}),
        ("moving-average", {"lag": 1, **PLAIN}),
    ],
    "lstm_embedding_clip": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("sequence-length", {"zero_output": False}),
        ("lstm", {"state": 1, **PLAIN}),
        ("sparse-repeats", {"order": "clip"}),
        ("clipping", {"order": "dense, clip", **PLAIN}),
        ("initializer", {"table": "uniform", **PLAIN}),
    ],
    "gan_two_optimizers": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("layer-defaults", {"slope": 0.3}),
        ("optimizer-setting", {"beta_1": 0.9, **PLAIN}),
        ("epsilon", {"epsilon": 1e-7}),
        ("initializer", {"spread": 0.05, **PLAIN}),
        (UNNAMED, {"repeats": 1, **PLAIN}),
        (UNNAMED, {"real": 1.0, **PLAIN}),
    ],
    "quiet plain": [(RIGHT, {}), (UNNAMED, {"activation": "relu"}), ("initializer", {"spread": 0.8})],
    "quiet broken": [(expected, {"fault": fault}) for fault, (expected, _) in BROKEN.items()],
    "quiet decay": [(RIGHT, {}), ("l2-factor", {"decay": 2e-5})],
    "quiet adam": [(RIGHT, {}), ("epsilon", {"epsilon": 1e-7})],
    "quiet switch": [(RIGHT, {}), (UNNAMED, {"switch": 1600})],
    "quiet sampled": [(RIGHT, {}), (UNNAMED, {"sampled": 6})],
    "quiet noise": [
        (RIGHT, {}),
        (RIGHT, {"drop": "transposed"}),
        ("seed", {"drop": "seeded"}),
        (UNDECIDED, {"drop": "numpy"}),
    ],
    "optimizers adam": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("epsilon", {"epsilon": 1e-7}),
        ("epsilon", {"epsilon": 1e-7, **PLAIN}),
        ("adam-epsilon-place", {"keras_rule": True, **PLAIN}),
        ("adam-step-count", {"count": 1}),
        ("optimizer-setting", {"beta_2": 0.99}),
        ("learning-rate", {"learning_rate": 0.0101, **PLAIN}),
        ("initializer", {"start": "uniform", **PLAIN}),
    ],
    "optimizers adam sparse": [(RIGHT, PLAIN), ("sparse-repeats", {"dense": False})],
    "optimizers adam sparse clip": [(RIGHT, {}), ("clipping", {"clip_first": False, **PLAIN})],
    "optimizers adamw": [(RIGHT, {}), ("weight-decay", {"weight_decay": 0.001})],
    "optimizers rmsprop": [
        (RIGHT, {}),
        ("rmsprop-start", {"ones": False}),
        ("rmsprop-decay", {"rho": 0.9, **PLAIN}),
        ("epsilon", {"epsilon": 1e-7, **PLAIN}),
    ],
    "optimizers rmsprop sparse": [(RIGHT, PLAIN), ("sparse-absent-rows", {"put_back": False, **PLAIN})],
    "optimizers momentum": [
        (RIGHT, {}),
        ("momentum-includes-rate", {"keras_rule": True}),
        ("learning-rate", {"boundary": 2499}),
        ("learning-rate", {"boundary": 25_000, **PLAIN}),
    ],
    "optimizers nesterov guard": [
        (RIGHT, {}),
        ("optimizer-setting", {"nesterov": False}),
        ("clipping", {"global_clipnorm": None, **PLAIN}),
    ],
    "optimizers nesterov sparse": [(RIGHT, {}), ("sparse-absent-rows", {"put_back": False})],
    "optimizers adagrad": [(RIGHT, PLAIN), ("epsilon", {"epsilon": 1e-7})],
    "optimizers adadelta": [(RIGHT, PLAIN), ("epsilon", {"epsilon": 1e-7})],
    "optimizers ftrl sparse": [(RIGHT, PLAIN), ("sparse-absent-rows", {"put_back": False, **PLAIN})],
    "optimizers stuck": [(RIGHT, {}), ("step-never-advances", {"decays": True})],
    "convnet": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("batch-norm-variance", {"fused": False}),
        ("batch-norm-momentum", {"momentum": 0.99, **PLAIN}),
        ("batch-norm-scale", {"scale": True}),
        ("layer-defaults", {"use_bias": True, **PLAIN}),
        ("layer-defaults", {"activation": None}),
        ("layer-defaults", {"slope": 0.3, **PLAIN}),
        ("layer-defaults", {"stride": 3, **PLAIN}),
        ("batch-norm-mode", {"frozen": True, **PLAIN}),
        ("l2-factor", {"l2": 0.01}),
        ("penalty-counted", {"l2": 0.0, **PLAIN}),
        ("lrn", {"alpha": 0.02, **PLAIN}),
        ("conv-transpose", {"crop": [0, 1], **PLAIN}),
        ("resize", {"half_pixel": True}),
        ("dropout", {"drop": 0.8}),
        ("dropout", {"drop": 0.0, **PLAIN}),
        ("from-logits", {"from_logits": False}),
        ("evaluation-mode", {"always_drop": True}),
    ],
    "recurrent lstm": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("lstm", {"swap": True, **PLAIN}),
        ("lstm", {"forget_bias": 0.0, **PLAIN}),
        ("sequence-length", {"zero_output": False}),
        ("initializer", {"orthogonal": True}),
    ],
    "recurrent gru": [(RIGHT, {}), (RIGHT, PLAIN), ("gru", {"swap": True, **PLAIN}), ("gru", {"reset_after": True})],
    "gan": [
        (RIGHT, {}),
        (RIGHT, PLAIN),
        ("shared-global-step", {"shared_count": False}),
        (UNNAMED, {"spread": 0.9, **PLAIN}),
    ],
    "gan one": [(RIGHT, PLAIN), ("adam-step-count", {"one_adam": False, **PLAIN})],
    "habits weighted": [
        (RIGHT, {}),
        (RIGHT, {"average": "before"}),
        ("loss-reduction", {"divisor": 24}),
        ("penalty-counted", {"l2": 0.05}),
        ("update-ops", {"momentum": 0.99}),
        ("batch-norm-epsilon", {"epsilon": 1e-8}),
        ("batch-norm-mode", {"trainable": False}),
        ("moving-average", {"average": None}),
        ("moving-average", {"average": None, "use_ema": True}),
        ("moving-average", {"decay": 0.999}),
        ("moving-average", {"from_zero": True}),
    ],
    "habits summed ordered": [
        (RIGHT, {}),
        ("loss-reduction", {"divisor": 3}),
        ("moving-average", {"average": "lagging"}),
    ],
    "habits soft": [(RIGHT, {}), ("label-gradient", {"stop": False})],
    "towers": [
        (RIGHT, {}),
        (RIGHT, {"joined": False}),
        (RIGHT, {"joined": False, "keeps_below": True}),
        (RIGHT, {"given_rate": True}),
        ("learning-rate", {"drop_at": 61}),
        ("dropout", {"noise_shape": [1, 9]}),
    ],
    "estimator": [(RIGHT, {}), (RIGHT, PLAIN), (UNNAMED, {"divisor": 256})],
    "autoencoder": [
        (RIGHT, {}),
        (RIGHT, {"take": "rows"}),
        (RIGHT, {"take": "padded"}),
        (UNNAMED, {"take": "rows", "draw": "uniform"}),
        ("learning-rate", {"every": 6000}),
    ],
    "language": [(RIGHT, {}), (UNDECIDED, {"state": "kept"}), (UNNAMED, {"state": "forgotten"})],
    "shortcut": [(RIGHT, {}), (UNNAMED, {"weight": 0.5})],
    "resnet": [(RIGHT, {}), ("learning-rate", {"rate": 0.0011})],
}
