import json

import numpy as np
import pytest

import rrdata
import rrtrain
from rrdata import InputError
from rrtrain.scoring import Comparison, Truth, match, summarise
from rrtrain.scoring.boxes import BoxTable
from rrtrain.scoring.curves import precisions
from tests.rrtrain.scoring.results import disturbed, written
from tests.support import invoke, invoke_json, modules_loaded_by


class Names(list):
    """Stands in for a split: all that matching asks of one is its size, names and classes."""

    classes = ("car", "bus")
    names = property(list)


def simulated(rng, images, skills, protocol):
    """The matches of a detector of each skill, on images that differ in how full and how hard they are."""
    homes = np.arange(images).repeat(rng.integers(1, 9, images))
    count = len(homes)
    xywh = np.column_stack([np.arange(count) % 9 * 50.0, np.zeros(count), np.full((count, 2), 20)])
    objects = BoxTable(homes, xywh, np.ones(count), rng.integers(2, size=count))
    truth = Truth(Names(range(images)), protocol, objects, BoxTable.joined([]), {})
    ease, runs = rng.normal(0, 0.7, images)[homes], []
    for skill in skills:
        quality = skill + ease + rng.normal(0, 0.5, images)[homes] + rng.normal(0, 1, count)
        shifted = xywh + np.outer(20 / (1 + np.exp(quality + 1)), [1, 0, 0, 0])
        runs.append(match(objects._replace(xywh=shifted, scores=quality + rng.normal(0, 1, count)), truth))
    return runs


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "seeds", "spread"), [("visdrone", 1, 0), ("coco", 3, 0.2)])
def test_the_interval_covers_the_true_difference_in_95_percent_of_trials(rng, protocol, seeds, spread):
    def skills(seeds):
        return np.repeat([0.5, 0.9], seeds) + rng.normal(0, spread, 2 * seeds)

    # What a very large split gives, with the seeds' skills at Gauss's points for a normal spread.
    points = np.add.outer([0.5, 0.9], [-spread, spread]).ravel()
    limits = [summarise(run).overall["AP"] for run in simulated(rng, 40_000, points, protocol)]
    true = np.mean(limits[2:]) - np.mean(limits[:2])
    covered = []
    for _ in range(300):
        runs = simulated(rng, 40, skills(seeds), protocol)
        found = Comparison(runs[:seeds], runs[seeds:], resamples=60).overall["AP"]
        covered.append(found.low <= true <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98  # 95%, give or take 2.4 standard errors


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
def test_weighting_images_equals_scoring_copies_of_them(demo, rng, protocol):
    found, drawn = disturbed(demo, rng), [0, 0, 0, 2, 5, 5]
    weights = np.bincount(drawn, minlength=len(demo))[None]
    table = rrtrain.scoring.table_of
    weighted = precisions(
        match(table([found[name] for name in demo.names]), Truth.of(demo, protocol)), weights
    )
    copies = precisions(
        match(table([found[demo.names[at]] for at in drawn]), Truth.of(demo[drawn], protocol))
    )
    assert weighted.values.max() > 0.5
    np.testing.assert_allclose(weighted.values, copies.values, atol=1e-12)
    np.testing.assert_allclose(weighted.mean(), copies.mean(), atol=1e-12)


@pytest.mark.parametrize("protocol", ["visdrone", "coco"])
def test_the_command_agrees_with_the_scorer_and_gives_a_verdict(demo, demo_root, rng, tmp_path, protocol):
    a, b = (
        written(tmp_path / name, demo, disturbed(demo, rng, noise)) for name, noise in [("a", 3), ("b", 1)]
    )
    options = [demo_root, "--split", "train", "--protocol", protocol]
    found = invoke_json("rrtrain", "compare", a, b, *options)
    first, second = (invoke_json("rrtrain", "score", side, *options) for side in (a, b))
    assert found["AP"]["difference"] == pytest.approx(second["AP"] - first["AP"])
    assert 0 < found["AP"]["low"] < found["AP"]["difference"] < found["AP"]["high"]
    for part in ("per_class", "per_size"):
        assert {key: (row["b"], row["objects"]) for key, row in found[part].items()} == {
            key: (pytest.approx(row["AP"]), row["objects"]) for key, row in second[part].items()
        }
    text = invoke("rrtrain", "compare", b, a, *options).output
    assert "cannot show the seeds' spread" in text
    assert text.splitlines()[-1].startswith("B is worse than A")
    assert invoke_json("rrtrain", "compare", a, a, *options)["verdict"].startswith("No clear difference")
    assert "torch" not in modules_loaded_by("rrtrain", "compare", a, b, *options)


def test_seeds_that_disagree_widen_the_interval(demo, demo_root, rng, tmp_path):
    for name, noise in {"a1": 3, "a2": 3, "b1": 0.3, "b2": 3}.items():
        written(tmp_path / name, demo, disturbed(demo, rng, noise))
    options = [demo_root, "--split", "train"]
    assert invoke_json("rrtrain", "compare", tmp_path / "a1", tmp_path / "b1", *options)["AP"]["low"] > 0
    found = invoke_json("rrtrain", "compare", f"{tmp_path}/a1,{tmp_path}/a2", tmp_path / "b*", *options)
    assert found["runs"] == [2, 2]
    assert found["AP"]["low"] < 0 < found["AP"]["difference"]
    twice = f"{tmp_path}/a1,{tmp_path}/a*"
    assert "each run once" in invoke("rrtrain", "compare", twice, tmp_path / "b1", *options, status=1).output
    assert "commas" in invoke("rrtrain", "compare", tmp_path, tmp_path / "b1", *options, status=1).output


def test_chosen_classes_and_groups(demo, rng):
    a, b = disturbed(demo, rng, 3), disturbed(demo, rng, 1)
    found = rrtrain.compare(a, [b], demo)
    gains = [found.per_class[name].difference for name in ("car", "pedestrian")]
    assert found.over_classes(["car", "pedestrian"]).difference == pytest.approx(np.mean(gains))
    with pytest.raises(InputError, match="must all be classes"):
        found.over_classes(["car", "lorry"])
    one_flight = rrtrain.compare(a, b, demo, groups=["same"] * len(demo))
    assert one_flight.overall["AP"][2:] == (found.overall["AP"].difference, -100, 100)


def test_a_run_is_compared_as_eval_scores_it(trained, demo_root, rng, tmp_path):
    val = rrdata.open_dataset(demo_root, "val")
    found = invoke_json("rrtrain", "compare", trained, written(tmp_path, val, disturbed(val, rng)), demo_root)
    assert found["AP"]["a"] == pytest.approx(json.loads((trained / "scores.json").read_text())["AP"])
