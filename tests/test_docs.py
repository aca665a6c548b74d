import re
import shlex
import shutil
import textwrap
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from rrcli import data as data_commands
from rrcli import train as train_commands
from rrdata.loading import flatten
from rrtrain.config.resolving import read_overrides, resolve
from rrtrain.config.settings import Config
from tests.rrtrain.runs import SMALL, train
from tests.support import invoke

ROOT = Path(__file__).parents[1]
MANUAL = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]
PAGES = sorted({*MANUAL, *(page.name for page in ROOT.glob("*.md"))})


def text(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", text(page), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(code) for _, code in found]


def python_samples(page):
    """A page's Python as one program, less what needs an extra and so has a test of its own."""
    if page == "docs/other-detectors.md":
        return ""
    return "\n".join(code for code in blocks(page, "python") if "onnxruntime" not in code)


def prose(markdown):
    return re.sub(r"```.*?```", "", markdown, flags=re.DOTALL)


def anchors(markdown):
    """The headings' anchors, as GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(markdown), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{repeat}" if repeat else slug for slug in counts for repeat in range(counts[slug])}


def broken_links(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or link.fragment in anchors(target.read_text("utf-8")))

    without_code = re.sub(r"`[^`]*`", "", prose(page.read_text("utf-8")))
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)", without_code))
    return [link.geturl() for link in links if not link.scheme and not resolves(link)]


def table_keys(markdown):
    """The keys in each row's first cell. A bare one is in the section of the key before it in that row."""
    keys = set()
    for cell in re.findall(r"^\|([^|\n]*)\|", markdown, re.MULTILINE):
        section = ""
        for key in re.findall(r"`([^`]+)`", cell):
            before, dot, name = key.rpartition(".")
            section = before + dot or section
            keys.add(section + name)
    return keys


@pytest.mark.parametrize("page", [page for page in MANUAL if python_samples(page)])
def test_the_python_samples_run(page, demo_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo_root, "VisDrone")
    code = python_samples(page)
    if "runs/VisDrone-tiny" in code:
        train("VisDrone/train", "runs/VisDrone-tiny", 1)
    exec(compile(code, f"the samples of {page}", "exec"), {})


def test_the_python_samples_are_found():
    assert "import rrdata" in python_samples("README.md")
    assert "import rrdata" in python_samples("docs/api.md")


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
    manual = "\n".join(map(text, MANUAL))
    groups = {"rrdata": data_commands.main, "rrtrain": train_commands.main}
    uses = re.findall(r"(?:^|`|-m )(rrdata|rrtrain) ([a-z]+)([^`#\n]*)", manual, re.MULTILINE)
    assert len(uses) > 15
    for program, name, rest in uses:
        options = groups[program].commands[name].params
        known = {flag for option in options for flag in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known, (program, name)


def test_the_sample_config_builds_a_recipe_with_its_pixel_transform(demo, tmp_path):
    pytest.importorskip("albumentations")
    (tmp_path / "a.toml").write_text(blocks("docs/training.md", "toml")[0])
    recipe = resolve(read_overrides(tmp_path / "a.toml", []), "tiny").recipe.build(demo)
    assert any("RandomBrightnessContrast" in repr(step) for step in recipe.steps)


def test_the_settings_table_lists_every_setting_and_no_other():
    section = text("docs/training.md").split("\n## Settings\n")[1].split("\n## ")[0]
    assert table_keys(section) == set(flatten(Config().model_dump()))


def test_a_bare_key_takes_its_section_from_its_own_row_alone():
    table = "| `train.lr`, `ema`, `test.flip`, `scales` | unlike `recipe.scales` |\n| `seed` | |"
    assert table_keys(table) == {"train.lr", "train.ema", "test.flip", "test.scales", "seed"}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert broken_links(ROOT / page) == []


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    (tmp_path / "a.md").write_text("# The `run` folder, again\n## Twice\n## Twice\n```sh\n# comment\n```\n")
    good = ["a.md", "a.md#the-run-folder-again", "a.md#twice-1", "#own", "https://example.org/gone.md"]
    bad = ["gone.md", "a.md#own", "a.md#comment", "a.md#twice-2", "#twice"]
    (tmp_path / "b.md").write_text("# Own\n" + " ".join(f"[`x`]({link})" for link in good + bad))
    assert broken_links(tmp_path / "b.md") == bad
