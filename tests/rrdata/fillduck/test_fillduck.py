import numpy as np
import pytest

import rrdata
from rrdata import FillDuck, geometry
from rrdata.fillduck import paper
from rrdata.fillduck.quotas import MAX_USES
from rrdata.geometry import fit_perspective
from rrdata.geometry.objects import Objects
from rrdata.transforms.geometry import rescale
from tests.support import GREY, inner, painted, write_split

RED, BLUE = (250, 0, 0), (0, 0, 250)
RIDER_ON_MOTOR = [[104, 90, 120, 120], [100, 110, 130, 140]], [1, 9]


def assert_clean(before, after):
    """No patch touches anything, and each object that a patch shows more than 15% of is labelled in it."""
    rects = after.paste_rects
    assert not geometry.touches(rects, np.concatenate([before.boxes, before.others, before.ignored])).any()
    assert geometry.touches(rects, rects).sum() == len(rects)
    assert geometry.inside(rects, (0, 0, *after.size)).all()
    assert np.array_equal(after.boxes[~after.pasted], before.boxes)
    if len(rects):
        layer = after.canvas.layers[-1][0]
        own = np.full(len(layer.sources), layer.donors is None)
        visible = np.concatenate([before.boxes, before.others])
        carried = geometry.intersections(layer.sources[own], visible) > 0.15 * geometry.areas(visible)
        assert np.array_equal(carried.sum(axis=1), geometry.touches(rects[own], after.boxes).sum(axis=1))
        assert not geometry.touches(layer.sources[own], before.ignored).any()


def test_pastes_cover_nothing_and_stand_on_the_road(demo, rng):
    for pasting in (FillDuck(), FillDuck(density=0.001, donors=demo)):
        for sample in demo:
            result = pasting(sample, rng)
            assert result.pasted.any()
            assert_clean(sample, result)
            cores = result.canvas.layers[-1][0].cores
            assert sample.road[cores[:, 3].astype(int), geometry.centres(cores)[:, 0].astype(int)].all()
            for box in sample.boxes:
                assert np.array_equal(inner(result.image, box, 0), inner(sample.image, box, 0))


@pytest.mark.slow
def test_the_recipe_on_every_real_training_image(shared):
    data = rrdata.open_dataset(shared / "visdrone", "train")
    assert len(data) == 480
    for recipe in (rrdata.train_recipe(donors, balanced=0, mosaic=0) for donors in (None, data)):
        for index, sample in enumerate(data):
            for seed in range(3):
                _, before, after, _, final = (
                    s for _, s in recipe.trace(sample, np.random.default_rng([seed, index]))
                )
                assert_clean(before, after)
                assert after.pasted.any() != bool(after.no_paste_reason)
                assert geometry.inside(final.boxes, (0, 0, 512, 512)).all()
                assert geometry.has_area(final.boxes).all()
                assert final.image.shape == (512, 512, 3)
            assert np.array_equal(sample.image, data[index].image)
            assert np.array_equal(sample.boxes, data[index].boxes)


