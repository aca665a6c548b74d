"""Reading and writing video files, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from rrdata.geometry import Pixels
from rrdata.utils import FileError

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)
_USUAL_RATE = 30.0
# The other containers give only the length of their longest track, which may be the sound.
_COUNTS_FRAMES = frozenset({".avi", ".m4v", ".mov", ".mp4"})


class Video:
    """A video file. Iterating gives its frames as upright (H, W, 3) uint8 RGB arrays.

    A file that ends early raises `FileError` after the frames that could be read.

    Args:
        path: the file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as capture:
            rate = capture.get(cv2.CAP_PROP_FPS)
            self.frame_rate = rate if 0 < rate <= 1000 else _USUAL_RATE  # a bare stream states none
            self.declared_frames = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def __iter__(self) -> Iterator[Pixels]:
        count, seconds = 0, 0.0
        with self._opened() as capture:
            while (frame := capture.read()[1]) is not None:
                count, seconds = count + 1, max(seconds, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        if not count:
            raise FileError(self.path, None, "no frame can be decoded; save it as H.264 in an MP4 file")
        slack = 1 if self.path.suffix.lower() in _COUNTS_FRAMES else self.frame_rate
        # Where the frame rate varies, the last frame's time says more than the count does.
        if max(count, seconds * self.frame_rate + 1) + slack < self.declared_frames:
            cause = f"it ends after {count} of {self.declared_frames} frames, so it may be cut or damaged"
            raise FileError(self.path, None, cause)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        # An absolute path, since FFmpeg reads a name such as rtsp:a.mp4 as an address.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise FileError(self.path, None, "not a video, or a damaged one")
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


@contextmanager
def video_writer(path: Path, frame_rate: float) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that takes each RGB frame. The file appears when the block succeeds, if it has any.

    Args:
        path: an .mp4 file. It holds MPEG-4 Part 2, as OpenCV's wheels cannot encode H.264.
        frame_rate: frames a second.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # FFmpeg takes the container from the suffix, so the partial file keeps its name in a hidden folder.
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        partial, writer, count = Path(folder, path.name).absolute(), cv2.VideoWriter(), 0

        def write(frame: Pixels) -> None:
            nonlocal count
            size, codec = (frame.shape[1], frame.shape[0]), cv2.VideoWriter.fourcc(*"mp4v")
            if not count and not writer.open(str(partial), cv2.CAP_FFMPEG, codec, frame_rate, size):
                raise FileError(path, None, f"cannot write a video of {size[0]}x{size[1]} pixels")
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            count += 1

        try:
            yield write
        finally:
            writer.release()
        if count:
            if Video(partial).declared_frames != count:  # OpenCV reports no failed write
                raise FileError(path, None, "not every frame could be written; is the disk full?")
            partial.replace(path)
