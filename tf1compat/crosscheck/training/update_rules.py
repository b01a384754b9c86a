"""The old optimizers' rules in NumPy, and the usual wrong versions of each, to see which one a port follows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf1compat.crosscheck.training.inspection import Application

Settings = Mapping[str, Any]
Slots = dict[str, Any]


def _momentum(slots: Slots, gradient: np.ndarray, s: Settings) -> np.ndarray:
    inner, outer = (s["learning_rate"], 1) if s.get("includes_rate") else (1, s["learning_rate"])
    slots["a"] = s["momentum"] * slots.get("a", 0) + inner * gradient
    return outer * (s["momentum"] * slots["a"] + inner * gradient if s.get("use_nesterov") else slots["a"])


def _adam(slots: Slots, gradient: np.ndarray, s: Settings) -> np.ndarray:
    count = s.get("recount", int)(s["count"])
    slots["m"] = s["beta1"] * slots.get("m", 0) + (1 - s["beta1"]) * gradient
    slots["v"] = s["beta2"] * slots.get("v", 0) + (1 - s["beta2"]) * gradient**2
    correction = np.sqrt(1 - s["beta2"] ** count)
    epsilon = s["epsilon"] * (correction if s.get("corrects_first") else 1)
    return s["learning_rate"] * correction / (1 - s["beta1"] ** count) * slots["m"] / (np.sqrt(slots["v"]) + epsilon)


def _rmsprop(slots: Slots, gradient: np.ndarray, s: Settings) -> np.ndarray:
    slots["square"] = s["decay"] * slots.get("square", s.get("start", 1)) + (1 - s["decay"]) * gradient**2
    slots["mean"] = s["decay"] * slots.get("mean", 0) + (1 - s["decay"]) * gradient
    variance = slots["square"] - (slots["mean"] ** 2 if s.get("centered") else 0)
    slots["a"] = s["momentum"] * slots.get("a", 0) + s["learning_rate"] * gradient / np.sqrt(variance + s["epsilon"])
    return slots["a"]


def _adagrad(slots: Slots, gradient: np.ndarray, s: Settings) -> np.ndarray:
    slots["sum"] = slots.get("sum", s.get("start", 0.1)) + gradient**2
    return s["learning_rate"] * gradient / np.sqrt(slots["sum"] + s.get("epsilon", 0))


def _adadelta(slots: Slots, gradient: np.ndarray, s: Settings) -> np.ndarray:
    slots["square"] = s["rho"] * slots.get("square", 0) + (1 - s["rho"]) * gradient**2
    change = gradient * np.sqrt((slots.get("moved", 0) + s["epsilon"]) / (slots["square"] + s["epsilon"]))
    slots["moved"] = s["rho"] * slots.get("moved", 0) + (1 - s["rho"]) * change**2
    return s["learning_rate"] * change


_RULES: dict[str, Callable[[Slots, np.ndarray, Settings], np.ndarray]] = {
    "Momentum": _momentum,
    "Adam": _adam,
    "AdamW": _adam,
    "RMSProp": _rmsprop,
    "Adagrad": _adagrad,
    "Adadelta": _adadelta,
}


class Mistake(NamedTuple):
    trap: str
    changes: Settings
    #: What the port was seen to do, as the end of a sentence.
    finding: str


def _mistakes(rule: Callable[..., np.ndarray], settings: Settings) -> Iterator[Mistake]:
    def flipped(flag: str) -> Mistake:
        return Mistake("optimizer-setting", {flag: not settings.get(flag)}, f"with {flag}={not settings.get(flag)}")

    if rule is not _momentum:
        yield Mistake("epsilon", {"epsilon": 1e-7}, f"with epsilon 1e-07 in place of {settings.get('epsilon', 0):.2g}")
    for name, value in (("beta1", 0.9), ("beta2", 0.999), ("momentum", 0.0), ("momentum", 0.9), ("rho", 0.95)):
        if name in settings:
            yield Mistake("optimizer-setting", {name: value}, f"with {name}={value} in place of {settings[name]:.4g}")
    if rule is _momentum:
        yield Mistake("momentum-includes-rate", {"includes_rate": True}, "with the rate inside its momentum")
        yield flipped("use_nesterov")
    elif rule is _adam:
        for epsilon in (settings["epsilon"], 1e-7):
            yield Mistake(
                "adam-epsilon-place", {"corrects_first": True, "epsilon": epsilon}, "with epsilon added later"
            )
        for recount in (lambda t: t + 1, lambda t: 2 * t, lambda t: 2 * t - 1, lambda t: (t + 1) // 2, lambda t: 10**9):
            yield Mistake("adam-step-count", {"recount": recount}, "at another step count")
    elif rule is _rmsprop:
        yield Mistake("rmsprop-decay", {"decay": 0.9}, f"with rho=0.9 in place of {settings['decay']:.4g}")
        yield flipped("centered")
        for more in ({}, {"epsilon": 1e-7}, {"decay": 0.9}, {"epsilon": 1e-7, "decay": 0.9}):
            yield Mistake("rmsprop-start", {"start": 0, **more}, "with its mean square starting at 0")
    elif rule is _adagrad:
        yield Mistake("optimizer-setting", {"start": 0.1}, "with initial_accumulator_value=0.1")


def mistake_behind(
    applications: Sequence[Application], position: int, observed: np.ndarray, start: float | None
) -> Mistake | None:
    """The wrong rule that accounts for `observed`: how much further the port moved a link, in the last step.

    `start` is the value at which the old optimizer's first slot began, if that is known.
    """
    own = [each for each in applications if position in each.gradients]
    if not own or not (rule := _RULES.get(own[0].optimizer.kind)):
        return None

    def settings_of(each: Application) -> Settings:
        first = {} if start is None else {"start": start}
        return {**each.settings, **dict.fromkeys(each.optimizer.flags, True), **first, "count": each.number}

    def change(changes: Settings) -> np.ndarray:
        slots: Slots = {}
        total = np.zeros_like(observed)
        for each in own:
            settings = {**settings_of(each), **changes}
            if each.is_in_last_step:
                settings["learning_rate"] *= changes.get("last_rate_times", 1)
            total -= rule(slots, each.gradients[position], settings) * each.is_in_last_step
        return total

    try:
        with np.errstate(all="ignore"):
            right, mistakes = change({}), list(_mistakes(rule, settings_of(own[-1])))
            per_rate = change({"last_rate_times": 2}) - right
            left = [np.linalg.norm(change(each.changes) - right - observed) for each in mistakes]
    except KeyError:
        # A setting that is computed inside a tf.cond was not seen.
        return None
    best = int(np.nan_to_num(left, nan=np.inf).argmin())
    # A wrong count scales the update just as a wrong rate does, so it must fit closely.
    share = 0.01 if mistakes[best].trap == "adam-step-count" else 0.2
    # With momentum, a rate that has just gone wrong resembles other mistakes.
    if own[-1].settings.get("momentum") and not own[0].is_in_last_step and per_rate.any():
        extra, rate = float(observed @ per_rate / (per_rate @ per_rate)), own[-1].settings["learning_rate"]
        if np.linalg.norm(observed - extra * per_rate) < min(0.02 * np.linalg.norm(observed), left[best] / 2):
            finding = f"at a rate of {rate * (1 + extra):.4g}, where the script's is {rate:.4g}"
            return Mistake("learning-rate", {}, finding)
    return mistakes[best] if left[best] < share * np.linalg.norm(observed) else None
