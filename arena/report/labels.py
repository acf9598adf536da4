"""Label the marks of a chart where they stand, so that no legend is needed and no label covers another."""

import xml.etree.ElementTree as ET
from itertools import product
from typing import Any
from unicodedata import east_asian_width

import leather

from arena.core.text import printable

LINE_HEIGHT = 14
MOST_CHARS = 22
GAP = 10  # between a point and its label

_SHIFTS = sorted(range(-15 * LINE_HEIGHT, 15 * LINE_HEIGHT, 2), key=abs)


def short(name: str) -> str:
    """The middle is cut, so that names with the same start or end stay apart."""
    name, half = printable(name), MOST_CHARS // 2
    return name if len(name) <= MOST_CHARS else f"{name[: half - 1]}…{name[-half:]}"


def text_width(text: str) -> int:
    return sum(14 if east_asian_width(letter) in "WF" else 7 for letter in text)


class Labels(leather.Shape):
    """Rows are (x, y, text, class). A label takes the nearest free place on one of `sides`: 1 is right, -1 left."""

    def __init__(self, *sides: int) -> None:
        self.sides = sides

    def to_svg(self, width: float, height: float, x_scale: Any, y_scale: Any, series: Any, _: object) -> ET.Element:
        group = ET.Element("g")
        spots: list[Any] = [
            (float(x_scale.project(d.x, 0, width)), float(y_scale.project(d.y, height, 0)), *d.row[2:])
            for d in series.data()
        ]
        taken = [(x - GAP / 2, x + GAP / 2, y) for x, y, *_ in spots]

        def is_free(left: float, right: float, y: float) -> bool:
            inside = left >= 0 and right <= width + 2 * GAP and -LINE_HEIGHT <= y <= height - LINE_HEIGHT / 2
            return inside and not any(a < right and left < b and abs(y - c) < LINE_HEIGHT for a, b, c in taken)

        for x, y, text, css in sorted(spots, key=lambda spot: spot[1]):
            reach = {side: sorted((x + side * GAP, x + side * (GAP + text_width(text)))) for side in self.sides}
            places = ((y + shift, side) for shift, side in product(_SHIFTS, self.sides))
            level, side = next(((at, s) for at, s in places if is_free(reach[s][0], reach[s][1], at)), (y, 1))
            taken.append((reach[side][0], reach[side][1], level))
            start = x + side * GAP
            if abs(level - y) > LINE_HEIGHT / 2:
                ET.SubElement(group, "path", {"class": f"leader {css}", "d": f"M {x} {y} L {start - side} {level}"})
            place = {"x": f"{start:.1f}", "y": f"{level:.1f}", "text-anchor": "start" if side > 0 else "end"}
            ET.SubElement(group, "text", {"class": css, "dy": "0.34em", **place}).text = text
        return group
