"""The self-contained page."""

from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np

from rrdata.imaging import IGNORED_COLOUR, PASTE_COLOUR, class_colours, draw_road
from rrdata.tools.preview.figures import enlarged_pastes, figure, plain_figure
from rrdata.tools.preview.stages import Stages
from rrdata.transforms import fit_within

GENERATOR = "rrdata preview"
_SCENE = (1024, 768)
_TITLES = {"default": "FillDuck()", "paper": "FillDuck.paper()", "off": "No pasting"}
_MAX_ZOOMS = 24


def page_section(stages: Stages, ultralytics: int | None) -> dict[str, Any]:
    """One sample's pictures. With an `ultralytics` size, also the whole photo as its hook passes it on."""
    small = fit_within(stages.original, (_SCENE[0] * 2 // 3, _SCENE[1] * 2 // 3))
    return {
        "name": stages.original.name,
        "size": stages.original.size,
        "objects": len(stages.original.boxes),
        "summary": stages.summary,
        "original": figure(fit_within(stages.original, _SCENE)),
        "road": plain_figure(draw_road(small.image, small.road)),
        "pasted": figure(fit_within(stages.pasted, _SCENE)),
        "rival": figure(fit_within(stages.rival, _SCENE)),
        "shrunk": ultralytics and figure(fit_within(stages.pasted, (ultralytics, ultralytics))),
        "patches": len(stages.pasted.paste_rects),
        "zooms": list(map(figure, enlarged_pastes(stages.pasted, _MAX_ZOOMS))),
        "crop": figure(stages.final, ".png"),  # lossless: these are the batch's own pixels
        "targets": plain_figure(stages.targets),
    }


def render_page(classes: Sequence[str], fillducks: tuple[str, str], **content: Any) -> str:
    """`fillducks` names the one in use and its rival. The template shows what `content` holds."""
    legend = dict(zip(classes, class_colours(np.arange(len(classes))), strict=True))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rrdata.tools.preview", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html").render(
        generator=GENERATOR,
        used=_TITLES[fillducks[0]],
        rival=_TITLES[fillducks[1]],
        legend=[*legend.items(), ("pasted", PASTE_COLOUR), ("ignored or others", IGNORED_COLOUR)],
        **content,
    )
