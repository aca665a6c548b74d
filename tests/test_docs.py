import re
import shutil
from pathlib import Path

import pytest

from rrtrain.config import Config
from rrtrain.configure import flatten, read_overrides, resolve
from tests.rrtrain.runs import train

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/data.md"])
def test_the_python_samples_run(page, demo_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo_root, "VisDrone")
    code = "\n".join(blocks(page, "python"))
    if "rrtrain.load" in code:
        train("VisDrone/train", "runs/VisDrone-tiny", 1)
    assert "import rrdata" in code
    exec(code, {})


def test_the_sample_config_is_valid_and_every_setting_is_documented(demo, tmp_path):
    pytest.importorskip("albumentations")
    (tmp_path / "a.toml").write_text(blocks("docs/training.md", "toml")[0])
    assert len(resolve(read_overrides(tmp_path / "a.toml", []), "tiny").recipe.build(demo).steps) == 6
    manual = (ROOT / "docs/training.md").read_text("utf-8")
    assert not [key for key in flatten(Config().model_dump()) if f"{key.rpartition('.')[2]}`" not in manual]
