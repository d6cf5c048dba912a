"""Imports a file by its path."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def load_file(path: str | Path) -> ModuleType:
    """Runs the file as an import would, with its folder on `sys.path` for its siblings."""
    file = Path(path).absolute()
    # A file called `random.py` or `__main__.py` must not replace the module of that name.
    name = file.stem.replace(".", "_")
    while name in sys.modules:
        name += "_"
    loader = importlib.machinery.SourceFileLoader(name, str(file))
    spec = importlib.machinery.ModuleSpec(name, loader, origin=str(file))
    spec.has_location = True
    module = importlib.util.module_from_spec(spec)
    # Compile the source, since cached bytecode misses an edit made within the same second.
    code = loader.source_to_code(loader.get_data(str(file)), str(file))
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))
    sys.modules[name] = module
    try:
        exec(code, vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module
