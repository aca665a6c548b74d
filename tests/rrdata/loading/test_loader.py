import shutil

import pytest
import torch

import rrdata
from rrdata import InputError, make_loader
from tests.support import painted

RECIPE = rrdata.train_recipe(crop=128)
EACH_ONCE = rrdata.train_recipe(crop=128, balanced=0, mosaic=0)


def same(first, second):
    return len(first) == len(second) and all(
        torch.equal(value, vars(other)[field]) if field != "names" else value == other.names
        for batch, other in zip(first, second, strict=True)
        for field, value in vars(batch).items()
    )


def test_a_batch_has_the_documented_shapes(demo):
    batch = next(iter(make_loader(demo, rrdata.train_recipe(), batch_size=4)))
    assert (batch.images.shape, batch.images.dtype) == ((4, 3, 512, 512), torch.uint8)
    assert batch.heatmaps.shape == (4, 10, 128, 128)
    image, row = batch.valid.nonzero().T
    assert (batch.heatmaps.flatten(2)[image, batch.labels[image, row], batch.indices[image, row]] == 1).all()
    assert torch.allclose(batch.sizes * 4, batch.boxes[..., 2:] - batch.boxes[..., :2])


def test_workers_change_nothing_and_epochs_differ(demo):
    alone, helped = make_loader(demo, RECIPE, 4, workers=0), make_loader(demo, RECIPE, 4, workers=2)
    epochs = [list(alone), list(alone)]
    assert [len(batch) for batch in epochs[0]] == [4, 2]
    assert same(list(helped), epochs[0])
    assert same(list(helped), epochs[1])
    assert not same(*epochs)
    helped.set_epoch(1)
    assert same(list(helped), epochs[1])
    helped.close()
    assert not same(list(make_loader(demo, RECIPE, 4, seed=1)), epochs[0])


def test_ranks_share_an_epoch_equally(demo, monkeypatch):
    names = [
        [n for b in make_loader(demo[:5], EACH_ONCE, 2, rank=r, world_size=2) for n in b.names]
        for r in (0, 1)
    ]
    assert len(names[0]) == len(names[1]) == 3
    assert {*names[0], *names[1]} == set(demo.names[:5])
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert [name for batch in make_loader(demo[:5], EACH_ONCE, 2) for name in batch.names] == names[1]


def test_steps_run_on_across_epochs_whatever_the_split(demo):
    whole = list(make_loader(demo, RECIPE, 8).steps(3))
    assert same(list(make_loader(demo, RECIPE, 8).steps(2, seen=8)), whole[1:])
    (half,) = make_loader(demo, RECIPE, 4, rank=1, world_size=2).steps(1, seen=16)
    assert torch.equal(half.images, whole[2].images[1::2])


def test_collate_serves_a_plain_dataloader_and_pads():
    samples = [painted([[1, 1, 9, 9]], [0], size=(40, 30)), painted([], [], size=(20, 50))]
    (batch,) = torch.utils.data.DataLoader(samples, batch_size=2, collate_fn=rrdata.collate)
    assert batch.images.shape == (2, 3, 50, 40)
    assert batch.valid.tolist() == [[True], [False]]
    assert rrdata.collate(samples[1:]).boxes.shape == (1, 0, 4)


def test_a_bad_file_in_a_worker_gives_its_plain_message(own_root):
    (own_root / "train/annotations/train_0001.txt").write_text("1,2,3,4,1,77,0,0")
    loader = make_loader(rrdata.open_dataset(own_root), EACH_ONCE, workers=1)
    with pytest.raises(InputError, match=r"train_0001\.txt, line 1") as caught:
        list(loader)
    loader.close()
    assert "Traceback" not in str(caught.value)


def test_peeking_inside_an_epoch_is_refused_and_not_mixed_in(demo):
    loader = make_loader(demo, RECIPE, 2, workers=1)
    epoch = iter(loader)
    next(epoch), next(iter(loader))
    with pytest.raises(InputError, match="one pass at a time"):
        next(epoch)
    loader.close()


def test_the_decoded_cache_changes_no_batch_is_never_stale_and_checks_its_room(
    own_root, tmp_path, monkeypatch
):
    def batches(**options):
        data = rrdata.open_dataset(own_root, **options)
        return [*make_loader(data, RECIPE), *make_loader(data, EACH_ONCE)]

    assert same(batches(cache=tmp_path / "pixels"), batches())
    shutil.move(own_root / "val/images/val_0000.jpg", own_root / "train/images/train_0000.jpg")
    assert same(batches(cache=tmp_path / "pixels"), batches())
    assert len(list((tmp_path / "pixels").iterdir())) == 7
    monkeypatch.setattr("simplejpeg.decode_jpeg", None)
    assert batches(cache=tmp_path / "pixels")
    monkeypatch.setattr("rrdata.imaging.decoded._SPARE_BYTES", 2**60)
    with pytest.raises(InputError, match="GB free"):
        batches(cache=tmp_path / "more")
