import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rrdata
from rrdata import InputError
from rrdata.datasets import prepare_roads
from rrdata.imaging import Photo, files
from rrdata.imaging.windows import WindowReader, scan
from rrdata.utils import cache
from tests.support import DAMAGES, contents, modules_loaded_by

SAMPLINGS = [getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}") for name in (420, 422, 444, 440, 411)]


def picture(size, seed=0):
    """Flat blocks of extreme colours, half of them under noise: the longest and the shortest codes."""
    rng, shape = np.random.default_rng(seed), (size[1], size[0], 3)
    blocks = rng.choice([0, 90, 255], (size[1] // 11 + 1, size[0] // 11 + 1, 4)).repeat(11, 0).repeat(11, 1)
    blocks = blocks[: size[1], : size[0]]
    return (blocks[..., :3] + rng.normal(0, 1, shape) * blocks[..., 3:] / 3).clip(0, 255).astype(np.uint8)


def jpeg_of(image, sampling=SAMPLINGS[0], quality=90, restart=0, optimised=False):
    options = {
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: sampling,
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
        cv2.IMWRITE_JPEG_OPTIMIZE: optimised,
    }
    content = cv2.imencode(".jpg", image, [int(number) for pair in options.items() for number in pair])[1]
    return content.tobytes()


def any_window(size, rng):
    (left, right), (top, bottom) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in size)
    return left, top, right, bottom


def cut(pixels, window):
    return pixels[window[1] : window[3], window[0] : window[2]]


def reader_of(path):
    return WindowReader.of(path, files.read_header(path))


def read(photo, window):
    return photo.read(window, (window[2] - window[0], window[3] - window[1]))


@pytest.fixture
def path(tmp_path, empty_cache):
    (tmp_path / "a.jpg").write_bytes(jpeg_of(picture((640, 480))))
    return tmp_path / "a.jpg"


@settings(max_examples=200)
@given(
    size=st.tuples(st.integers(1, 200), st.integers(1, 100)),
    sampling=st.sampled_from([*SAMPLINGS, "grey"]),
    quality=st.sampled_from([3, 75, 100]),
    restart=st.sampled_from([0, 0, 1, 2, 5, 13]),
    optimised=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_a_window_has_exactly_the_whole_decodes_pixels(
    tmp_path_factory, size, sampling, quality, restart, optimised, seed
):
    image, path = picture(size, seed), tmp_path_factory.getbasetemp() / "window.jpg"
    image, sampling = (image[..., 0], SAMPLINGS[0]) if sampling == "grey" else (image, sampling)
    path.write_bytes(jpeg_of(image, sampling, quality, restart, optimised))
    whole, rng = cv2.imread(str(path))[..., ::-1], np.random.default_rng(seed)
    last_pixel = size[0] - 1, size[1] - 1, *size
    for window in [(0, 0, *size), last_pixel, *(any_window(size, rng) for _ in range(6))]:
        held, pixels = reader_of(path).read(window)
        assert np.array_equal(pixels, cut(whole, held))
        assert cut(pixels, np.subtract(window, held[:2] * 2).clip(0)).shape == cut(whole, window).shape


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "MPO"])
def test_windows_of_a_turned_photo_are_upright(path, rng, form, turn):
    image, exif = Image.fromarray(picture((603, 410))), Image.Exif()
    exif[0x0112] = turn
    more = {"save_all": True, "append_images": [image.resize((60, 41))]} if form == "MPO" else {}
    image.save(path, form, exif=exif, subsampling=1, **more)
    whole = Photo(path).pixels
    for _ in range(5):
        photo, (left, top) = Photo(path), rng.integers(0, 250, 2).tolist()
        for window in (left, top, left + 150, top + 90), (left + 7, top + 9, left + 30, top + 20):
            assert np.array_equal(read(photo, window), cut(whole, window))
        assert not photo.is_decoded


def test_a_window_is_decoded_once_and_many_lead_to_the_whole(path, monkeypatch):
    photo, decoded, real = Photo(path), [], WindowReader.read
    monkeypatch.setattr(WindowReader, "read", lambda *both: decoded.append(both[1]) or real(*both))
    crop, donor = (100, 100, 300, 300), (500, 20, 530, 50)
    for window in crop, donor, (150, 150, 170, 170), donor, crop:
        read(photo, window)
    assert decoded == [crop, donor]
    assert np.array_equal(read(pickle.loads(pickle.dumps(photo)), crop), read(photo, crop))
    for left in range(0, 600, 20):
        read(photo, (left, 400, left + 20, 420))
    assert photo.is_decoded


def test_other_files_are_decoded_whole(path):
    for mode, options in ("RGB", {"progressive": True}), ("CMYK", {}):
        Image.fromarray(picture((640, 480))).convert(mode).save(path, **options)
        photo = Photo(path)
        assert np.array_equal(read(photo, (9, 9, 50, 50)), Photo(path).pixels[9:50, 9:50])
        assert photo.is_decoded


def test_the_index_is_small_and_made_once(path, monkeypatch):
    cold = read(Photo(path), (9, 9, 50, 50))
    (index,) = cache.section_folder("windows").iterdir()
    assert index.stat().st_size < 0.05 * path.stat().st_size
    monkeypatch.setattr(scan, "index", None)
    assert np.array_equal(read(Photo(path), (9, 9, 50, 50)), cold)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_index_is_made_again(path, damage):
    Photo(path).prepare()
    (index,) = cache.section_folder("windows").iterdir()
    sound = index.read_bytes()
    index.write_bytes(DAMAGES[damage](sound))
    assert np.array_equal(read(Photo(path), (9, 200, 50, 300)), Photo(path).pixels[200:300, 9:50])
    assert index.read_bytes() == sound


