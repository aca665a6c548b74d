"""`pytest -p tests.spawn` starts worker processes as macOS and Windows do."""

import multiprocessing


def pytest_configure():
    multiprocessing.set_start_method("spawn", force=True)
