import subprocess
import sys

import pytest

from rrdata import InputError
from rrdata.utils import require_unused, staged

WRITER = """
import pathlib, sys
from rrdata.utils import staged
with staged(pathlib.Path(sys.argv[1]), "done") as folder:
    (folder / "half").write_text("")
    print(flush=True)
    input()
"""


def export(out):
    require_unused(out)
    with staged(out, last="done") as folder:
        (folder / "done").write_text("ours")


def test_a_killed_export_is_taken_over_but_not_a_live_one(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match="another export is writing"):
            export(tmp_path)
        assert list(tmp_path.rglob("half"))
        writer.kill()
    (tmp_path / "mine.txt").write_text("")
    with pytest.raises(InputError, match="not an empty folder"):
        export(tmp_path)
    (tmp_path / "mine.txt").unlink()
    export(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["done"]


def test_a_users_own_hidden_folder_is_not_taken_over(tmp_path):
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished/draft.txt").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        export(tmp_path)
    assert (tmp_path / ".unfinished/draft.txt").read_text() == "mine"


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    def race():
        with staged(tmp_path, last="done") as folder:
            (folder / "done").write_text("ours")
            (tmp_path / "done").write_text("mine")

    with pytest.raises(InputError, match="meanwhile"):
        race()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
