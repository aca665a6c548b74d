import json
from itertools import count, islice

import numpy as np
import pytest

import rrtrain
from rrdata import InputError
from rrtrain.model import RRNet


@pytest.fixture(scope="module")
def released(shared):
    return shared / "released/d413c39"


def test_the_released_run_finds_its_boxes(shared, released):
    expected = json.loads((released / "expected.json").read_text())
    detector = rrtrain.load(released / "run", settings={"run.precision": "fp32"})
    found = detector.predict(shared / f"visdrone/VisDrone2019-DET-val/images/{expected['image']}.jpg")
    np.testing.assert_allclose(found.boxes[:10], expected["boxes"], atol=0.05, rtol=0)


def test_batches_find_what_single_images_find_in_order(trained, demo, monkeypatch):
    detector = rrtrain.load(trained, settings={"run.precision": "fp32", "test.tile": 384, "test.flip": True})
    sizes = [(120, 200), (90, 150), (120, 200), (150, 700), (118, 199), (120, 200)]
    images = [demo[index].image[200 : 200 + height, :width] for index, (height, width) in enumerate(sizes)]
    alone, shapes, detect = [detector.predict(image) for image in images], [], RRNet.detect

    def recording(self, batch, *rest):
        shapes.append(batch.shape)
        return detect(self, batch, *rest)

    monkeypatch.setattr(RRNet, "detect", recording)
    for one, other in zip(alone, detector.predict_many(iter(images), batch=9), strict=True):
        assert len(one.scores) > 5
        np.testing.assert_allclose(one.scores[:20], other.scores[:20], atol=1e-4)
        np.testing.assert_allclose(one.boxes[:5], other.boxes[:5], atol=0.01)
    assert max(shape[0] for shape in shapes) > 2
    assert max(shape.numel() // 3 for shape in shapes) <= 384**2


def test_a_stream_is_read_only_a_little_ahead_and_may_reuse_its_buffer(trained, demo):
    detector, buffer, turns = rrtrain.load(trained), np.empty((96, 128, 3), np.uint8), count()
    frames = [demo[index].image[200:296, 300:428] for index in range(3)]

    def camera():
        for turn in turns:
            buffer[:] = frames[turn % 3]
            yield buffer

    for frame, found in zip(frames, islice(detector.predict_many(camera(), batch=2), 3), strict=True):
        np.testing.assert_allclose(found.scores[:5], detector.predict(frame).scores[:5], atol=0.01)
    assert next(turns) <= 7


def test_a_bad_image_among_many_is_named(trained, demo, tmp_path):
    detector = rrtrain.load(trained)
    assert list(detector.predict_many([])) == []
    with pytest.raises(InputError, match=r"gone\.jpg"):
        list(detector.predict_many([demo[0].image[:64, :64], tmp_path / "gone.jpg"]))
    with pytest.raises(InputError, match="iterable of images"):
        list(detector.predict_many("photo.jpg"))
