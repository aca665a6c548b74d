"""Files from before torch 1.6, as the original's and CenterNet's are. torch no longer reads them safely.

Such a file is five pickles (three of a preamble, the content, and the storages' keys) and then each storage's
length and bytes. The only things that its pickles may name here are dictionaries and tensors.
"""

import os
import pickle
from collections import OrderedDict
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    """Stands for a tensor until the pickles are read, so that they can call none of its methods."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BufferedReader, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="latin-1")  # for Python 2's strings
        self._dtypes = dtypes

    def find_class(self, module: str, name: str, /) -> Any:
        # New functions each time, since a pickle can set attributes of whatever it is given.
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *fields: _View(*fields[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch", _ if name in _DTYPES:
                return _DTYPES[name]
        raise pickle.UnpicklingError(f"it names {module}.{name}")

    def persistent_load(self, description: Any, /) -> str:
        _, dtype, key, _, _, part_of_another = description
        if part_of_another or dtype not in _DTYPES.values():
            raise pickle.UnpicklingError("it has an unknown kind of storage")
        self._dtypes[key] = dtype
        return key


def read_pre_zip(path: Path) -> Any:
    """The content of the file at `path`, with the tensors in its dictionaries on the CPU. No code runs."""
    dtypes: dict[str, torch.dtype] = {}
    with path.open("rb") as file:
        if _Unpickler(file, dtypes).load() != _MAGIC:
            raise pickle.UnpicklingError("it is not torch's")
        _, system, content, keys = (_Unpickler(file, dtypes).load() for _ in range(4))
        if not system["little_endian"]:
            raise pickle.UnpicklingError("it is big-endian")
        return _with_tensors(content, {key: _storage(file, dtypes[key]) for key in keys})


def _storage(file: BufferedReader, dtype: torch.dtype) -> Tensor:
    length = int.from_bytes(file.read(8), "little") * dtype.itemsize
    if file.tell() + length > os.fstat(file.fileno()).st_size:
        raise EOFError
    storage = torch.empty(length, dtype=torch.uint8)
    file.readinto(storage.numpy().data)
    return storage.view(dtype)


def _with_tensors(content: Any, storages: dict[str, Tensor]) -> Any:
    if isinstance(content, _View):
        # as_strided refuses a view that reaches past its storage.
        return storages[content.key].as_strided(content.shape, content.strides, content.offset)
    if isinstance(content, dict):
        return {key: _with_tensors(value, storages) for key, value in dict.items(content)}
    return content
