"""A Masked-Diffuse LM (Chen et al., 2023) to run, inspect and train.

`__init__.pyi` lists the public interface; the modules behind it are not public. Each name loads on first use, so that
importing this package doesn't import PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
