import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrdata import InputError
from rrdata.utils import CheckedFile, DamagedError, cache, checksums_of, eviction, receipts
from tests.support import DAMAGES, contents

pytestmark = pytest.mark.usefixtures("empty_cache")
CONTENT = bytes(range(1, 251)) * 200


def never():
    pytest.fail("the entry was made again")


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("content", [b"road", CONTENT], ids=["short", "long"])
def test_a_damaged_small_entry_is_made_again(damage, content):
    cache.remember("roads", "key", lambda: content)
    path = cache.section_folder("roads") / "key"
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert cache.remember("roads", "key", lambda: content) == content
    assert cache.remember("roads", "key", never) == content


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["key", "key.sum"])
def test_a_damaged_large_entry_is_made_again(damage, name):
    path = cache.locate("banks", "key", lambda: CONTENT).with_name(name)
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert cache.locate("banks", "key", lambda: CONTENT).read_bytes() == CONTENT
    assert cache.locate("banks", "key", never).read_bytes() == CONTENT


@pytest.mark.parametrize("damage", [*DAMAGES, "deleted"])
def test_a_damaged_folder_is_made_again(damage):
    def fill(folder):
        (folder / "images").mkdir(parents=True)
        for name in "ab":
            (folder / "images" / name).write_bytes(CONTENT)

    folder = cache.locate_folder("demo", "key", fill)
    sound, file = contents(folder), folder / "images/b"
    file.unlink()
    if damage in DAMAGES:
        file.write_bytes(DAMAGES[damage](CONTENT))
    assert contents(cache.locate_folder("demo", "key", fill)) == sound
    (folder / "labels.cache").write_text("what another tool leaves in a dataset")
    assert cache.locate_folder("demo", "key", lambda _: never()) == folder


@given(st.integers(0, len(CONTENT) - 1), st.integers(1, 40_000), st.integers(0, len(CONTENT) - 1))
def test_a_part_is_read_rightly_or_not_at_all(tmp_path_factory, start, length, flipped):
    path, end = tmp_path_factory.mktemp("parts") / "entry", min(start + length, len(CONTENT))
    stored = bytearray(CONTENT + checksums_of(CONTENT))
    path.write_bytes(stored)
    assert CheckedFile(path).read(start, end) == CONTENT[start:end]
    with pytest.raises(DamagedError):
        CheckedFile(path).read(start, len(CONTENT) + 1)
    stored[flipped] ^= 4
    path.write_bytes(stored)
    with pytest.raises(DamagedError):
        CheckedFile(path).read(min(start, flipped), max(end, flipped + 1))


@pytest.mark.parametrize("tick", [0, 2 * 10**9], ids=["settled", "just written"])
def test_a_stamp_follows_the_content_alone(tmp_path, monkeypatch, tick):
    monkeypatch.setattr(cache, "_CLOCK_TICK_NS", tick)
    path = tmp_path / "photo"
    path.write_bytes(b"before")
    status, stamp = path.stat(), cache.file_stamp(path)
    path.chmod(0o600)
    assert cache.file_stamp(path) == stamp
    time.sleep(0 if tick else 0.02)
    path.write_bytes(b"after!")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (cache.file_stamp(path) != stamp) or (sys.platform == "win32" and not tick)


def test_the_least_recently_used_entries_go_first(monkeypatch):
    folder = cache.section_folder("roads")
    for number in range(10):
        cache.remember("roads", str(number), lambda: CONTENT)
        age(folder / str(number), 10_000 - number)
    cache.remember("roads", "0", never)
    monkeypatch.setenv("RRDATA_CACHE_GB", str(4.5 * len(CONTENT) / 1e9))
    cache.remember("roads", "new", lambda: CONTENT)
    assert {path.name for path in folder.iterdir()} == {"0", "8", "9", "new"}


def test_the_cache_is_not_listed_for_each_entry(monkeypatch):
    listings = []
    monkeypatch.setattr(eviction, "evict", lambda *_: listings.append(1))
    for number in range(50):
        cache.remember("roads", str(number), lambda: CONTENT)
    assert len(listings) == 1


def test_a_large_entry_stays_while_a_process_uses_it(monkeypatch):
    path = cache.locate("banks", "key", lambda: CONTENT)
    monkeypatch.setenv("RRDATA_CACHE_GB", "1e-9")
    trim = [sys.executable, "-c", "from rrdata.utils import cache; cache.trim()"]
    subprocess.run(trim, check=True)
    assert path.read_bytes() == CONTENT
    receipts.release_all()
    subprocess.run(trim, check=True)
    assert not any(path.parent.iterdir())


def test_what_a_killed_builder_left_goes_but_a_live_ones_file_stays():
    code = (
        "import os, pathlib; from rrdata.utils import cache;"
        "pathlib.Path.replace = lambda *_: (print(flush=True), input());"
        "cache.locate('banks', 'key', lambda: b'bank')"
    )
    folder = cache.section_folder("banks")
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1) as builder:
        builder.stdout.readline()
        cache.trim()
        assert list(folder.glob(".*.partial")) or sys.platform == "win32"
        builder.kill()
    assert cache.locate("banks", "key", lambda: b"bank").read_bytes() == b"bank"
    assert {path.name for path in folder.iterdir()} == {"key", "key.sum"}


@pytest.mark.parametrize("limit", ["lots", "0", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(monkeypatch, limit):
    monkeypatch.setenv("RRDATA_CACHE_GB", limit)
    with pytest.raises(InputError, match="RRDATA_CACHE_GB"):
        cache.remember("roads", "key", lambda: b"road")
