"""Streams of batches in, a verdict out. TensorFlow is imported only when a comparison starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tf1compat.crosscheck.port import Port
from tf1compat.crosscheck.verdict import Settings, Verdict

if TYPE_CHECKING:
    from tf1compat.crosscheck.batches import PortSide
    from tf1compat.pipeline.description import Description

__all__ = ["Port", "Settings", "Verdict", "compare_engines", "compare_port"]


def compare_engines(description: Description, settings: Settings) -> Verdict:
    """Hold the queues against the tf.data engine."""
    from tf1compat.crosscheck import engine_plan, outcomes

    return outcomes.verdict_of(description, lambda: engine_plan.compare(description, settings))


def compare_port(description: Description, port: PortSide, settings: Settings) -> Verdict:
    """Hold the queues against someone's own dataset."""
    from tf1compat.crosscheck import outcomes, port_plan

    try:
        return outcomes.verdict_of(description, lambda: port_plan.compare(description, port, settings))
    finally:
        port.close()
