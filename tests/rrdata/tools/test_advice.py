from rrdata import check_dataset
from tests.support import write_split


def advice_on(tmp_path, side):
    rows = [f"{10 * at},10,{side},{side},1,{category},0,0" for category in range(1, 11) for at in range(30)]
    return check_dataset(write_split(tmp_path / "train", {"a": "\n".join(rows[1:])}, (1280, 720))).advice


def test_rare_classes_and_small_objects_get_advice(tmp_path):
    (rare,) = advice_on(tmp_path, 40)
    assert "objects of pedestrian (29):" in rare
    assert "median object is 5.0 pixels" in advice_on(tmp_path, 10)[1]
    assert "100% of the objects are under 4 pixels" in advice_on(tmp_path, 3)[2]
