import os
import subprocess
import sys

MODULE = """
import sys
from rrdata.utils import compile_all, compiled

@compiled
def double(value):
    return 2 * value

@compiled("int64(int64)")
def quadruple(value):
    return double(double(value))

assert "numba" not in sys.modules
compile_all()
print(len(quadruple.dispatcher().stats.cache_hits), quadruple(3))
"""


def test_code_is_compiled_late_and_once_even_where_its_own_folder_cannot_be_written(tmp_path):
    (tmp_path / "loops.py").write_text(MODULE)
    (tmp_path / "__pycache__").write_text("a file is in the way")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "home")}
    command = [sys.executable, tmp_path / "loops.py"]
    runs = [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]
    assert runs == [["0", "12"], ["1", "12"]]