@pytest.mark.skipif(sys.platform == "win32", reason="it keeps no time of a file's last change of status")
def test_an_index_never_outlives_an_edit(path):
    first, second = (jpeg_of(picture((640, 480), seed)).ljust(400_000, b"\0") for seed in (1, 2))
    path.write_bytes(first)
    status, in_use = path.stat(), Photo(path)
    read(in_use, (9, 9, 50, 50))
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_bytes(second)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for photo in Photo(path), in_use:
        assert np.array_equal(read(photo, (300, 300, 340, 340)), Photo(path).pixels[300:340, 300:340])


def test_a_photo_that_is_removed_or_resized_meanwhile_is_named(path):
    resized, removed = Photo(path), Photo(path)
    path.write_bytes(jpeg_of(picture((320, 240))))
    with pytest.raises(InputError, match=r"a\.jpg.*differ in size"):
        read(resized, (9, 9, 50, 50))
    path.unlink()
    with pytest.raises(InputError, match=r"a\.jpg"):
        read(removed, (9, 9, 50, 50))


def test_a_cache_that_cannot_be_written_gives_the_same_window(path, empty_cache):
    empty_cache.write_text("a file is in the way")
    with pytest.warns(UserWarning, match="RRDATA_CACHE"):
        assert np.array_equal(read(Photo(path), (9, 9, 50, 50)), Photo(path).pixels[9:50, 9:50])


def test_preparing_costs_one_decode_a_photo_and_a_crop_then_none(demo_root, empty_cache, monkeypatch):
    data, decoded, real = rrdata.open_dataset(demo_root), [], files.decode
    monkeypatch.setattr(files, "decode", lambda path: decoded.append(path) or real(path))
    prepare_roads(data)
    assert len(contents(cache.section_folder("windows"))) == len(data)
    recipe = rrdata.Compose([rrdata.FillDuck(), rrdata.RandomCrop(256)])
    windowed = [recipe(sample, 0).image for sample in data]
    assert len(decoded) == len(data)
    for sample, image in zip(data, windowed, strict=True):
        sample.canvas.source.read_all()
        assert np.array_equal(recipe(sample, 0).image, image)


def test_checking_loads_no_compiler(demo_root):
    assert "numba" not in modules_loaded_by("rrdata", "check", demo_root)


def test_real_photos_have_exact_windows(shared, rng):
    for path in sorted([*shared.glob("visdrone/**/*.jpg"), *shared.glob("hit-uav/**/*.jpg")])[::25]:
        photo = Photo(path)
        held, pixels = reader_of(path).read(any_window(photo.size, rng))
        assert np.array_equal(pixels, cut(photo.pixels, held))


def mangled(content, rng):
    """A few bytes changed, in the header or anywhere; or a stretch overwritten, added or taken out."""
    data, at = bytearray(content), int(rng.integers(2, len(content)))
    filler = rng.choice(np.array([0, 0xFF, 0xD0, 0xD9, 0x55], np.uint8), rng.integers(1, 30)).tobytes()
    match rng.integers(5):
        case 0 | 1 as kind:
            for place in rng.integers(2, min(len(data), 640) if kind else len(data), rng.integers(1, 4)):
                data[place] = rng.choice([rng.integers(256), data[place] ^ 1 << int(rng.integers(8))])
        case 2:
            data[at : at + len(filler)] = filler
        case 3:
            data[at:at] = filler
        case 4:
            del data[at : at + rng.choice([1, 50, len(data)])]
    return bytes(data)


def fuzz(path, rounds):
    """A mangled file's window is that of its whole decode, and no index takes the splice out of bounds."""
    rng, windowed = np.random.default_rng(rounds), 0
    for turn in range(rounds):
        image = picture((int(rng.integers(8, 120)), int(rng.integers(8, 60))), turn)
        image = image[..., 0] if turn % 4 == 0 else image
        options = rng.choice(SAMPLINGS), rng.choice([30, 95]), rng.choice([0, 1, 3]), turn % 3 == 0
        path.write_bytes(mangled(jpeg_of(image, *options), rng))
        with suppress(InputError):
            photo = Photo(path)
            if photo.size[0] * photo.size[1] > 10**6 or not (reader := reader_of(path)):
                continue
            window = any_window(photo.size, rng)
            if found := reader.read(window):
                windowed += 1
                try:
                    assert np.array_equal(found[1], cut(photo.pixels, found[0])), turn
                except InputError as error:
                    pytest.fail(f"turn {turn} gave a window, but {error}")
            index = reader._make_index()
            noise = rng.integers(-(2**15), 2**15, index.shape) >> rng.integers(16)
            index += (noise * (rng.random(index.shape) < 0.2)).astype(np.int16)
            reader.read(window)
    assert windowed > rounds / 20


def test_fuzzing(path):
    fuzz(path, 1000)


@pytest.mark.slow
def test_long_fuzzing_with_every_index_checked(path, tmp_path):
    code = f"import pathlib, runpy; runpy.run_path({__file__!r})['fuzz'](pathlib.Path({str(path)!r}), 20_000)"
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    subprocess.run([sys.executable, "-c", code], env=checked, check=True)
