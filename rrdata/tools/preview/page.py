"""The self-contained page."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from rrdata import geometry
from rrdata.geometry import Colour, Ints, Pixels, Size, Warp
from rrdata.imaging import IGNORED_COLOUR, PASTE_COLOUR, class_colours, draw_road, encode
from rrdata.sample import Sample
from rrdata.tools.preview.stages import Stages, box_colours
from rrdata.transforms import fit_within

GENERATOR = "rrdata preview"
_SCENE = (1024, 768)
_TITLES = {"default": "FillDuck()", "paper": "FillDuck.paper()", "off": "No pasting"}
_MAX_ZOOMS, _ZOOM_SIDE = 24, 144
_ZOOM_CONTEXT = 2.5  # the side of an enlarged view, in patch sides


class Mark(NamedTuple):
    xywh: list[float]
    colour: Colour
    title: str


class Figure(NamedTuple):
    """Boxes are drawn by the browser, so the pixels under them are untouched and they can be hidden."""

    uri: str
    size: Size
    marks: Sequence[Mark] = ()


def page_section(stages: Stages) -> dict[str, Any]:
    scene = fit_within(stages.original, _SCENE)
    small = fit_within(stages.original, (_SCENE[0] * 2 // 3, _SCENE[1] * 2 // 3))
    return {
        "name": stages.original.name,
        "size": stages.original.size,
        "objects": len(stages.original.boxes),
        "summary": stages.summary,
        "original": _figure(scene),
        "road": Figure(_uri(draw_road(small.image, small.road)), small.size),
        "pasted": _figure(fit_within(stages.pasted, _SCENE)),
        "rival": _figure(fit_within(stages.rival, _SCENE)),
        "patches": len(stages.pasted.paste_rects),
        "zooms": [_figure(zoom) for zoom in enlarged_pastes(stages.pasted)],
        "crop": _figure(stages.final, ".png"),  # lossless: these are the batch's own pixels
        "targets": Figure(_uri(stages.targets), stages.final.size),
    }


def render_page(
    sections: list[dict[str, Any]],
    classes: Sequence[str],
    counts: Ints,
    about: list[str],
    fillducks: tuple[str, str],
    targets: str,
) -> str:
    """`counts` is (3, classes): before pasting, by the rival, by the recipe. `fillducks` is used, rival."""
    legend = dict(zip(classes, class_colours(np.arange(len(classes))), strict=True))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rrdata.tools.preview", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html").render(
        generator=GENERATOR,
        about=about,
        classes=classes,
        counts=counts.tolist(),
        used=_TITLES[fillducks[0]],
        rival=_TITLES[fillducks[1]],
        targets=targets,
        legend=[*legend.items(), ("pasted", PASTE_COLOUR), ("ignored or others", IGNORED_COLOUR)],
        sections=sections,
    )


def enlarged_pastes(sample: Sample) -> list[Sample]:
    """Each paste with its surroundings, keeping only its own boxes."""
    zooms = []
    for rect in sample.paste_rects[:_MAX_ZOOMS].tolist():
        x, y = (rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2
        half = _ZOOM_CONTEXT * max(rect[2] - rect[0], rect[3] - rect[1]) / 2
        warp = Warp.between((x - half, y - half, x + half, y + half), (0, 0, _ZOOM_SIDE, _ZOOM_SIDE))
        own = sample.pasted & geometry.inside(
            sample.boxes, (rect[0] - 1, rect[1] - 1, rect[2] + 1, rect[3] + 1)
        )
        alone = sample.edited(
            objects=sample.objects.select(own), ignored=sample.ignored[:0], others=sample.others[:0]
        )
        zooms.append(alone.warped(warp, (_ZOOM_SIDE, _ZOOM_SIDE)))
    return zooms


def _figure(sample: Sample, suffix: str = ".jpg") -> Figure:
    titles = [sample.classes[label] if sample.classes else str(label) for label in sample.labels.tolist()]
    titles += ["ignored region"] * len(sample.ignored) + ["others"] * len(sample.others)
    colours = box_colours(sample) + [IGNORED_COLOUR] * (len(sample.ignored) + len(sample.others))
    boxes = geometry.to_xywh(np.concatenate([sample.boxes, sample.ignored, sample.others], dtype=np.float64))
    marks = [Mark(*mark) for mark in zip(boxes.round(1).tolist(), colours, titles, strict=True)]
    return Figure(_uri(sample.image, suffix), sample.size, marks)


def _uri(image: Pixels, suffix: str = ".jpg") -> str:
    kind = {".jpg": "jpeg", ".png": "png"}[suffix]
    return f"data:image/{kind};base64,{base64.b64encode(encode(image, suffix, quality=88)).decode()}"
