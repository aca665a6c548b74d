"""Recipes and their settings, the order of samples, batches and the loader.

`__init__.pyi` lists what it offers. Each name loads on first use, since only batches need torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
