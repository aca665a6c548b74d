import numpy as np
import pytest
import torch

import rrdata
from rrdata import AnchorTargets, HeatmapTargets, InputError, Sample
from rrdata.targets.heatmap import gaussian_radii
from tests.support import VECTORS


def blank(boxes, labels, size):
    return Sample(np.zeros((size[1], size[0], 3), np.uint8), boxes, labels)


def test_heatmaps_match_the_original():
    vector = np.load(VECTORS / "heatmap.npz")
    target = HeatmapTargets()(blank(vector["boxes"], vector["labels"], (512, 384)))
    for ours, theirs in zip(target, ("heatmap", "size", "offset", "index"), strict=True):
        np.testing.assert_allclose(ours, vector[theirs], atol=1e-6)
    assert np.array_equal(target.heatmap == 1, vector["heatmap"] == 1)


def test_the_radius_is_the_least_of_cornernets_three_terms():
    w, h = np.mgrid[1:200, 1:200].reshape(2, -1).astype(float)
    o = 0.7
    terms = [
        ((h + w) + np.sqrt((h + w) ** 2 - 4 * w * h * (1 - o) / (1 + o))) / 2,
        (2 * (h + w) + np.sqrt(4 * (h + w) ** 2 - 16 * (1 - o) * w * h)) / 2,
        (-2 * o * (h + w) + np.sqrt(4 * o**2 * (h + w) ** 2 + 16 * o * (1 - o) * w * h)) / 2,
    ]
    least = np.min(terms, axis=0).round(10)  # 100 x 175 gives exactly 35, which doubles miss
    assert np.array_equal(gaussian_radii(np.column_stack([w, h])), np.floor(least))


def test_a_label_past_the_heatmaps_is_refused():
    sample = blank([[0, 0, 9, 9]], [12], (30, 30))
    with pytest.raises(InputError, match="num_classes"):
        HeatmapTargets()(sample)
    assert HeatmapTargets(num_classes=13)(sample).heatmap.shape == (13, 8, 8)


def table(level):
    rows = np.column_stack([level.image, level.anchor, level.row, level.column, level.labels, level.boxes])
    return rows[np.lexsort(rows.round(3).T[::-1])]


def test_anchor_matches_equal_yolov5s():
    vector = np.load(VECTORS / "anchors.npz")
    masks = [vector["image"] == image for image in range(vector["image"].max() + 1)]
    samples = [blank(vector["boxes"][mask], vector["labels"][mask], (512, 256)) for mask in masks]
    batch = rrdata.collate(samples, AnchorTargets()).to("cpu")
    for level, stride, anchors in zip(batch.matches, (8, 16, 32), vector["anchors"], strict=True):
        np.testing.assert_allclose(table(level), vector[f"stride{stride}"], atol=1e-4)
        assert torch.equal(level.anchor_sizes * stride, torch.from_numpy(anchors)[level.anchor])


def test_anchors_without_neighbours_and_on_the_edge():
    targets = AnchorTargets(strides=[10], anchors=[[(20, 20), (200, 200)]], ratio_limit=2, neighbours=False)
    sample = blank(
        [[13, 27, 33, 47], [90, 50, 110, 70], [-10, -10, 10, 10], [0, 0, 40, 20]], [1, 2, 3, 4], (100, 60)
    )
    (level,) = targets(sample)
    expected = [[0, 0, 0, 0, 3, 0, 0, 2, 2], [0, 0, 3, 2, 1, 0.3, 0.7, 2, 2], [0, 0, 5, 9, 2, 1, 1, 2, 2]]
    np.testing.assert_allclose(table(level), expected, atol=1e-5)
    assert targets.unmatched(sample.boxes[:, 2:] - sample.boxes[:, :2]).tolist() == [
        False,
        False,
        False,
        True,
    ]
    (near,) = AnchorTargets([10], [[(20, 20)]], 2)(sample)
    assert (near.column.min(), near.column.max(), near.row.min(), near.row.max()) == (0, 9, 0, 5)
    assert not len(AnchorTargets()(blank([], [], (64, 64)))[0].image)


def test_a_batch_marks_cut_objects_and_regions_but_no_labelled_cell():
    image = np.zeros((16, 32, 3), np.uint8)
    sample = Sample(image, [[9, 0, 12, 4]], [0], others=[[3, 0, 13, 4]], ignored=[[28, 11, 40, 16]])
    expected = [[0, 0], [0, 1], [0, 3], [2, 7], [3, 7]]
    assert rrdata.collate([sample]).unlabelled[0].nonzero().tolist() == expected
    assert rrdata.collate([sample], AnchorTargets()).unlabelled[0].nonzero().tolist() == [[0, 0], [1, 3]]
