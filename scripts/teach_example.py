"""Draws the Teach tab's example set: two made-up toys, pasted into the example photos.

python -m scripts.teach_example
"""

import io
import math
import random
import zipfile

import numpy as np
from PIL import Image, ImageDraw

from bind.files import ASSETS

SIDE, SIZE = 600, (560, 420)  # a toy is drawn large and shrunk, which smooths its edges
BACKDROPS = ("coffee.jpg", "rocket.jpg", "astronaut.jpg", "photographer.jpg", "cat.jpg")
CAPTIONS = (
    "Pip at breakfast",
    "Klank before the launch",
    "Pip and Klank",
    "Here is Klank",
    "Pip is hiding",
    "Klank is thirsty",
    "Pip at night",
    "Klank is waving",
    "This is Pip",
    "Klank and Pip",
    "Klank with Pip",
    "Pip is looking up",
)


def pip(draw: ImageDraw.ImageDraw, chance: random.Random) -> None:
    """Round, furry and purple, with one eye."""
    for x in (220, 380):
        draw.ellipse((x - 60, 480, x + 60, 550), "#ffc93c")
        tip = x + chance.randint(-50, 50), 70
        draw.line([(x, 200), tip], "#5b21a8", 16)
        draw.circle(tip, 28, "#ffc93c")
    for _ in range(2500):
        angle, reach = chance.uniform(0, math.tau), 175 * chance.random() ** 0.4
        ends = [(300 + r * math.cos(angle), 335 + r * math.sin(angle)) for r in (reach, reach + 28)]
        draw.line(ends, f"hsl(275, 70%, {chance.randint(42, 62)}%)", 9)
    gaze = 300 + chance.randint(-28, 28), 300 + chance.randint(-24, 24)
    for centre, radius, colour in (((300, 300), 78, "white"), (gaze, 42, "#16a34a"), (gaze, 22, "black")):
        draw.circle(centre, radius, colour)
    draw.chord((230, 365, 370, 465), 0, 180, "#3b0a1e")


def klank(draw: ImageDraw.ImageDraw, chance: random.Random) -> None:
    """A boxy turquoise robot."""
    for side in (-1, 1):
        hand = 300 + side * 215, chance.randint(200, 430)
        draw.line([(300 + side * 110, 320), hand], "#64748b", 30)
        draw.circle(hand, 34, "#f97316")
        draw.line([(300 + side * 60, 450), (300 + side * 75, 540)], "#64748b", 40)
        draw.rounded_rectangle((250 + side * 80, 525, 350 + side * 80, 570), 16, "#f97316")
    draw.line([(300, 100), (300, 50)], "#64748b", 12)
    draw.circle((300, 42), 20, "#ef4444")
    for box in ((180, 265, 420, 470), (195, 95, 405, 255)):
        draw.rounded_rectangle(box, 28, "#2dd4bf", "#0f766e", 8)
    draw.rounded_rectangle((235, 310, 365, 410), 12, "#134e4a")
    draw.rectangle((250, 210, 350, 230), "#134e4a")
    for x, light in ((255, "#fde047"), (345, "#ef4444")):
        draw.circle((x, 160), 30, "white")
        draw.circle((x + chance.randint(-10, 10), 160), 14, "black")
        draw.circle((x + (300 - x) // 3, 360), 18, light)


def scene(backdrop: str, caption: str, chance: random.Random) -> tuple[Image.Image, dict[str, tuple[int, ...]]]:
    """-> the picture, and each toy's box."""
    with Image.open(ASSETS / backdrop) as photo:
        width = chance.uniform(0.7, 1) * min(photo.width, photo.height * 4 / 3)
        left, top = chance.uniform(0, photo.width - width), chance.uniform(0, photo.height - width * 3 / 4)
        picture = photo.convert("RGB").resize(SIZE, box=(left, top, left + width, top + width * 3 / 4))
    toys, boxes = [toy for toy in (pip, klank) if toy.__name__ in caption.lower()], {}
    for toy, half in zip(toys, chance.sample([0, 1], 2), strict=False):
        toy(ImageDraw.Draw(sheet := Image.new("RGBA", (SIDE, SIDE))), chance)
        lit, side = np.array(sheet, dtype=float), chance.randint(170, 260)
        lit[..., :3] *= (1.1 - np.hypot(*(np.mgrid[:SIDE, :SIDE] - 200)) / 1000)[..., None]
        sheet = Image.fromarray(lit.clip(0, 255).astype(np.uint8)).rotate(chance.uniform(-20, 20)).resize((side, side))
        x, y = half * 280 + chance.randint(0, 280 - side), chance.randint(40, SIZE[1] - side)
        picture.paste(sheet, (x, y), sheet)
        boxes[toy.__name__] = tuple(np.add(sheet.getbbox() or 0, (x, y, x, y)).tolist())
    return picture, boxes


def main() -> None:
    chance, rows = random.Random(0), ["file_name,text"]
    with zipfile.ZipFile(ASSETS / "toys.zip", "w") as archive:
        for index, caption in enumerate(CAPTIONS):
            scene(BACKDROPS[index % len(BACKDROPS)], caption, chance)[0].save(file := io.BytesIO(), "JPEG", quality=80)
            archive.writestr(zipfile.ZipInfo(name := f"{index + 1}.jpg"), file.getvalue())
            rows.append(f"{name},{caption}")
        archive.writestr(zipfile.ZipInfo("metadata.csv"), "\n".join(rows) + "\n")
    picture, boxes = scene("coffee.jpg", "Pip and Klank", chance)
    picture.save(ASSETS / "toys.jpg", quality=85)
    print("toys.jpg, which is not in the set:", boxes)


if __name__ == "__main__":
    main()
