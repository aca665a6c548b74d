import tarfile

import numpy as np
import pytest

import rrdata
from rrdata import InputError, open_dataset
from tests.rrdata.formats.builders import BOX, lay_out, voc, voc_object

BUOY = voc(voc_object("buoy"))
LISTED = {
    "JPEGImages/a.jpg": None,
    "JPEGImages/b.jpg": None,
    "Annotations/a.xml": voc(),
    "Annotations/b.xml": BUOY,
}


def by_split(images, labels):
    files = {}
    for split, name, text in (("train", "a", voc()), ("valid", "b", BUOY)):
        files |= {f"{images.format(split)}/{name}.jpg": None, f"{labels.format(split)}/{name}.xml": text}
    return files


@pytest.mark.parametrize(
    "files",
    [
        {
            f"VOCdevkit/VOC2007/{name}": text
            for name, text in (
                LISTED
                | {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\r\n\r\n"}
                | {"ImageSets/Main/trainval.txt": "a\nb", "ImageSets/Main/boat_train.txt": "a 1\nb -1"}
            ).items()
        },
        LISTED | {"ImageSets/Main/trainval.txt": "a\nb", "ImageSets/Main/Validation.txt": "b"},
        LISTED
        | {"train.txt": "./JPEGImages/a.jpg ./Annotations/a.xml", "valid.txt": "C:\\x\\JPEGImages\\b.jpg"},
        by_split("{}", "{}"),
        by_split("{}/images", "{}/images"),
        by_split("{}/images", "{}/annotations") | {"train/annotations/classes.txt": "boat"},
        by_split("{}/data", "{}/labels"),
        by_split("images/{}", "labels/{}"),
        by_split("{}", "annotations/{}"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*also in val")
def test_layouts(tmp_path, files):
    train, val = (open_dataset(lay_out(tmp_path, files), split) for split in ("train", "val"))
    assert (train.format, train.names, val.names) == ("voc", ["a"], ["b"])
    assert train.classes == val.classes == ("boat", "buoy")
    assert (train[0].boxes.tolist(), train[0].labels.tolist(), val[0].labels.tolist()) == (BOX, [0], [1])


def test_one_split_alone_has_the_classes_of_all(tmp_path):
    assert open_dataset(lay_out(tmp_path, by_split("{}", "{}")) / "valid").classes == ("boat", "buoy")


def test_cvats_label_map_orders_the_classes(tmp_path):
    names = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nraft:1,2,3::\nbuoy:4,5,6::"
    data = open_dataset(
        lay_out(tmp_path, LISTED | {"labelmap.txt": names, "ImageSets/Main/default.txt": "a\nb"})
    )
    assert (data.classes, len(data)) == (("raft", "buoy", "boat"), 2)


def read(tmp_path, text):
    return open_dataset(lay_out(tmp_path, {"a.jpg": None, "a.xml": text, "b.jpg": None, "b.xml": voc()}))[0]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff<?xml version='1.0' encoding='utf-8'?>\r\n"
        + voc(voc_object(" boat\n", ["80.0", " 20 ", 120, 30])),
        voc(size=(0, 0)),
        voc(
            voc_object(
                more=f"<Difficult>0</Difficult><truncated>Unspecified</truncated><part>{voc_object('x')[8:-9]}</part>"
            )
        ),
        voc(
            voc_object(
                box=[95, 5, 105, 45],
                more="<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>",
            )
        ),
        voc(
            "<object><name>boat</name><robndbox><cx>100</cx><cy>25</cy><w>10</w><h>40</h><angle>1.570796</angle></robndbox></object>"
        ),
        voc(
            "<object><name>boat</name><polygon><x1>80</x1><y1>20</y1><x2>120</x2><y2>25</y2><x3>99</x3><y3>30</y3></polygon></object>"
        ),
    ],
)
def test_files_as_tools_write_them(tmp_path, text):
    sample = read(tmp_path, text)
    assert (sample.boxes.round(3).tolist(), sample.classes) == (BOX, ("boat",))


def test_difficult_objects_are_others_and_an_image_with_no_file_is_background(tmp_path):
    lay_out(tmp_path, {"c.jpg": None})
    with pytest.warns(UserWarning, match="1 of the 3 .* have no XML file"):
        sample = read(tmp_path, voc(voc_object(more="<difficult>1</difficult>")))
    assert (len(sample.boxes), sample.others.tolist()) == (0, BOX)


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (voc()[:-9], "line 4: not valid XML"),
        (voc(voc_object(box=[0.4, 0.2, 0.6, 0.3])), "object 1: .*shares of the image"),
        (voc(voc_object(), voc_object(box=[1, "nan", 3, 4])), "object 2: <ymin> is 'nan'"),
        (voc(voc_object(box=[80, 20, 40, 30])), "-40 x 10 is negative"),
        (voc("<object><name>boat</name></object>"), "<bndbox> is missing"),
        (voc(size=(400, 200)), "listed as 400x200, but is 200x100"),
        (voc(voc_object(box=[1, 1, 9, 9]), size=(100, 200)), "EXIF"),
        (
            f'<!DOCTYPE annotation [<!ENTITY e0 "x">{ENTITIES}]>' + voc(voc_object("&e9;")),
            "declares an entity",
        ),
        ("<?xml version='1.0' encoding='gb2312'?>" + voc(), "UTF-8"),
        ('<annotations><image><box xtl="1"/></image></annotations>', "found CVAT XML"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.xml.*{message}"):
        read(tmp_path, text)
    assert rrdata.check_dataset(tmp_path).errors == 1


def test_labels_alone_open_for_scoring(tmp_path):
    lay_out(tmp_path, {"Annotations/a.xml": voc()})
    with pytest.raises(InputError, match="JPEGImages: is missing"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, require_images=False).annotations(0).objects.boxes.tolist() == BOX


@pytest.mark.filterwarnings("ignore:'DontCare'")
def test_hit_uav_reads_the_same_from_voc_and_coco(shared, tmp_path):
    source = shared / "hit-uav"
    with tarfile.open(source / "published-labels.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "voc/JPEGImages").mkdir()
    for image in source.glob("*/*.jpg"):
        (tmp_path / "voc/JPEGImages" / image.name).symlink_to(image)
    difficult = 0
    for split in ("train", "val"):
        ours, theirs = open_dataset(tmp_path / "voc", split), open_dataset(source, split)
        assert (ours.names, sorted(ours.classes)) == (theirs.names, sorted(theirs.classes))
        for one, other in zip(ours, theirs, strict=True):
            # Only the VOC files say which objects are difficult.
            easy = ~(other.boxes[:, None] == one.others).all(axis=2).any(axis=1)
            difficult += np.count_nonzero(~easy)
            assert np.array_equal(one.boxes, other.boxes[easy])
            assert np.array_equal(
                np.take(ours.classes, one.labels), np.take(theirs.classes, other.labels[easy])
            )
            assert np.array_equal(one.ignored, other.ignored)
    assert difficult == 35
    with pytest.raises(InputError, match="file_name"):
        open_dataset(tmp_path / "json")
