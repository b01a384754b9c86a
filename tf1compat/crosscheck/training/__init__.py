"""Judges whether a TensorFlow 2 port trains as the old script did. TensorFlow is imported only when that starts.

`judge` has the order of the checks, and `trial` the method: at each step both sides get the same batch and weights.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tf1compat.crosscheck.training.findings import TrainingSettings
from tf1compat.crosscheck.training.port import TrainingPort

if TYPE_CHECKING:
    from tf1compat.crosscheck.verdict import Verdict
    from tf1compat.training.description import Training

__all__ = ["TrainingPort", "TrainingSettings", "compare_training"]


def compare_training(training: Training, port: TrainingPort, settings: TrainingSettings | None = None) -> Verdict:
    """Hold the script's step against a port, and close the port. The script's own session is left as it is.

    The verdict's `evidence["cause"]` names the trap that the port fell into, if that is known.
    Raises BadInput if the port's function is missing or returns the wrong thing.
    """
    from tf1compat.crosscheck.training.judge import judge

    try:
        return judge(training, port, settings or TrainingSettings())
    finally:
        port.close()
