"""Which donors are pasted, and how often."""

from collections import Counter

import numpy as np
import pytest

import rrdata
from rrdata import FillDuck, InputError
from rrdata.fillduck import exclusion_line, quotas
from rrdata.fillduck.forecast import Trial, calibrate
from tests.support import painted

NAMES = ["ant", "cow"]


def field(name, cows=3, odd=()):
    """Small ants, and cows so large that they fit in few places."""
    boxes = [[20 + 30 * at, 20, 30 + 30 * at, 30] for at in range(6)]
    boxes += [[20 + 130 * at, 60, 110 + 130 * at, 150] for at in range(cows)]
    labels = [0] * 6 + [1] * (cows + len(odd))
    return painted([*boxes, *odd], labels, size=(640, 480), classes=NAMES, name=name)


def pasted(pasting, photos, passes=1):
    """The count of each (label, name, row)."""
    results = [pasting(photo, [seed, at]) for seed in range(passes) for at, photo in enumerate(photos)]
    return Counter(
        (label, *origin)
        for result in results
        for label, origin, is_paste in zip(result.labels.tolist(), result.origins, result.pasted, strict=True)
        if is_paste
    )


def test_shares_follow_the_weights_whatever_the_sizes():
    photos = [field(str(number)) for number in range(12)]
    pasting = FillDuck(density=0.00001, donors=photos, weights={"ant": 1, "cow": 1})
    counts = pasted(pasting, photos, passes=3)
    cows = sum(count for key, count in counts.items() if key[0] == 1)
    assert cows / counts.total() == pytest.approx(0.5, abs=0.08)
    assert not pasting.forecast.shortfalls()
    assert pasting.forecast.patches.sum() == pytest.approx(counts.total() / 36, rel=0.15)


def test_a_class_with_few_donors_gets_few_pastes_and_the_user_is_told():
    photos = [field(str(number), cows=int(number == 0)) for number in range(60)]
    pasting = FillDuck(density=0.00001, donors=photos)
    counts = pasted(pasting, photos)
    assert quotas.MAX_USES / 2 < counts[1, "0", 6] < 1.5 * quotas.MAX_USES
    assert counts.total() > 10 * len(photos)
    assert "cow gets less than its weight: its donors (1) would be repeated too often" in str(
        pasting.forecast
    )


@pytest.mark.parametrize("odd", [[500, 300, 511, 327], [300, 300, 430, 315]], ids=["size", "shape"])
def test_an_outlier_of_its_class_is_no_donor(odd):
    photos = [field("odd", odd=[odd]), field("a"), field("b")]
    used = pasted(FillDuck(donors=photos), photos, passes=3)
    assert (1, "odd", 8) in used
    assert (1, "odd", 9) not in used


def test_pastes_per_image_replace_the_density(demo):
    for pasting in (FillDuck(pastes=7), FillDuck(pastes=7, donors=demo)):
        counts = [len(pasting(sample, 0).paste_rects) for sample in demo]
        assert max(counts) == 7 < np.mean(counts) + 1
    assert not FillDuck(pastes=0)(demo[0], 0).pasted.any()
    with pytest.raises(InputError, match="not both"):
        FillDuck(density=0.001, pastes=3)


def test_origins_lead_to_the_donors_own_boxes(demo):
    result = FillDuck(donors=demo)(demo[0], 0)
    assert result.origins[: len(demo[0].boxes)] == [(demo.names[0], row) for row in range(len(demo[0].boxes))]
    assert len({name for name, _ in result.origins}) > 1
    for (name, row), box, label in zip(result.origins, result.boxes, result.labels, strict=True):
        donor = demo[demo.names.index(name)]
        (width, height), (own_width, own_height) = (
            box[2:] - box[:2],
            np.diff(donor.boxes[row].reshape(2, 2), axis=0)[0],
        )
        assert (donor.labels[row], own_width / own_height) == (label, pytest.approx(width / height, rel=0.02))
    assert result.with_objects([[1, 1, 9, 9]], [0]).origins == [("", -1)]


@pytest.mark.parametrize(
    "text",
    [exclusion_line("a b", 6, "cow, 3"), "\ufeffname;row\r\n\r\na b;6\r\n", "# mine\na b 6", "a b\t6,"],
)
def test_an_excluded_donor_is_never_pasted_and_needs_no_new_bank(tmp_path, empty_cache, text):
    photos = [field("a b", cows=2), field("c", cows=0)]
    assert (1, "a b", 6) in pasted(FillDuck(donors=photos), photos)
    banks = set(empty_cache.rglob("*"))
    (tmp_path / "out.txt").write_text(text, "utf-8")
    used = pasted(FillDuck(donors=photos, exclude=tmp_path / "out.txt", weights={"cow": 9}), photos)
    assert {key for key in used if key[0] == 1} == {(1, "a b", 7)}
    assert set(empty_cache.rglob("*")) == banks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a, 0\na", "line 2: expected a photo's name"),
        ("a, 99", "no row 99"),
        ("a.jpg, 1", "is called a here"),
    ],
)
def test_a_faulty_exclusion_is_refused(tmp_path, text, message):
    (tmp_path / "out.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        FillDuck(donors=[field("a")], exclude=tmp_path / "out.txt")


@pytest.mark.slow
def test_no_donor_dominates_hit_uavs_rarest_class(shared):
    data = rrdata.open_dataset(shared / "hit-uav", "train", class_map={"DontCare": "ignore"})
    label = data.classes.index("OtherVehicle")
    counts = Counter({key: n for key, n in pasted(FillDuck(donors=data), data).items() if key[0] == label})
    assert 0 < max(counts.values()) < counts.total() / 5
    assert (label, "0_120_90_0_09645", 3) not in counts


@pytest.mark.filterwarnings("error")
def test_an_empty_bank_leaves_the_weights_of_a_photos_own_donors_alone():
    none, own = np.zeros(0, int), np.array([0, 1, 1])
    balance, patches = calibrate(lambda *_: Trial(none, own, own), [None], np.ones(2), none, np.zeros(2), 1)
    assert balance.gains.tolist() == [1, 1]
    assert patches.tolist() == [1, 2]


def test_a_lone_donor_does_not_fill_a_photo():
    donor = painted([[20, 20, 30, 30]], [0], size=(640, 480), classes=NAMES, name="lone")
    assert 0 < FillDuck(donors=[donor], density=0.00001)(donor, 0).pasted.sum() <= 3
