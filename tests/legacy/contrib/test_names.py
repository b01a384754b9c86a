"""Each public name of 1.15's contrib is restored and tested, or else has advice of its own."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from tf1compat.legacy.tables import advice, contrib

NAMES = Path(__file__).with_name("names.py")
# Making one of these asks a cloud or a cluster about itself.
NEED_A_CLUSTER = {f"cluster_resolver.{kind}ClusterResolver" for kind in ("GCE", "Kubernetes", "Slurm", "TPU")}
# Their successors have gained, lost or renamed a late option, which scripts give by keyword if at all.
OTHER_LATE_OPTIONS = """autograph.to_code autograph.to_graph distributions.ExpRelaxedOneHotCategorical
distributions.Geometric distributions.MultivariateNormalTriL distributions.NegativeBinomial distributions.Poisson
distributions.RelaxedOneHotCategorical eager.defun eager.function graph_editor.TransformerInfo
tfprof.model_analyzer.advise"""


@pytest.mark.skipif(not find_spec("tensorflow_probability"), reason="needs the probability extra")
def test_every_public_name_is_tested_or_has_advice(cli, tmp_path):
    done = cli("run", NAMES, "report.json", timeout=600)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert set(report["untested"]) == NEED_A_CLUSTER
    assert set(report["reordered"]) == set(OTHER_LATE_OPTIONS.split())
    own = set(contrib.advice.BY_NAME.values())
    assert [name for name, text in report["advice"].items() if text not in own] == []
    assert report["resolve"] - len(report["untested"]) >= 900


def test_no_restored_name_has_advice():
    assert contrib.NAMES.keys() & contrib.advice.BY_NAME.keys() == set()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("labeled_tensor.shuffle_batch", "tf.train.shuffle_batch"),
        ("graph_editor.reroute.swap_ios", "swap_outputs"),
        ("slim.regression_target", "regression_head"),
        ("tensor_forest.client.random_forest", "ydf"),
        ("never_existed", "Copy its definition"),
    ],
)
def test_advice_is_found(name, words):
    assert words in advice.about(f"tensorflow.contrib.{name}")
