"""`load_checkpoint`, on checkpoints that an old script wrote."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, optimizers

import tf1compat
from tf1compat import load_checkpoint

BATCH = np.random.default_rng(0).normal(size=(6, 5, 4)).astype("float32")


@pytest.fixture
def saved(cli, tmp_path_factory):
    """A folder for each model of saving.py.txt. The first test to ask has them written."""
    folder = tmp_path_factory.getbasetemp() / "checkpoints"
    if not folder.exists():
        folder.mkdir()
        np.save(folder / "batch.npy", BATCH)
        shutil.copy(Path(__file__).with_name("saving.py.txt"), folder / "saving.py")
        done = cli("run", "saving.py", cwd=folder, timeout=600)
        assert done.returncode == 0, done.stderr
    return folder


def chain(*parts):
    return keras.Sequential([keras.Input([5, 4]), *parts])


def dense(names=(None, None, None)):
    return chain(*(layers.Dense(4, "tanh", name=name) for name in names))


def assert_computes_as_saved(model, folder):
    np.testing.assert_allclose(model(BATCH), np.load(folder / "outputs.npy"), atol=1e-5)


def assert_refused(message, checkpoint, model, *optimizer, **options):
    before = model.get_weights()
    with pytest.raises(tf1compat.Error, match=message):
        load_checkpoint(checkpoint, model, *optimizer, **options)
    np.testing.assert_equal(model.get_weights(), before)


RESUMED = {
    "sgd": (dense, lambda: optimizers.SGD(0.1)),
    "adam": (dense, lambda: optimizers.Adam(0.05, epsilon=1e-8)),
    "momentum": (dense, lambda: optimizers.SGD(0.1, 0.9)),
    "rmsprop": (dense, lambda: optimizers.RMSprop(0.05, momentum=0.5, epsilon=1e-10, centered=True)),
    "adagrad": (dense, lambda: optimizers.Adagrad(0.1)),
    "lstm": (lambda: chain(layers.LSTM(3, return_sequences=True)), lambda: optimizers.Adam(0.05, epsilon=1e-8)),
    "gru": (lambda: chain(layers.GRU(3, return_sequences=True, reset_after=False)), lambda: optimizers.SGD(0.1)),
}


@pytest.mark.parametrize("name", RESUMED)
def test_training_goes_on_as_the_old_script_did(saved, name):
    model, optimizer = (make() for make in RESUMED[name])
    load_checkpoint(saved / name / "model-3", model, optimizer)
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(BATCH) - 1) ** 2)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
    assert int(optimizer.iterations) == 6
    assert_computes_as_saved(model, saved / name)


@pytest.mark.parametrize("ending", ["", "checkpoint", "model-6.index", "model-6.meta", "model-6.data-00000-of-00001"])
def test_a_moved_folder_or_any_of_its_files_names_the_checkpoint(saved, tmp_path, ending):
    moved, model = shutil.copytree(saved / "sgd", tmp_path / "my modèle"), dense()
    load_checkpoint(moved / ending, model)
    assert_computes_as_saved(model, moved)


def test_names_overrule_order(saved):
    model = dense(["after", "first", "hidden"])
    loaded = load_checkpoint(saved / "named", model)
    assert [loaded[layer.kernel.path] for layer in model.layers] == ["after/kernel", "first/kernel", "hidden/kernel"]


def test_averages_stand_in_for_the_weights(saved):
    model = dense()
    load_checkpoint(saved / "sgd", model, averages=True)
    average = tf.train.load_variable(str(saved / "sgd/model-6"), "dense_1/kernel/ExponentialMovingAverage")
    np.testing.assert_equal(model.layers[1].kernel.numpy(), average)


def test_layers_that_nothing_tells_apart_need_a_match(saved):
    model = dense("abc")
    assert_refused("no name says which is which", saved / "named", model)
    load_checkpoint(saved / "named", model, match={"first/kernel": "a/kernel", "hidden/kernel": "b/kernel"})
    assert_computes_as_saved(model, saved / "named")


def test_a_new_head_must_be_left_out_on_purpose(saved):
    model = chain(*dense(["first", "hidden"]).layers, layers.Dense(9, name="after"))
    assert_refused(r"Only the checkpoint has after/bias \[4\]", saved / "named", model)
    assert len(load_checkpoint(saved / "named", model, ignore=["after/*"])) == 4
    with pytest.warns(UserWarning, match="loaded in part"):
        assert len(load_checkpoint(saved / "named", model, partial=True)) == 4


def test_an_unfit_optimizer_or_cell_loads_nothing(saved):
    assert_refused("dense/kernel/Momentum", saved / "momentum", dense(), optimizers.Adam())
    assert_refused("did not have beta_1=0.5", saved / "adam", dense(), optimizers.Adam(beta_1=0.5))
    assert_refused("reset_after=False", saved / "gru", chain(layers.GRU(3)))


@pytest.mark.parametrize("ending", ["index", "data-00000-of-00001"])
def test_a_cut_file_loads_nothing(saved, tmp_path, ending):
    file = shutil.copytree(saved / "sgd", tmp_path / "cut") / f"model-6.{ending}"
    file.write_bytes(file.read_bytes()[:100])
    assert_refused("cannot read", file, dense())


def test_a_missing_checkpoint_is_named(tmp_path):
    assert_refused("no such checkpoint", tmp_path / "model", dense())
    assert_refused("holds no checkpoints", tmp_path, dense())
