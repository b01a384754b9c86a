"""Draws 800 noisy pictures of four shapes into shapes.npz."""

import numpy as np

SIDE = 16
CLASSES = ["disc", "frame", "cross", "triangle"]


def draw(name, random):
    y, x = np.mgrid[:SIDE, :SIDE] - random.uniform(6, 10, (2, 1, 1))
    radius = random.uniform(3.5, 5.5)
    distance = np.maximum(abs(x), abs(y))
    inside = {
        "disc": np.hypot(x, y) < radius,
        "frame": (radius - 2 < distance) & (distance < radius),
        "cross": (distance < radius) & (np.minimum(abs(x), abs(y)) < 1),
        "triangle": (distance < radius) & (x < y),
    }[name]
    return (150 * inside + random.normal(50, 25, inside.shape)).clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    random = np.random.RandomState(0)
    labels = random.randint(len(CLASSES), size=800)
    np.savez("shapes.npz", image=[draw(CLASSES[label], random) for label in labels], label=labels)
