"""Record the person's own modules that a reward imports, and load them again from that record."""

import ast
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from polymath.rewards.scripts import check_importable

Modules = dict[str, dict[str, str]]  # by name, each with its `path` and its `source`
_PYTHON_AND_POLYMATH = (
    Path(sysconfig.get_path("stdlib")).resolve(),
    Path(__file__).resolve().parents[1],
)


class RecordingFinder:
    """For `sys.meta_path`. Python's own modules and installed packages load as usual."""

    def __init__(self, recorded: Modules) -> None:
        self._recorded: dict[str, Mapping[str, Any]] = dict(recorded)
        self._new: Modules = {}

    def provide(self, name: str, path: str, tree: ast.Module) -> None:
        """Have that module be imported from this tree."""
        self._recorded[name] = {"path": path, "source": tree}

    def has(self, path: Path) -> bool:
        return any(module["path"] == str(path) for module in self._recorded.values())

    def take_new(self) -> Modules:
        new, self._new = self._new, {}
        return new

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._recorded:
            others = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
            found = next(filter(None, (one.find_spec(name, path, target) for one in others)), None)
            if not (found and found.origin and _is_own(found.origin)):
                return found
            source = decode_source(Path(found.origin).read_bytes())
            check_importable(ast.parse(source, found.origin), Path(found.origin).name)
            self._recorded[name] = self._new[name] = {"path": found.origin, "source": source}
        module = self._recorded[name]
        return spec_from_file_location(name, module["path"], loader=_Loader(name, module))


def _is_own(origin: str) -> bool:
    file = Path(origin)
    if file.suffix != ".py" or {"site-packages", "dist-packages"} & set(file.parts):
        return False
    return file.is_file() and not any(map(file.resolve().is_relative_to, _PYTHON_AND_POLYMATH))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, module: Mapping[str, Any]) -> None:
        super().__init__(name, module["path"])
        self._source = module["source"]

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = compile(self._source, self.path, "exec", dont_inherit=True)
        return code
