import cv2
import numpy as np
import pytest

from rrdata.demo.scene import generate_scene
from rrdata.geometry.boxes import from_xywh
from rrdata.geometry.objects import Objects
from rrdata.roads import grid
from rrdata.roads.estimate import estimate_road

SHAPE = (360, 640)
ASPHALT, LEAVES, GRASS, WATER = (110, 110, 115), (50, 90, 40), (80, 140, 60), (30, 80, 130)
CARS = [(x, y, x + 30, y + 20) for x, y in [(40, 150), (170, 200), (300, 145), (430, 205), (560, 160)]]


def surface(colour, grain=2):
    noise = np.random.default_rng(0).normal(0, grain, (SHAPE[0] // 4, SHAPE[1] // 4))
    return (colour + cv2.resize(noise, SHAPE[::-1])[..., None]).clip(0, 255).astype(np.uint8)


def street(ground=ASPHALT, beside=LEAVES, grain=25):
    """Ground from row 120 to row 260."""
    image = surface(beside, grain)
    image[120:260] = surface(ground)[120:260]
    return image


def as_boxes(boxes):
    return np.array(boxes, np.float32).reshape(-1, 4)


def estimate(image, boxes, occlusion=0, ignored=()):
    """The map at the image's size."""
    objects = Objects.plain(as_boxes(boxes), np.zeros(len(boxes), np.int64))
    objects = objects._replace(occlusion=objects.occlusion + occlusion)
    mask = estimate_road(image, objects, as_boxes(ignored)).to_mask()
    return cv2.resize(mask.view(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def with_objects(image, boxes, **options):
    image = image.copy()
    image[grid.paint(SHAPE, as_boxes(boxes))] = (200, 40, 40)
    return estimate(image, boxes, **options)


def off_street(road):
    return road[:120].any() or road[260:].any()


@pytest.fixture(scope="module")
def scenes():
    return [generate_scene(np.random.default_rng(seed)) for seed in range(6)]


@pytest.mark.parametrize("flagged", [True, False])
def test_demo_maps_are_ground_with_or_without_occlusion_flags(scenes, flagged):
    precisions, recalls = [], []
    for scene in scenes:
        rows, regions = scene.rows[scene.rows[:, 4] == 1], scene.rows[scene.rows[:, 5] == 0]
        road = estimate(scene.image, from_xywh(rows), rows[:, 7] * flagged, from_xywh(regions))
        precisions.append(scene.ground[road].mean())
        recalls.append(road[scene.ground].mean())
    assert np.mean(precisions) > 0.97
    assert np.mean(recalls) > 0.25


@pytest.mark.parametrize(
    ("ground", "beside", "grain"),
    [(ASPHALT, LEAVES, 25), (GRASS, ASPHALT, 2), (WATER, ASPHALT, 2), ((40, 32, 25), (3, 3, 3), 1)],
    ids=["street", "pasture", "river", "night"],
)
def test_the_ground_is_whatever_surrounds_the_objects(ground, beside, grain):
    road = with_objects(street(ground, beside, grain), CARS)
    assert road[120:260].mean() > 0.6
    assert not off_street(road)


def test_rough_ground_counts_if_the_objects_stand_on_it():
    assert with_objects(surface(GRASS, grain=20), CARS)[120:260].mean() > 0.4


def test_a_roof_of_the_road_colour_is_left_out():
    image = surface(ASPHALT)
    image[108:120] = image[260:272] = 35
    road = with_objects(image, CARS)
    assert road[120:260].mean() > 0.6
    assert not off_street(road)


def test_lane_markings_are_no_barrier():
    image = street()
    image[228:230] = 240
    assert with_objects(image, CARS)[235:250].mean() > 0.6


def test_black_is_no_evidence():
    assert not with_objects(surface((5, 5, 5)), CARS).any()


def test_an_object_among_trees_is_outvoted():
    assert not off_street(with_objects(street(), [*CARS, (300, 300, 330, 320)]))


def test_a_hidden_object_does_not_make_a_roof_ground():
    image = street()
    image[280:] = surface(ASPHALT)[280:]
    boxes = [*CARS, (300, 290, 330, 310)]
    assert off_street(with_objects(image, boxes))
    assert not off_street(with_objects(image, boxes, occlusion=np.array([0] * len(CARS) + [2])))


def test_the_wall_behind_a_lone_person_is_left_out():
    road = with_objects(street(beside=(190, 170, 140), grain=2), [(300, 80, 320, 135)])
    assert road[120:260].mean() > 0.2
    assert not off_street(road)


def test_reach_follows_object_size_and_is_shorter_upwards():
    small = with_objects(surface(ASPHALT), [(314, 168, 326, 180)])
    large = with_objects(surface(ASPHALT), [(305, 150, 335, 180)])
    assert 0 < 2 * small.sum() < large.sum()
    assert 1.5 * small[:180].sum() < small[180:].sum()


def test_boxes_and_ignored_regions_are_left_out():
    region = (220, 130, 280, 250)
    road = with_objects(street(), CARS, ignored=[region])
    assert road.any()
    assert not road[grid.paint(SHAPE, as_boxes([*CARS, region]))].any()


def test_the_map_repeats_and_hardly_depends_on_resolution():
    road = estimate(street(), CARS)
    assert np.array_equal(road, estimate(street(), CARS))
    large = estimate(cv2.resize(street(), None, fx=4, fy=4), as_boxes(CARS) * 4)[::4, ::4]
    assert (road & large).sum() > 0.9 * (road | large).sum()


@pytest.mark.parametrize(
    "boxes", [[], [(-5, -5, 700, 400)], [(700, 10, 720, 30)], [(-30, -30, -10, -10)], [(50, 50, 50, 50)]]
)
def test_the_map_is_empty_without_a_visible_base(boxes):
    assert not estimate(street(), boxes).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 30, 20_000])
@pytest.mark.parametrize("size", [(1, 1), (3, 2), (17, 9), (40_000, 1), (2, 5000), (1000, 700)])
def test_any_size_and_number_of_boxes(size, count):
    rng = np.random.default_rng(count)
    corners = rng.uniform(-0.1, 1.1, (count, 2)) * size
    boxes = np.hstack([corners, corners + rng.uniform(0, 0.2 / count**0.5, (count, 2)) * size])
    road = estimate(rng.integers(100, 110, (*size[::-1], 3), np.uint8), boxes)
    assert road.shape == size[::-1]


def test_paths_go_round_a_wall():
    cost, start = np.ones((5, 5)), np.full((5, 5), 1000.0)
    cost[:4, 2], start[0, 0] = 100, 0
    # Four steps down, four across, and four up at twice the price.
    assert grid.cheapest_paths(start, cost, upward_factor=2)[0, 4] == 16
