import numpy as np
import pytest

from rrdata import FillDuck
from rrdata.sample import VISDRONE_CLASSES, facts_of
from tests.support import painted

SHOUTED = [name.upper().replace("-", "_") + ("ES" if name == "bus" else "S") for name in VISDRONE_CLASSES]


@pytest.mark.parametrize("pasting", [FillDuck(), FillDuck.paper()])
@pytest.mark.parametrize("names", [sorted(VISDRONE_CLASSES), [*VISDRONE_CLASSES, "others"], SHOUTED])
def test_pastes_are_the_same_whatever_the_order_or_spelling(pasting, names):
    def pasted(classes):
        known = [facts_of(name).visdrone_name for name in classes]
        labels = [known.index(name) for name in ("people", "motor", "car")]
        boxes = [[104, 90, 120, 120], [100, 110, 130, 140], [300, 200, 340, 230]]
        result = pasting(painted(boxes, labels, size=(1200, 900), classes=classes), 3)
        return [known[label] for label in result.labels[result.pasted]], result.boxes

    (ours, boxes), (usual, usual_boxes) = pasted(names), pasted(VISDRONE_CLASSES)
    assert ours == usual == ["people", "motor"] * max(len(ours) // 2, 1)
    assert np.array_equal(boxes, usual_boxes)


@pytest.mark.parametrize(
    ("name", "role"),
    [("ignored regions", "region"), ("DontCare", "region"), ("Others", "other"), ("OtherVehicle", None)],
)
def test_roles(name, role):
    assert facts_of(name).role == role
