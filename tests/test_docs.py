import re
import shlex
import shutil
from pathlib import Path

import pytest

from rrcli import data as data_commands
from rrcli import train as train_commands
from rrdata.loading import flatten
from rrtrain.config.resolving import read_overrides, resolve
from rrtrain.config.settings import Config
from tests.rrtrain.runs import SMALL, train
from tests.support import invoke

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


def test_the_readmes_commands_run(demo_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo_root, "path/to/VisDrone")
    lines = [line for line in "".join(blocks("README.md", "sh")).splitlines() if line.startswith("rr")]
    brief = ["--steps=1", *(f"--set={key}={value}" for key, value in SMALL.items())]
    for words in (shlex.split(line, comments=True) for line in lines):
        invoke(*words, *(brief if words[1] == "run" else []))
    assert Path("preview/index.html").is_file()
    assert Path("runs/VisDrone-tiny/best.pt").is_file()


def test_every_command_and_option_in_the_manual_exists():
    manual = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    groups = {"rrdata": data_commands.main, "rrtrain": train_commands.main}
    uses = re.findall(r"(?:^|`|-m )(rrdata|rrtrain) ([a-z]+)([^`#\n]*)", manual, re.MULTILINE)
    assert len(uses) > 15
    for program, name, rest in uses:
        options = groups[program].commands[name].params
        known = {flag for option in options for flag in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known, (program, name)


def test_the_sample_config_is_valid_and_every_setting_is_documented(demo, tmp_path):
    pytest.importorskip("albumentations")
    (tmp_path / "a.toml").write_text(blocks("docs/training.md", "toml")[0])
    assert len(resolve(read_overrides(tmp_path / "a.toml", []), "tiny").recipe.build(demo).steps) == 6
    manual = (ROOT / "docs/training.md").read_text("utf-8")
    assert not [key for key in flatten(Config().model_dump()) if f"{key.rpartition('.')[2]}`" not in manual]
