"""Take reward functions out of a training script without starting its training."""

import ast
import re
import symtable
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
# Statements that name nothing of a reward's, and that its imports or its values may still rely on.
_SETUP = re.compile(
    r"from __future__ |from \S+ import \*"
    r"|sys\.path\b|os\.environ\b|(?:os\.chdir|nltk\.download|[\w.]*(?:load_dotenv|seed))\("
)


class TrainsOnLoad(Exception):
    """Not an `ImportError`, which the importing file might catch and do without."""

    def __init__(self, line: int, file: str = "it") -> None:
        super().__init__(
            f"{file} starts training at line {line}, and the reward needs what that code sets up. "
            'Put the training under `if __name__ == "__main__":`, and what the reward uses above it'
        )


@dataclass
class _Effects:
    """What running a statement does to the module's names."""

    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # in place, as `TABLE[key] = 1` does
    trains: bool = False


def check_importable(module: ast.Module, file: str) -> None:
    for statement, effects in _with_effects(module):
        if effects.trains:
            raise TrainsOnLoad(statement.lineno, file)


def without_training(module: ast.Module, functions: Sequence[str]) -> ast.Module:
    """A script that trains is cut down to what the functions need. Any other file stays whole."""
    statements = _with_effects(module)
    training = [s.lineno for s, effects in statements if effects.trains]
    if not training:
        return module
    bound = {name for s, e in statements if s.lineno <= training[-1] for name in e.binds}
    needed = set(functions)
    kept: set[ast.stmt] = set()

    def is_needed(statement: ast.stmt, effects: _Effects) -> bool:
        # What follows the training saves, uploads or tries its result, which must not happen here.
        if statement.lineno > training[-1]:
            return bool((effects.binds - bound) & needed)
        if statement.lineno >= training[0]:
            return bool(effects.binds & needed)
        return bool((effects.binds | effects.changes) & needed) or _is_setup(statement)

    while more := [(s, e) for s, e in statements if s not in kept and is_needed(s, e)]:
        for statement, effects in more:
            if effects.trains:
                raise TrainsOnLoad(statement.lineno)
            kept.add(statement)
            needed |= effects.reads
    return ast.Module([statement for statement in module.body if statement in kept], [])


def _with_effects(module: ast.Module) -> list[tuple[ast.stmt, _Effects]]:
    own = {node.name: node for node in module.body if isinstance(node, _DEFINITIONS)}
    imports = [node for node in module.body if isinstance(node, _IMPORTS)]
    imported = {name for node in imports for name in _names(node).binds}
    return [(s, _effects(s, own, imported)) for s in module.body if not _is_main_block(s)]


def _effects(statement: ast.stmt, own: Mapping[str, ast.stmt], imported: set[str]) -> _Effects:
    """With those of the file's own functions that it calls."""
    effects, uncalled = _names(statement), dict(own)
    running = [(node, True) for node in _run_at_once(statement)]
    for node, at_top in running:
        if isinstance(node, ast.Global):
            effects.binds.update(node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            effects.changes |= _root(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if isinstance(node.value.func, ast.Attribute):
                effects.changes |= _root(node.value.func) - imported
        elif isinstance(node, ast.Call):
            effects.trains |= _trains(node)
            if called := uncalled.pop(ast.unparse(node.func), None):
                running += ((inner, False) for inner in _body_of(called))
                if at_top:
                    effects.changes |= {a.id for a in node.args if isinstance(a, ast.Name)}
    return effects


def _body_of(called: ast.stmt) -> Iterator[ast.AST]:
    """Without the statements that only change its local variables."""
    local = {arg.arg for arg in ast.walk(called) if isinstance(arg, ast.arg)}
    for node in ast.walk(called):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            local.add(node.id)
    for node in ast.walk(called):
        if isinstance(node, ast.Call) or not _root(node) & local:
            yield node


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its parts, without the bodies of the functions that it only defines."""
    yield node
    parts = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        parts = [node.args]
    parts += (ast.Call(one, [], []) for one in getattr(node, "decorator_list", ()))
    for part in parts:
        if not _is_main_block(part):
            yield from _run_at_once(part)


def _names(statement: ast.stmt) -> _Effects:
    """The module's names that it binds, and those that it or a function inside it refers to."""
    top = symtable.symtable(ast.unparse(statement), "script", "exec")
    symbols = top.get_symbols()
    effects = _Effects(binds={s.get_name() for s in symbols if s.is_assigned() or s.is_imported()})
    tables = [top]
    for table in tables:
        tables += table.get_children()
        used = (s for s in table.get_symbols() if s.is_referenced())
        effects.reads |= {s.get_name() for s in used if table is top or s.is_global()}
    return effects


def _trains(call: ast.Call) -> bool:
    """`train` with an argument is more likely a classifier's, or a module's switch."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    steps = isinstance(call.func, ast.Attribute) and name in ("train", "backward")
    return name.endswith("Trainer") or (steps and not call.args)


def _root(node: ast.AST) -> set[str]:
    """The `a` of `a.b[0].c()`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Expr):
        node = node.func if isinstance(node, ast.Call) else node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _is_main_block(node: ast.AST) -> bool:
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(node, ast.If) and ast.unparse(node.test) in tests and not node.orelse


def _is_setup(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return all(map(_is_setup, statement.body))
    return bool(_SETUP.match(ast.unparse(statement)))
