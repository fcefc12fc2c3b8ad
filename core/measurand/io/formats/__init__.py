"""The built-in file formats, one in each module. They use the same hook as any plugin."""

import importlib
import pkgutil

from measurand.registry.hookspecs import hookimpl
from measurand.spec.reader import Reader

_READERS = [
    importlib.import_module(f"{__name__}.{module.name}").READER
    for module in pkgutil.iter_modules(__path__)
]


@hookimpl
def measurand_readers() -> list[Reader]:
    return _READERS
