import io
import shutil

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import rrdata
from rrdata import InputError
from rrdata.imaging import CachedPhoto, Photo, decode_mask, encode, files, require_whole, to_rgb
from tests.support import DAMAGES, VECTORS, invoke

CASES = VECTORS / "images"
COLOURS = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (96, 64))
COLOURS[0, :2] = [[0], [255]]  # the whole range, so that stretching gives it back
JPEG = encode(COLOURS, ".jpg")
SCAN = JPEG.index(b"\xff\xda")


def read(tmp_path, content, name="a.jpg"):
    (tmp_path / name).write_bytes(content)
    return Photo(tmp_path / name).pixels


def saved(picture, form, **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def as_tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def as_dataset(tmp_path, *names):
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    for name in names:
        shutil.copy(CASES / name, tmp_path / "images")
        (tmp_path / "labels" / name).with_suffix(".txt").write_text("0 0.5 0.5 0.2 0.2")
    return tmp_path


@pytest.mark.parametrize("name", ["thermal-16bit.tif", "float-tiff.tif"])
def test_a_warm_object_stands_out(tmp_path, name):
    image, values = rrdata.open_dataset(as_dataset(tmp_path, name))[0].image, tifffile.imread(CASES / name)
    assert image[values == values.max()].min() == 255
    assert np.median(image) < 100
    assert np.array_equal(image, to_rgb(values))
    assert np.array_equal(image, to_rgb(Image.open(CASES / name)))


def test_three_16_bit_bands_that_gdal_calls_grey_are_colour():
    values = tifffile.imread(CASES / "rgb-16bit-gdal.tif")
    image = Photo(CASES / "rgb-16bit-gdal.tif").pixels
    assert image[0, 0].argsort().tolist() == values[0, 0].argsort().tolist()
    assert (image.min(), image.max()) == (0, 255)


@pytest.mark.parametrize(
    "write",
    [
        lambda deep: cv2.imencode(".png", deep[..., ::-1])[1].tobytes(),
        lambda deep: cv2.imencode(".tif", deep[..., ::-1])[1].tobytes(),
        lambda deep: as_tiff(deep.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
        lambda deep: as_tiff(deep / 100 - 20, photometric="rgb", compression="zlib", tile=(16, 16)),
        lambda deep: as_tiff(deep.astype(np.int16) - 500, photometric="rgb", byteorder=">", bigtiff=True),
        lambda deep: as_tiff(np.dstack([deep, deep * 9]), photometric="minisblack", planarconfig="contig"),
    ],
)
@pytest.mark.parametrize("step", [1, 14])
def test_deep_images_are_stretched_by_their_real_range(tmp_path, write, step):
    assert np.array_equal(read(tmp_path, write(COLOURS.astype(np.uint16) * step + 300)), COLOURS)
    assert not Photo(tmp_path / "a.jpg").is_plain


def test_a_12_bit_jpeg_is_stretched(tmp_path):
    content = imagecodecs.jpeg8_encode(COLOURS[..., 0].astype(np.uint16) * 4 + 900, 100, bitspersample=12)
    assert np.abs(read(tmp_path, content)[..., 0].astype(int) - COLOURS[..., 0]).max() <= 2


def test_a_tiny_hot_object_stands_out_from_a_background_that_keeps_its_detail():
    values = np.tile(COLOURS[..., 0], (4, 4)).astype(np.uint16) + 7000
    values[:3, :3] = 40_000
    image = to_rgb(values)
    assert image[:3, :3].min() == 255
    assert 50 < image[3:].max() < 100


def test_stray_and_missing_values_do_not_flatten_the_rest(tmp_path):
    values = COLOURS[..., 0].astype(np.float32) + 7000
    values[5, :4] = 0, 65535, np.nan, np.inf
    assert np.array_equal(to_rgb(values)[6:, :, 0], COLOURS[6:, :, 0])
    assert to_rgb(values)[5, :4, 0].tolist() == [0, 255, 0, 0]
    values[5:30] = -9999
    image = read(tmp_path, as_tiff(values, extratags=[(42113, "s", 0, "-9999")]))
    assert np.array_equal(image[30:, :, 0], COLOURS[30:, :, 0])
    assert (to_rgb(np.full((2, 2), 7000)) == 128).all()


@pytest.mark.parametrize(
    "write",
    [
        lambda four: saved(Image.fromarray(four), "PNG"),
        lambda four: saved(Image.fromarray(four), "WEBP", lossless=True, exact=True),
        lambda four: saved(Image.fromarray(four), "TIFF", compression="tiff_lzw"),
        *(
            lambda four, kind=kind: as_tiff(four, photometric="rgb", extrasamples=[kind])
            for kind in ("unspecified", "assocalpha", "unassalpha")
        ),
    ],
)
def test_a_fourth_band_is_dropped(tmp_path, write):
    four = np.dstack([COLOURS, COLOURS[::-1, :, 0] // 2])
    assert np.array_equal(read(tmp_path, write(four)), COLOURS)
    assert np.array_equal(to_rgb(four), COLOURS)


@pytest.mark.parametrize(
    ("form", "mode", "options"),
    [
        *(("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "CMYK")),
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
        *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P")),
        *(("JPEG", mode, {"progressive": True}) for mode in ("L", "RGB", "CMYK")),
        ("BMP", "P", {}),
    ],
)
def test_8_bit_files_and_pil_images_look_as_in_pillow(tmp_path, form, mode, options):
    content = saved(Image.fromarray(COLOURS).convert(mode), form, **options)
    expected = np.array(Image.open(io.BytesIO(content)).convert("RGB"), int)
    assert np.abs(read(tmp_path, content) - expected).mean() < 1
    assert np.array_equal(to_rgb(Image.open(io.BytesIO(content))), expected)


@pytest.mark.parametrize("shape", [(3, 40, 60), (5,), (0, 4), (1, 4, 4, 3)])
def test_an_array_that_is_no_image_is_refused(shape):
    with pytest.raises(InputError, match="bands last"):
        to_rgb(np.zeros(shape))


def test_an_unsupported_colour_space_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.tif: its colour space, CIELAB"):
        read(tmp_path, as_tiff(COLOURS, photometric="cielab"), "a.tif")


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_every_exif_turn_is_applied_once(tmp_path, form, turn):
    picture = Image.fromarray(COLOURS)
    stored = Image.fromarray(read(tmp_path, saved(picture, form)))
    assert Photo(tmp_path / "a.jpg").is_plain
    stored.getexif()[0x0112] = turn
    expected = np.asarray(ImageOps.exif_transpose(stored))
    content = saved(picture, form, exif=stored.getexif())
    assert np.array_equal(read(tmp_path, content), expected)
    assert Photo(tmp_path / "a.jpg").is_plain == (turn == 1)
    assert decode_mask(tmp_path / "a.jpg").shape == expected.shape[:2]
    if form != "TIFF":  # which Pillow turns by itself
        assert np.abs(to_rgb(Image.open(io.BytesIO(content))) - expected.astype(int)).mean() < 2


def test_an_orientation_in_xmp_alone_is_passed_over_as_viewers_do(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "a camera maker"
    content = saved(Image.fromarray(COLOURS), "JPEG", exif=exif)
    xmp = b'http://ns.adobe.com/xap/1.0/\0<rdf:Description tiff:Orientation="6"/>'
    marked = content[:2] + b"\xff\xe1" + (len(xmp) + 2).to_bytes(2) + xmp + content[2:]
    assert np.array_equal(read(tmp_path, marked), read(tmp_path, content))


HARMLESS = {
    "bytes between segments": lambda jpeg: jpeg[:SCAN] + b"abc" + jpeg[SCAN:],
    "an unknown JFIF version": lambda jpeg: jpeg[:11] + b"\3" + jpeg[12:],
    "zeros in the scan's header": lambda jpeg: jpeg[: SCAN + 12] + b"\0" + jpeg[SCAN + 13 :],
    "padding before the end": lambda jpeg: jpeg[:-2] + bytes(300) + jpeg[-2:],
    "a few bytes before the end": lambda jpeg: jpeg[:-2] + b"left over" + jpeg[-2:],
    "data after the end": lambda jpeg: jpeg + b"a video" * 500,
}


@pytest.mark.parametrize("flaw", HARMLESS)
def test_a_harmless_flaw_reads_in_silence_and_hides_no_damage(tmp_path, capfd, flaw):
    assert np.array_equal(read(tmp_path, JPEG), read(tmp_path, HARMLESS[flaw](JPEG)))
    require_whole(tmp_path / "a.jpg", thorough=True)
    assert not capfd.readouterr().err
    if "end" not in flaw:
        with pytest.raises(InputError, match=r"a\.jpg.*damaged"):
            read(tmp_path, HARMLESS[flaw](JPEG[:-900] + JPEG[-300:]))


def test_damage_inside_a_jpeg_is_named_by_whatever_decodes_it(tmp_path, capfd):
    root = as_dataset(tmp_path, "damaged-middle.jpg", "photo.jfif")
    assert (
        "damaged-middle.jpg: the image is truncated or damaged"
        in invoke("rrdata", "check", root, status=1).output
    )
    damaged, sound = rrdata.open_dataset(root)
    for decode in (lambda: damaged.image, lambda: damaged.canvas.source.read((0, 0, 8, 8), (8, 8))):
        with pytest.raises(InputError, match=r"damaged-middle\.jpg.*damaged"):
            decode()
    assert not capfd.readouterr().err
    assert sound.image.any()
    assert not sound.canvas.source.is_plain  # other tools pass over its suffix


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_a_mangled_file_gives_pixels_or_its_name(tmp_path, rng, monkeypatch, form):
    monkeypatch.setattr(files, "MAX_MEGAPIXELS", 1)
    sound, refusals = np.frombuffer(saved(Image.fromarray(COLOURS), form), np.uint8), []
    for _ in range(150):
        mangled = sound[: rng.choice([len(sound), rng.integers(1, len(sound))])].copy()
        mangled[rng.integers(0, min(len(mangled), 200), 2)] = rng.integers(0, 256, 2)
        try:
            assert read(tmp_path, mangled.tobytes()).shape[2] == 3
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all("a.jpg" in refusal for refusal in refusals)


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_decoded_pixels_are_made_again(tmp_path, damage):
    picture = np.tile(COLOURS, (2, 3, 1))
    (path := tmp_path / "a.png").write_bytes(encode(picture, ".png"))
    CachedPhoto(path, tmp_path / "pixels").read_all()
    (entry,) = (tmp_path / "pixels").iterdir()
    entry.write_bytes(DAMAGES[damage](entry.read_bytes()))
    assert np.array_equal(CachedPhoto(path, tmp_path / "pixels").read_all(), picture)
    again = CachedPhoto(path, tmp_path / "pixels")
    assert np.array_equal(again.read((100, 30, 280, 90), (180, 60)), picture[30:90, 100:280])
    assert not again.is_decoded


@pytest.mark.parametrize(("dtype", "fill"), [("f4", -3.4e38), ("i2", -9999), ("u2", 65535), ("u2", 0)])
def test_an_undeclared_no_data_border_does_not_flatten_the_rest(dtype, fill):
    values = np.tile(np.arange(7100, 7356), (40, 1)).astype(dtype)
    values[:10] = fill
    grey = to_rgb(values)[..., 0]
    assert grey[-1].tolist() == list(range(256))
    assert (grey[:10] == (255 if fill > 7356 else 0)).all()
