import cv2
import numpy as np
import pytest

from rrdata import InputError
from rrdata.imaging import draw_captions, draw_legend, encode, shrunk_to_fit


def test_a_caption_stands_by_its_box_and_inside_the_picture():
    blank = np.zeros((100, 200, 3), np.uint8)
    for box, rows in (([50, 40, 70, 60], slice(20, 40)), ([190, 2, 200, 20], slice(20, 40))):
        drawn = draw_captions(blank, np.array([box]), ["car 0.93"], [(255, 0, 0)])
        assert drawn[rows].sum() == drawn[..., 0].sum()
        assert drawn.any(axis=(0, 2)).sum() > 25
    assert not blank.any()
    assert not draw_captions(blank, np.array([[0, 0, 200, 500]]), [""], [(255, 0, 0)]).any()


def test_a_picture_too_long_for_jpeg_gets_a_legend_and_can_be_saved():
    drawn = draw_legend(np.zeros((200, 400_000, 3), np.uint8), np.arange(3), ["pedestrian" * 50] * 3)
    assert drawn[:, :5000].any()
    with pytest.raises(InputError, match="65500"):
        encode(drawn, ".jpg")
    content = encode(shrunk_to_fit(drawn), ".jpg")
    assert cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR).shape[1] == 65_500
