"""The contact sheet: for each image, four panels and a row of enlarged pastes."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rrdata.geometry import Pixels
from rrdata.imaging import draw_boxes, draw_road
from rrdata.sample import Sample
from rrdata.tools.preview.figures import ZOOM_SIDE, box_colours, class_names, enlarged_pastes
from rrdata.tools.preview.stages import Stages
from rrdata.transforms import fit_within

_SCENE, _CROP = (512, 288), (288, 288)
_PANELS = (_SCENE, _SCENE, _CROP, _CROP)
_GAP, _CAPTION = 6, 24
_LEFTS = np.cumsum([_GAP] + [width + _GAP for width, _ in _PANELS]).tolist()
_PAPER, _INK = (22, 24, 29), (225, 228, 235)


def sheet_row(stages: Stages) -> Pixels:
    scene, crop = fit_within(stages.original, _SCENE), fit_within(stages.final, _CROP)
    panels = [
        draw_road(scene.image, scene.road),
        _with_boxes(fit_within(stages.pasted, _SCENE)),
        _with_boxes(crop),
        cv2.resize(stages.targets, crop.size, interpolation=cv2.INTER_AREA),
    ]
    row = _strip(_SCENE[1] + _CAPTION, {_GAP: f"{stages.original.name}: {stages.summary}"})
    for left, (width, _), panel in zip(_LEFTS, _PANELS, panels, strict=False):
        left += (width - panel.shape[1]) // 2
        row[: panel.shape[0], left : left + panel.shape[1]] = panel
    lefts = range(_GAP, _LEFTS[-1] - ZOOM_SIDE, ZOOM_SIDE + _GAP)
    zooms = dict(zip(lefts, enlarged_pastes(stages.pasted, len(lefts)), strict=False))
    if not zooms:
        return row
    below = _strip(
        ZOOM_SIDE + _CAPTION, {left: " + ".join(class_names(zoom))[:20] for left, zoom in zooms.items()}
    )
    for left, zoom in zooms.items():
        below[:ZOOM_SIDE, left : left + ZOOM_SIDE] = zoom.image  # without boxes, which would hide a seam
    return np.concatenate([row, below])


def contact_sheet(rows: list[Pixels], targets: str) -> Pixels:
    titles = "road map", "pastes, in magenta", "training crop or mosaic", targets
    return np.concatenate([_strip(_CAPTION + 2, dict(zip(_LEFTS, titles, strict=False))), *rows])


def _with_boxes(sample: Sample) -> Pixels:
    return draw_boxes(sample.image, sample.boxes, box_colours(sample))


def _strip(height: int, captions: dict[int, str]) -> Pixels:
    """A blank strip with text along its bottom, at the given columns."""
    strip = Image.new("RGB", (_LEFTS[-1], height), _PAPER)
    for left, text in captions.items():
        ImageDraw.Draw(strip).text((left, height - _CAPTION + 3), text, _INK, ImageFont.load_default(14))
    return np.array(strip)