@pytest.mark.parametrize("pasting", [FillDuck(), FillDuck.paper()])
def test_a_rider_moves_with_the_vehicle_and_both_labels_stay_on_their_pixels(pasting):
    sample = painted(*RIDER_ON_MOTOR, size=(1200, 900), colours=[RED, BLUE])
    result = pasting(sample, 3)
    assert result.labels[2:].tolist() == [1, 9] * len(result.paste_rects)
    alone = geometry.touches(result.paste_rects, result.paste_rects).sum(axis=1) == 1
    assert alone.sum() >= 5
    for rider, motor in result.boxes[2:].reshape(-1, 2, 4)[alone]:
        assert (inner(result.image, motor, 2) == BLUE).all()
        assert (inner(result.image, np.array([*rider[:3], motor[1]]), 2) == RED).all()


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (painted([], []), "no object of a donor class"),
        (painted([[50, 50, 90, 80]], [3]), "no object of a donor class"),
        (painted([[50, 50, 70, 90]], [0], road=np.zeros((3, 4))), "road map is empty"),
        (painted([[50, 50, 70, 90], [55, 60, 85, 90]], [0, 3]), "too close"),
        (painted([[50, 50, 70, 90]], [0], others=[[60, 60, 75, 75]]), "too close"),
        (painted([[50, 50, 70, 90]], [0], ignored=[[71, 50, 200, 90]]), "too close"),
        (painted([[0, 50, 20, 90]], [0]), "cut off"),
        (painted([[50, 50, 54, 56]], [0]), "too small"),
        (
            painted([[50, 50, 70, 90]], [0], others=[[0, 100, 400, 300]], road=[[0] * 4, [0] * 4, [1] * 4]),
            "no free",
        ),
    ],
)
def test_a_sample_says_why_nothing_was_pasted(sample, reason, rng):
    result = FillDuck()(sample, rng)
    assert reason in result.no_paste_reason
    assert not result.pasted.any()
    assert np.array_equal(result.image, sample.image)


@pytest.mark.parametrize("state", ["0,2", "1,0"])
def test_hidden_and_truncated_objects_are_no_donors(tmp_path, state):
    data = rrdata.open_dataset(write_split(tmp_path, {"a": f"99,99,9,20,1,1,{state}\n200,99,9,20,1,3,0,0"}))
    result = FillDuck()(data[0], 0)
    assert set(result.labels[result.pasted]) == {2}


def test_a_patch_takes_the_light_of_its_place_and_keeps_an_eight_pixel_object(rng):
    sample = painted([[50, 50, 58, 58]], [0], colours=[(200, 200, 200)], road=[[0, 0, 0, 1]] * 3)
    image = sample.image.copy()
    image[:, 200:] //= 2
    result = FillDuck()(sample.replace(image=image), rng)
    assert result.pasted.sum() >= 5
    for box in result.boxes[1:]:
        assert inner(result.image, box).min() > 95
        assert inner(result.image, box).max() < 110
        assert (inner(result.image, box, -2).astype(int) - GREY // 2).sum() == pytest.approx(
            64 * 3 * 52, rel=0.2
        )
    changed = np.abs(result.image.astype(int) - image).max(axis=2) > 4
    for box in result.boxes[1:]:
        inner(changed, box, -2)[:] = False
    assert not changed.any()


def test_brightening_keeps_highlights_apart(rng):
    sample = painted([[50, 50, 70, 70]], [0], colours=[(160, 160, 160)], road=[[0, 0, 0, 1]] * 3)
    image = sample.image.copy()
    image[:, 200:], image[60:70, 50:70] = 200, 230
    result = FillDuck()(sample.replace(image=image), rng)
    shades = inner(result.image, result.boxes[-1], 2)
    assert 210 < shades[0].mean() < shades[-1].mean() - 15 < 240


def test_the_number_of_pastes_ignores_resolution_and_follows_density():
    boxes = [[50 * at, 50, 50 * at + 8, 62] for at in (1, 2, 3)]
    sample = painted(boxes, [0] * 3, size=(1200, 900), road=[[1, 0, 0, 0]] * 3)
    large = sample.replace(image=rescale(sample, 3).image, boxes=sample.boxes * 3, road=sample.road)
    assert FillDuck()(sample, 0).pasted.sum() == FillDuck()(large, 0).pasted.sum() == 50
    assert FillDuck(density=0.00014)(sample, 0).pasted.sum() == 70
    assert FillDuck(density=0.001)(sample, 0).pasted.sum() == 3 * MAX_USES
    assert not FillDuck(density=0)(sample, 0).pasted.any()


def test_classes_and_weights_choose_what_is_pasted():
    sample = painted([[50, 50, 60, 70], [150, 50, 160, 70], [250, 50, 260, 70]], [0, 2, 3], size=(1600, 1200))

    def counts(**settings):
        result = FillDuck(pastes=30, **settings)(sample, 0)
        return np.bincount(result.labels[result.pasted], minlength=4)

    assert counts()[2] > 3 * counts()[0] > counts()[3] == 0
    assert counts(classes=["car"]).nonzero()[0].tolist() == [3]
    assert counts(weights={"bicycle": 0}).nonzero()[0].tolist() == [0]


