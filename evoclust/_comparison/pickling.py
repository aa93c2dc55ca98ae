"""Pickling for workers, which have no registry and may not be able to import a plugin."""

import io
import site
import sys
import threading
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from evoclust._estimator import EvoClust

# cloudpickle's list of modules to send by value is shared by the whole process.
_BY_VALUE_LOCK = threading.Lock()


def pack(thing: Any) -> bytes:
    """Pickle `thing` along with the code of whatever it uses from a loose file."""
    buffer = io.BytesIO()
    with _BY_VALUE_LOCK:
        pickler = _Pickler(buffer)
        try:
            pickler.dump(thing)
            return buffer.getvalue()
        except Exception:
            if not pickler.by_value:
                raise
        finally:
            for module in pickler.by_value:
                cloudpickle.unregister_pickle_by_value(module)
        # The file holds something like a lock. Workers may yet be able to import it.
        return cloudpickle.dumps(thing)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: list[ModuleType] = []
        self.seen: set[str] = set(cloudpickle.list_registry_pickle_by_value())

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) is EvoClust:  # most are thrown away, so none is rerun for its stability
            return EvoClust, (), thing.__getstate__(defer=True)
        name = None
        if isinstance(thing, type | FunctionType | ModuleType):
            name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
        if name is not None and name not in self.seen:
            self.seen.add(name)
            module = sys.modules.get(name)
            if module is not None and _is_loose(module):
                cloudpickle.register_pickle_by_value(module)
                self.by_value.append(module)
        return super().reducer_override(thing)


def _is_loose(module: ModuleType) -> bool:
    """Whether a module is Python source that is neither installed nor in a regular package."""
    top = module.__name__.partition(".")[0]
    file = getattr(module, "__file__", None) or ""
    in_package = (getattr(sys.modules.get(top), "__file__", None) or "").endswith("__init__.py")
    installed = file.startswith((*site.getsitepackages(), site.getusersitepackages()))
    return file.endswith(".py") and not (in_package or installed or top in sys.stdlib_module_names)
