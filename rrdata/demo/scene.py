"""Generated street scenes, seen from a drone and annotated as VisDrone is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rrdata.demo import models
from rrdata.demo.camera import HEIGHT, WIDTH, Camera
from rrdata.demo.ground import paint_ground
from rrdata.demo.mesh import Solid
from rrdata.demo.render import FOLIAGE, UNLABELLED, Light, ScenePainter, light_ground
from rrdata.demo.scenery import place_buildings, place_trees
from rrdata.demo.town import Town
from rrdata.demo.traffic import Actor, Traffic, bounds, silhouettes

_FRAME = np.array([WIDTH, HEIGHT, WIDTH, HEIGHT])


@dataclass(frozen=True)
class Scene:
    image: NDArray[np.uint8]  # (540, 960, 3) RGB
    rows: NDArray[np.int64]  # (N, 8): left, top, width, height, score, category, truncation, occlusion
    ground: NDArray[np.bool_]  # (540, 960): true where road, pavement or plaza is visible


def generate_scene(rng: np.random.Generator) -> Scene:
    """A junction with 30 to 60 objects. The result depends on `rng` alone."""
    camera, light = Camera.random(rng), Light.random(rng)
    town = Town.random(camera, rng)
    buildings = place_buildings(town, camera, rng)
    trees = _clear_of(buildings, place_trees(town, camera, rng))
    traffic = Traffic(town, camera, silhouettes(buildings + trees), rng)

    marked = [(tree, FOLIAGE) for tree in trees]
    marked += [(solid, UNLABELLED) for cluster in traffic.clusters for solid in cluster]
    marked += [(actor.solid, mark) for mark, actor in enumerate(traffic.actors, 1)]
    ground, paved = paint_ground(town, camera, rng)
    ground = light_ground(ground, buildings + [solid for solid, _ in marked], camera, light)
    painter = ScenePainter(ground, camera, light)

    def nearness(solid: Solid) -> float:
        return -float(np.linalg.norm(solid.origin - camera.position))

    # Buildings are too wide to sort among small things, so they go first and nothing is placed behind them.
    for building in sorted(buildings, key=nearness):
        painter.paint(building, UNLABELLED)
    whole = {}
    for solid, mark in sorted(
        marked, key=lambda pair: nearness(pair[0])
    ):  # stable: a rider follows the vehicle
        painter.paint(solid, mark)
        if mark < UNLABELLED:
            whole[mark] = painter.marked(solid.box, mark)

    rows = [_ignored_row(cluster) for cluster in traffic.clusters]
    for mark, actor in enumerate(traffic.actors, 1):
        area, box = whole[mark]
        rows.append(_object_row(actor, box, hidden=1 - painter.marked(actor.solid.box, mark)[0] / area))
    image, bare = painter.finish()
    return Scene(image, np.array(rows, np.int64), (paved & bare).astype(bool))


def _clear_of(buildings: list[Solid], trees: list[Solid]) -> list[Solid]:
    """The trees whose foot no building hides."""
    built = silhouettes(buildings)
    feet = np.array([tree.pixels[0] for tree in trees]).reshape(-1, 2).clip(0, _FRAME[:2] - 1).astype(int)
    return [tree for tree, (x, y) in zip(trees, feet, strict=True) if not built[y, x]]


def _ignored_row(cluster: list[Solid]) -> list[int]:
    left, top, right, bottom = (bounds(cluster) + np.array([-1, -1, 2, 2])).clip(0, _FRAME).astype(int)
    return [left, top, right - left, bottom - top, 0, models.IGNORED, 0, 0]


def _object_row(actor: Actor, box: list[int], hidden: float) -> list[int]:
    """VisDrone's flags: 1 for anything over 1% cut off or hidden, and occlusion 2 for more than half."""
    left, top, right, bottom = box
    full, inside = actor.solid.box, actor.solid.box.clip(0, _FRAME)
    truncated = np.prod(inside[2:] - inside[:2]) < 0.99 * np.prod(full[2:] - full[:2])
    score, occlusion = actor.category != models.OTHER, (hidden > 0.01) + (hidden > 0.5)
    return [left, top, right - left, bottom - top, int(score), actor.category, int(truncated), occlusion]
