"""A folder of JPEG files for each class: discs and squares, in pictures of many sizes."""

import os
import random

from PIL import Image, ImageDraw

FOLDER = "image_data"
CLASSES = ["disc", "square"]


def write_pictures(per_class=6):
    """Return the path and the label of each."""
    chance = random.Random(0)
    pictures = []
    for number in range(per_class):
        for label, name in enumerate(CLASSES):
            width, height = chance.randrange(60, 120), chance.randrange(60, 120)
            picture = Image.new("RGB", (width, height), "white")
            draw = ImageDraw.Draw(picture)
            colour = tuple(chance.randrange(200) for _ in range(3))
            (draw.ellipse if name == "disc" else draw.rectangle)([12, 12, width - 12, height - 12], fill=colour)
            os.makedirs(os.path.join(FOLDER, name), exist_ok=True)
            path = os.path.join(FOLDER, name, f"{number}.jpg")
            picture.save(path)
            pictures.append((path, label))
    return pictures
