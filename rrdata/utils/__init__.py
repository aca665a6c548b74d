"""Errors, atomic files, the cache, compiled loops, progress bars and ranks.

`__init__.pyi` lists what it offers. Each name loads on first use, which keeps --help quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
