from pathlib import Path

import pytest

from tf1compat import Error, _tensorflow
from tf1compat._build.tf1compat_backend import requirements


@pytest.mark.parametrize(
    ("installed", "wanted"),
    [
        ({}, ["tensorflow>=2.16", "tf-keras>=2.16"]),
        ({"tensorflow": "2.19.1"}, ["tensorflow==2.19.1", "tf-keras==2.19.*"]),
        ({"tensorflow-cpu": "2.19.1"}, ["tensorflow-cpu==2.19.1"]),
    ],
)
def test_pip_is_asked_for_nothing_that_would_replace_a_tensorflow(installed, wanted):
    assert requirements(installed) == wanted


@pytest.mark.parametrize(
    ("builds", "tf_keras", "words"),
    [
        ({"tensorflow-cpu": "2.19.1"}, "2.19.0", []),
        ({"tensorflow-cpu": "2.19.1"}, None, ["pip install --no-deps 'tf-keras==2.19.*'"]),
        ({"tensorflow": "2.21.0"}, "2.22.0", ["tf-keras 2.22.0 does not match tensorflow 2.21.0"]),
        ({"tensorflow": "2.22.1", "tensorflow-cpu": "2.19.1"}, "2.22.0", ["pip uninstall tensorflow tensorflow-cpu"]),
        ({"tf-nightly": "2.30.0.dev1"}, "2.30.0", ["newer than the versions that tf1compat is tested with"]),
    ],
)
def test_what_is_amiss_is_named(builds, tf_keras, words):
    said = ["\n".join(message) for message in _tensorflow.problems(builds, tf_keras)]
    assert len(said) == len(words)
    assert all(word in message for word, message in zip(words, said, strict=True))


def test_every_folder_of_code_is_a_package_and_so_goes_into_the_wheel():
    folders = {path.parent for path in Path(_tensorflow.__file__).parent.rglob("*.py")}
    assert [folder for folder in folders if not (folder / "__init__.py").exists()] == []


def test_an_old_tensorflow_is_refused():
    with pytest.raises(Error, match=r"2\.15\.1 is too old"):
        list(_tensorflow.problems({"tensorflow": "2.15.1"}, None))


def test_a_missing_private_part_is_named(monkeypatch):
    from tensorflow.python.client import session

    assert _tensorflow.missing_private_parts() == []
    monkeypatch.delattr(session.BaseSession, "_do_run")
    assert _tensorflow.missing_private_parts() == ["tensorflow.python.client.session.BaseSession._do_run"]
