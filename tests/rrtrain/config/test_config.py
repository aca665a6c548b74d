import pytest

from rrdata import InputError
from rrtrain.config import Config
from rrtrain.config.resolving import as_toml, read_overrides, resolve
from rrtrain.training.batching import split_batch
from rrtrain.training.schedule import rate_factor, refines


def test_set_overrides_the_file_which_overrides_the_preset(tmp_path):
    (tmp_path / "a.toml").write_text(
        '\ufeffpreset = "base"\r\n[train]\r\nlr = 0.1\r\nbatch = 4\r\n[recipe.weights]\r\nbus = 2'
    )
    texts = [
        "train.lr=1e-3",
        "model.backbone=resnet50.a1_in1k",
        "test.scales=1,1.5",
        "test.flip=True",
        "recipe.classes=[car]",
    ]
    config = resolve(read_overrides(tmp_path / "a.toml", texts), "tiny")
    assert (config.train.lr, config.train.batch, config.train.schedule) == (0.001, 4, "cosine")
    assert (config.model.backbone, config.test.scales, config.test.flip) == (
        "resnet50.a1_in1k",
        (1, 1.5),
        True,
    )
    assert (config.recipe.weights, config.recipe.classes) == ({"bus": 2}, ("car",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train.bacth=4", "did you mean train.batch"),
        ("lr=1", "did you mean train.lr"),
        ("train.lr=-1", "train.lr = -1"),
        ("train.lr=nan", "finite"),
        ("recipe.crop=100", "multiple of 32"),
        ("train.lr", "key=value"),
        ("version=3", "version"),
        ("preset=huge", "no preset"),
    ],
)
def test_mistakes_name_the_setting(text, message):
    with pytest.raises(InputError, match=message):
        resolve(read_overrides(None, [text]), "tiny")


def test_the_papers_schedule():
    settings = resolve({}, "paper").train
    steps = settings.min_steps
    rates = [settings.lr * rate_factor(settings, step, steps) for step in (0, 59_999, 60_000, 80_000)]
    assert (steps, rates) == (100_000, pytest.approx([2.5e-4, 2.5e-4, 2.5e-5, 2.5e-6]))
    assert [refines(settings, step, steps) for step in (1999, 2000)] == [False, True]


@pytest.mark.parametrize(
    ("preset", "devices", "expected"),
    [
        ("paper", 8, (4, 1, 2.5e-4)),
        ("base", 1, (8, 2, 5e-4)),
        ("base", 8, (2, 1, 5e-4)),
        ("base", 32, (2, 1, 1e-3)),
    ],
)
def test_the_batch_follows_from_the_devices(preset, devices, expected):
    assert split_batch(resolve({}, preset).train, devices)[1:] == pytest.approx(expected)


def test_less_memory_keeps_the_batch_and_an_odd_share_starves_no_device():
    assert split_batch(resolve({"train.device_batch": 2}, "paper").train, 1)[1:] == (2, 2, 2.5e-4)
    assert split_batch(resolve({"train.batch": 64}, "base").train, 6)[1:3] == (6, 2)
    assert split_batch(resolve({"train.device_batch": 6}, "base").train, 1)[1:3] == (4, 4)


def test_a_saved_config_reads_back_the_same_and_its_length_can_be_changed(tmp_path):
    config = resolve(read_overrides(None, ["train.max_grad_norm=none", "train.steps=9"]), "base")
    (tmp_path / "a.toml").write_text(as_toml(config))
    assert resolve(read_overrides(tmp_path / "a.toml", []), "tiny") == config
    changed = resolve(read_overrides(tmp_path / "a.toml", ["train.epochs=5"]), "tiny").train
    assert (changed.steps, changed.epochs, changed.min_steps) == (None, 5, 1)


def test_a_version_1_config_keeps_the_recipe_that_it_meant(tmp_path):
    (tmp_path / "old.toml").write_text('version = 1\npreset = "tiny"\n[recipe]\ncrop = 160')
    from_file = resolve(read_overrides(tmp_path / "old.toml", []), "base")
    stored = Config.model_validate({"version": 1, "recipe": {"crop": 160}})
    for config in (from_file, stored):
        assert (config.version, config.recipe.crop, config.recipe.balanced, config.recipe.mosaic) == (
            2,
            160,
            0,
            0,
        )
    assert resolve({}, "tiny").recipe.mosaic > resolve({}, "paper").recipe.mosaic == 0
