"""What the check, roadmap and preview commands do.

`__init__.pyi` lists what it offers. Each name loads on first use, so that no command pays for another.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
