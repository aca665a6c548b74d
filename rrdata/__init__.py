"""A toolkit for drone imagery: datasets, road-aware copy-paste, targets and batches.

`__init__.pyi` lists what it offers. Each name loads on first use, so only tensors cost importing torch.
"""

import lazy_loader

__version__ = "0.2.0"  # of the whole distribution: pyproject.toml and rrtrain read it here

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
