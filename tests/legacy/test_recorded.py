"""Each script in recorded/ must print what it printed on the real old TensorFlow."""

import importlib.util
import re

import pytest

from tests.legacy import record

NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)")
NOTICES = {"tf012_saved": "kept/v1 has another TensorFlow's names for 36 variables"}
SWEEPS = [script for script in record.SCRIPTS if "sweep" in script.name]
SLOW = ("tf115_keras", "tf115_keras_wrappers", "tf115_pictures")
NEEDED = {"tf115_keras_wrappers": ["sklearn"], "tf115_pictures": ["skimage", "imageio", "matplotlib"]}
CASES = [
    pytest.param(script, id=record.name_of(script), marks=[pytest.mark.slow] * (record.name_of(script) in SLOW))
    for script in record.SCRIPTS
    if script not in SWEEPS
]
#: The functions of which some call in a sweep has another outcome than it had, by cause.
DIFFERING = {
    "tf115_sweep": {
        "raises on arguments that it should never have taken": "angle bincount unravel_index math.reduce_variance",
        "differs only for values out of its range": """clip_by_norm random_gamma image.adjust_brightness
            image.adjust_jpeg_quality image.random_jpeg_quality""",
        "has the sign of Keras and of 1.13, and says so": "keras.losses.cosine",
    },
    "tf012_sweep": {
        "raises on arguments that it should never have taken": """histogram_fixed_width matrix_band_part nn.softplus
            nn.softsign image.grayscale_to_rgb train.natural_exp_decay""",
        "differs only for a limit that is not positive, or on overflow": "clip_by_norm image.adjust_brightness",
        "draws other numbers from a seed": "multinomial orthogonal_initializer",
        "takes other steps, and says so": "train.AdadeltaOptimizer train.ProximalGradientDescentOptimizer",
    },
}


def agree(got, expected):
    """Lines of computed values, marked `~`, may differ in their last digits."""
    if not expected.startswith("> ~"):
        return got == expected
    got, expected = NUMBER.split(got), NUMBER.split(expected)
    numbers = [[float(number) for number in parts[1::2]] for parts in (got, expected)]
    return got[::2] == expected[::2] and numbers[0] == pytest.approx(numbers[1], rel=2e-4, abs=2e-5)


def recorded(script):
    return (record.RECORDED / f"{record.name_of(script)}.answers").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("script", CASES)
def test_prints_the_recorded_answers(script, cli, tmp_path):
    for library in NEEDED.get(record.name_of(script), ()):
        if not importlib.util.find_spec(library):
            pytest.skip(f"{library} is not installed")
    done = cli("run", record.stage(script, tmp_path), timeout=300)
    got, expected = record.answers(done.stdout), recorded(script)
    differences = [f"{new}\n{old}" for new, old in zip(got, expected, strict=False) if not agree(new, old)]
    assert not differences, "\n".join(differences)
    assert (done.returncode, len(got)) == (0, len(expected)), done.stderr
    notices = re.findall("^tf1compat:.*|deprecated", done.stderr, re.MULTILINE)
    expected_notice = NOTICES.get(record.name_of(script))
    assert [expected_notice in notice for notice in notices] == [True] if expected_notice else not notices, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("script", SWEEPS, ids=record.name_of)
def test_only_the_listed_functions_differ_in_a_sweep(script, cli, tmp_path):
    done = cli("run", record.stage(script, tmp_path), timeout=1200)
    assert done.returncode == 0, done.stderr
    differing = {}
    for new, old in zip(record.answers(done.stdout), recorded(script), strict=True):
        # A function may have gained gradients.
        gradients = [line.rpartition(" | ")[2] for line in (new, old)]
        if gradients[0].count("[") > gradients[1].count("["):
            new, old = (line.rpartition(" | ")[0] for line in (new, old))
        if not agree(new, old):
            differing[re.search(r"tf\.([\w.]+)", old)[1]] = f"{new}\n{old}"
    listed = set(" ".join(DIFFERING[record.name_of(script)].values()).split())
    assert set(differing) == listed, "\n".join(text for name, text in differing.items() if name not in listed)


def test_a_changed_number_or_word_is_not_agreement():
    assert agree("> ~ loss 1.00001", "> ~ loss 1.00000")
    assert not agree("> ~ loss 1.01000", "> ~ loss 1.00000")
    assert not agree("> ~ cost 1.00000", "> ~ loss 1.00000")
    assert not agree("> 1.00001", "> 1.00000")
