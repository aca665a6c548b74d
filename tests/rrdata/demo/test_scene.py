import numpy as np
import pytest

from rrdata.demo import models
from rrdata.demo.camera import Camera
from rrdata.demo.mesh import Solid
from rrdata.demo.render import Light, ScenePainter
from rrdata.demo.scene import Scene, generate_scene


@pytest.fixture(scope="module")
def scenes() -> list[Scene]:
    return [generate_scene(np.random.default_rng(seed)) for seed in range(12)]


def of(rows, *categories):
    return rows[np.isin(rows[:, 5], categories)]


def covered(rows, others):
    """The share of each of `rows` that each of `others` covers."""
    start = np.maximum(rows[:, None, :2], others[:, :2])
    end = np.minimum((rows[:, :2] + rows[:, 2:4])[:, None], others[:, :2] + others[:, 2:4])
    return (end - start).clip(0).prod(axis=2) / rows[:, 2:4].prod(axis=1, keepdims=True)


def test_the_seed_alone_decides_the_scene(scenes):
    again = generate_scene(np.random.default_rng(0))
    for field in ("image", "rows", "ground"):
        assert np.array_equal(getattr(again, field), getattr(scenes[0], field))
    assert not np.array_equal(scenes[0].image, scenes[1].image)


def test_scenes_are_valid_visdrone(scenes):
    for scene in scenes:
        rows = scene.rows
        assert (scene.image.shape, scene.image.dtype) == ((540, 960, 3), np.uint8)
        assert (rows.shape[1], rows.dtype) == (8, np.int64)
        assert (rows[:, :2] >= 0).all()
        assert (rows[:, :2] + rows[:, 2:4] <= (960, 540)).all()
        assert len(np.unique(rows, axis=0)) == len(rows)
        assert np.array_equal(rows[:, 4] == 0, np.isin(rows[:, 5], (0, 11)))


def test_every_class_is_there_and_easy_to_see(scenes):
    for scene in scenes:
        objects = of(scene.rows, *range(1, 11))
        assert 30 <= len(objects) <= 60
        assert set(objects[:, 5]) == set(range(1, 11))
        assert objects[:, 2:4].min() >= 8
        assert objects[:, 7].max() < 2
        assert covered(objects, of(scene.rows, 0)).max(initial=0) < 0.25
    assert sum(0 in scene.rows[:, 5] for scene in scenes) > len(scenes) / 2


def test_riders_sit_on_vehicles_and_hide_part_of_them(scenes):
    for scene in scenes:
        vehicles = of(scene.rows, 3, 7, 10)
        overlaps = covered(of(scene.rows, 2), vehicles)
        assert (overlaps.max(axis=1) > 0.3).all()
        assert (vehicles[overlaps.argmax(axis=1), 7] == 1).all()


def test_only_objects_at_the_edge_are_truncated(scenes):
    cut = np.concatenate([scene.rows[scene.rows[:, 6] == 1] for scene in scenes])
    assert len(cut)
    assert ((cut[:, :2] == 0) | (cut[:, :2] + cut[:, 2:4] == (960, 540))).any(axis=1).all()


def test_cars_are_about_twice_as_large_at_the_bottom(scenes):
    cars = np.concatenate([of(scene.rows, 4) for scene in scenes])
    cars = cars[cars[:, 6] == 0]
    line = np.polyfit(cars[:, 1] + cars[:, 3] / 2, np.hypot(cars[:, 2], cars[:, 3]), 1)
    assert 1.7 < np.polyval(line, 540) / np.polyval(line, 0) < 2.8


def test_ground_is_plentiful_and_excludes_grass_and_vehicles(scenes):
    for scene in scenes:
        assert (scene.ground.shape, scene.ground.dtype) == ((540, 960), bool)
        assert scene.ground.mean() > 0.35
        red, green, blue = scene.image[scene.ground].astype(int).T
        assert np.mean((green > red + 10) & (green > blue + 25)) < 0.01
        for left, top, width, height in of(scene.rows, 4, 5, 6, 9)[:, :4]:
            assert not scene.ground[top + height // 2, left + width // 2]


@pytest.mark.parametrize("category", range(1, 12))
def test_a_box_is_tight_around_the_painted_pixels(category):
    rng = np.random.default_rng(category)
    camera = Camera.random(rng)
    painter = ScenePainter(np.zeros((540, 960, 3), np.uint8), camera, Light.random(rng))
    solid = Solid.place(models.random_model(category, rng), camera, 0, 0, heading=1)
    painter.paint(solid, 1)
    rows, columns = np.nonzero(painter.finish()[0].any(axis=2))
    assert painter.marked(solid.box, 1)[1] == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
