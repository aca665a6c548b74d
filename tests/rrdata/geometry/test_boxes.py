from functools import reduce

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rrdata import geometry
from rrdata.geometry.tiling import tiles
from rrdata.roads.runs import Runs

corner, side = st.integers(0, 30), st.integers(1, 20)
box_lists = st.lists(st.tuples(corner, corner, side, side), min_size=1, max_size=6).map(
    lambda rows: geometry.from_xywh(np.array(rows))
)


def mask_of(*boxes):
    mask = np.zeros((50, 50), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


@given(box_lists, box_lists)
def test_overlaps_agree_with_counting_pixels(boxes, regions):
    shared = np.array([[(mask_of(box) & mask_of(region)).sum() for region in regions] for box in boxes])
    assert np.array_equal(geometry.intersections(boxes, regions), shared)
    assert np.array_equal(geometry.touches(boxes, regions), shared > 0)
    assert geometry.covered_areas(boxes, regions).tolist() == [
        (mask_of(box) & mask_of(*regions)).sum() for box in boxes
    ]


@given(st.integers(0, 2**32), st.integers(0, 300), st.integers(0, 300), st.sampled_from([8, 40, 300]))
def test_many_regions_cover_what_their_painted_pixels_do(seed, box_count, region_count, longest):
    rng = np.random.default_rng(seed)
    boxes, regions = (
        geometry.from_xywh(
            np.hstack([rng.integers(0, 400, (count, 2)), rng.integers(0, longest, (count, 2))])
        )
        for count in (box_count, region_count)
    )
    painted = np.zeros((700, 700), bool)
    for left, top, right, bottom in regions:
        painted[top:bottom, left:right] = True
    counted = np.array([painted[top:bottom, left:right].sum() for left, top, right, bottom in boxes])
    assert np.array_equal(geometry.covered_areas(boxes, regions), counted)
    assert np.allclose(geometry.covered_areas(boxes / 7, regions / 7) * 49, counted, atol=1e-6)


@given(box_lists, box_lists)
def test_runs_follow_the_same_edits_as_a_mask(road, holes):
    mask = mask_of(*road)
    runs = Runs.from_bytes(Runs.from_mask(mask).to_bytes())
    assert np.array_equal(runs.inside(*holes[0]).to_mask(), mask & mask_of(holes[0]))
    one_by_one = reduce(Runs.outside, holes, runs)
    runs = runs.outside(holes)
    assert np.array_equal(runs[1:], one_by_one[1:])
    assert np.array_equal(runs.to_mask(), mask & ~mask_of(*holes))
    assert runs.area == (mask & ~mask_of(*holes)).sum()


@given(st.integers(1, 9000), st.sampled_from([256, 640, 2560]), st.sampled_from([None, 32]))
def test_tiles_own_every_pixel_once_and_see_past_their_seams(length, side, snug_to):
    spans = [columns for columns, _ in tiles((length, 10), side, 128, snug_to)]
    assert [span.own_start for span in spans] + [length] == [0] + [span.own_end for span in spans]
    for span in spans:
        assert 0 < span.end - span.start <= side
        assert span.own_start == 0 or span.own_start - span.start >= 64
        assert span.own_end == length or span.end - span.own_end >= 64
        assert span.start % (snug_to or 1) == 0
