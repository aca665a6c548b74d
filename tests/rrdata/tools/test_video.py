import struct

import cv2
import numpy as np
import pytest

from rrdata.tools import Video, video_writer
from rrdata.utils import FileError


def frames(count):
    """Red on the left, with a green level that counts them."""
    for number in range(count):
        frame = np.full((48, 64, 3), (0, 8 * number, 0), np.uint8)
        frame[:, :16, 0] = 255
        yield frame


def write(path, count, rate=25):
    with video_writer(path, rate) as add:
        for frame in frames(count):
            add(frame)
    return path


def test_frames_come_back_in_order_and_in_rgb(tmp_path):
    video = Video(write(tmp_path / "flights/100% é.mp4", 10, 29.97))
    assert (video.declared_frames, video.frame_rate) == (10, pytest.approx(29.97))
    for read, written in zip(video, frames(10), strict=True):
        assert np.abs(read.astype(int) - written).mean() < 4
    assert list((tmp_path / "flights").iterdir()) == [video.path]


def test_a_video_with_a_rotation_tag_is_read_upright(tmp_path):
    path = write(tmp_path / "a.mp4", 2)
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)  # a quarter turn clockwise
    path.write_bytes(content)
    frame, _ = Video(path)
    assert frame.shape == (64, 48, 3)
    assert frame[:12, :, 0].min() > 200


def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, rng):
    path, read = tmp_path / "a.avi", []
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 48))
    for frame in rng.integers(256, size=(30, 48, 64, 3), dtype=np.uint8):
        writer.write(frame)
    writer.release()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FileError, match="of 30 frames"):
        read.extend(Video(path))
    assert 10 < len(read) < 20


def test_a_failed_writer_leaves_nothing(tmp_path):
    def fail():
        with video_writer(tmp_path / "a.mp4", 25) as add:
            add(next(frames(1)))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not list(tmp_path.iterdir())
