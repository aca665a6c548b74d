import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

import rrtrain

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_centernet_of_ones_own_learns_in_under_80_lines(demo_root, capsys):
    script = EXAMPLES / "own_centernet.py"
    assert len(script.read_text().splitlines()) < 80
    runpy.run_path(str(script))["main"](demo_root)
    assert float(re.search(r"AP50 (\S+)", capsys.readouterr().out)[1]) > 25


def test_supervision_takes_the_detections(trained, demo, tmp_path):
    pytest.importorskip("supervision")
    main = runpy.run_path(str(EXAMPLES / "with_supervision.py"))["main"]
    handed = main(trained, demo.image_path(0), tmp_path / "out.png", min_score=0.1)
    found = rrtrain.load(trained).predict(demo.image_path(0), 0.1)
    assert len(handed) == len(found.boxes) > 0
    assert handed["class_name"].tolist() == [demo.classes[label] for label in found.labels]
    with Image.open(tmp_path / "out.png") as drawn:
        assert drawn.tobytes() != demo[0].image.tobytes()