def test_other_class_lists_favour_their_rare_classes():
    boxes = [[50 * column, 50, 50 * column + 10, 70] for column in range(1, 18)]
    result = FillDuck(pastes=30)(painted(boxes, [0] * 16 + [1], size=(1600, 1200), classes=["cow", "dog"]), 0)
    assert result.labels[result.pasted].mean() > 0.65


def test_plain_arrays_paste_with_no_road_map(demo):
    assert FillDuck()(
        rrdata.Sample(image=demo[0].image, boxes=demo[0].boxes, labels=demo[0].labels)
    ).pasted.any()


def test_902_objects_go_through_the_recipe_and_the_loader():
    boxes = [[x, y, x + 8, y + 8] for x in range(4, 496, 12) for y in range(4, 268, 12)]
    sample = painted(boxes, [0] * 902, size=(512, 512))
    (batch,) = rrdata.make_loader(
        [sample, painted([], [])], rrdata.train_recipe(scales=[1], balanced=0, mosaic=0), 2, shuffle=False
    )
    assert batch.valid.sum(dim=1).tolist() == [902 + batch.pasted.sum(), 0]
    assert batch.pasted.any()
    assert (batch.heatmaps == 1).sum() == batch.valid.sum()


def fitted_growth(rows, sizes, labels):
    boxes = np.array([[100, row - size, 100 + size, row] for row, size in zip(rows, sizes, strict=True)])
    fit = fit_perspective(Objects.plain(boxes, np.array(labels)), (1000, 1000))
    return np.exp(np.diff(fit.level(np.array([[100.0, 300], [100, 800]])))[0])


def test_perspective_is_fitted_across_classes_despite_outliers(rng):
    rows, labels = rng.uniform(200, 900, 60), np.arange(60) % 2
    sizes = np.exp(rows / 700) * (10 + 30 * labels)
    sizes[:4] *= 4
    assert fitted_growth(rows, sizes, labels) == pytest.approx(np.exp(500 / 700), rel=0.08)


def test_thin_evidence_and_views_from_above_resize_nothing(rng):
    assert fitted_growth([200, 900], [10, 40], [0, 0]) == 1
    assert fitted_growth(rng.uniform(100, 900, 80), rng.normal(30, 2, 80), [0] * 80) == 1


def test_paper_count_size_rule_and_hard_edges():
    sample = painted([[100, 100, 112, 116], [300, 500, 324, 532]], [0, 0], size=(1000, 800))
    assert paper.slope(sample) == pytest.approx((20 / 400 + 0) / 2)
    factors = paper.size_factors(sample.boxes[[0, 0, 1]], np.array([508, 9000, -9000]), 0.025)
    assert factors.tolist() == pytest.approx([1.5, 2, 0.5])
    result = FillDuck.paper()(sample, 0)
    assert result.pasted.sum() == 40
    assert FillDuck.paper()(rescale(sample, 1.5), 0).pasted.sum() == 90
    assert FillDuck.paper()(rescale(sample, 0.2), 0).pasted.sum() == 5
    assert geometry.inside(result.boxes, (0, 0, 1000, 800)).all()
    assert (inner(result.image, result.boxes[-1]) == RED).all()


def test_paper_overlaps_but_copies_no_paste():
    sample = painted([[10, 10, 40, 40], [50, 50, 80, 80]], [0, 2], size=(100, 100), colours=[RED, BLUE])
    for seed in range(20):
        result = FillDuck.paper()(sample, seed)
        assert geometry.touches(result.boxes, result.boxes).sum() > len(result.boxes)
        assert (inner(result.image, result.boxes[-1], 2) == (RED if result.labels[-1] == 0 else BLUE)).all()
