"""A few ports of the mutation sweep, one for each of the judge's questions. The benchmark runs them all."""

import pytest

import tf1compat
from tests.crosscheck import mutations, subjects

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def by_name(tmp_path_factory):
    return subjects.subjects(tmp_path_factory.mktemp("subjects"))


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("plain", "other files", "most similar of the queues' examples"),
        ("plain", "one order for every pass", "not shuffled anew"),
        ("plain", "ends after 1000 passes", "repeat()"),
        ("masked", "mask flipped apart", "mask"),
        pytest.param("cropped", "half of the files", "never came", marks=slow),
        pytest.param("cropped", "one draw for a batch", "one draw serves a whole batch", marks=slow),
        pytest.param("cropped", "cached after the augmentation", "cache()", marks=slow),
        pytest.param("masked", "stateless ops with one seed", "traced to their records", marks=slow),
        pytest.param("sentences", "one order for every pass", "not shuffled anew", marks=slow),
        pytest.param("zoomed", "only the files shuffled", "not shuffled", marks=slow),
        pytest.param("zoomed", "shuffle, then repeat", "pinned", marks=slow),
    ],
)
def test_a_port_gets_its_verdict_and_is_told_what_was_not_checked(by_name, name, kind, words):
    subject = by_name[name]
    is_right, port = next((is_right, port) for is_right, each, port in mutations.ports(subject) if each == kind)
    verdict = tf1compat.compare(subject.old(), port)
    assert verdict.status == (0 if is_right else 1), verdict
    assert words in repr(verdict)
    assert verdict.details[-1].startswith("Not checked: ")
