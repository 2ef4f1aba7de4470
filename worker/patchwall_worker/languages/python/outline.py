"""A module in the parts that change apart: the bodies of its functions, and what runs on import."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.sources import Function

_INERT_DECORATOR = re.compile(
    r"(\w+\.)?(staticmethod|classmethod|property|setter|getter|deleter|overload|override|final|abstractmethod"
    r"|(async)?contextmanager|cached_property|cache|lru_cache|dataclass)"
)
_INERT_CALL = re.compile(
    r"re\.compile|(\w+\.)?(TypeVar|ParamSpec|getLogger)|frozenset|set|tuple|list|dict|object|float|range"
)
_INERT_BASE = re.compile(r"object|Exception|(Value|Type|Runtime|Key|Lookup|OS)Error|(\w+\.)?NamedTuple")
_TYPE = re.compile(r"\s*[\w.]+\s*([\[|].*)?", re.S)
_NEVER_TRUE = re.compile(r"(\w+\.)*TYPE_CHECKING")


@dataclass(frozen=True)
class Statement:
    """Something that runs on import, in the module or in the class `owner`."""

    owner: str
    shape: str
    binds: tuple[str, ...] | None
    """The names that it binds. None if it may do anything else."""
    is_import: bool = False
    uses: frozenset[str] = frozenset()


@dataclass
class Outline:
    statements: list[Statement] = field(default_factory=list)
    bodies: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By qualified name, which a property's methods share."""
    uses: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The names in each of those bodies."""
    quoted: set[str] = field(default_factory=set)
    """The words in its strings, which may be types that are looked up among its globals later."""


def outlines(old: bytes, new: bytes) -> tuple[Outline, Outline] | None:
    """Of two versions of a module. None if either cannot be read."""
    was, now = _outline_of(old), _outline_of(new)
    return (was, now) if was and now else None


@lru_cache(maxsize=16)
def _outline_of(source: bytes) -> Outline | None:
    try:
        return outline(module) if (module := parse_python(source)) else None
    except RecursionError:
        return None


def outline(module: ast.Module) -> Outline:
    found = Outline()
    _read(module.body, "", found)
    for node in ast.walk(module):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and _TYPE.fullmatch(node.value):
            found.quoted.update(re.findall(r"\w+", node.value))
    return found


def _read(body: Sequence[ast.stmt], owner: str, found: Outline) -> None:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
            for each in node.names:
                is_plain = each.name != "*" and "__future__" not in origin and not owner
                name = each.asname or each.name.partition(".")[0]
                shape = f"{origin} {each.name} {name}"
                found.statements.append(Statement(owner, shape, (name,) if is_plain else None, True))
        elif isinstance(node, Function | ast.ClassDef):
            _read_definition(node, owner, found)
        elif not (_is_for_type_checkers(node) or isinstance(node, ast.Pass)):
            found.statements.append(
                Statement(owner, ast.dump(node), _bound(node, owner), uses=_names([node]))
            )


def _read_definition(node: Function | ast.ClassDef, owner: str, found: Outline) -> None:
    header, name = copy.copy(node), owner + node.name
    # The docstring is there for any code to read, and a call of a generator runs none of its body.
    header.body = node.body[: ast.get_docstring(node) is not None]
    rest = node.body[len(header.body) :]
    yields = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))
    decorators = (getattr(each, "func", each) for each in node.decorator_list)
    is_inert = all(_INERT_DECORATOR.fullmatch(ast.unparse(each)) for each in decorators)
    if isinstance(node, ast.ClassDef):
        # Any other base may keep a list of its subclasses.
        is_inert &= not node.keywords and all(_INERT_BASE.fullmatch(ast.unparse(b)) for b in node.bases)
        shape = ast.dump(header)
    else:
        is_inert &= _calls_nothing(node.args)
        shape = f"{ast.dump(header)} {yields}"
    found.statements.append(
        Statement(owner, shape, (node.name,) if is_inert else None, uses=_names([header]))
    )
    if isinstance(node, ast.ClassDef):
        _read(rest, f"{name}.", found)
    else:
        found.bodies[name].append(" ".join(map(ast.dump, rest)))
        found.uses[name] |= _names(rest)


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.If) and not node.orelse and bool(_NEVER_TRUE.fullmatch(ast.unparse(node.test)))
    )


def _bound(node: ast.stmt, owner: str) -> tuple[str, ...] | None:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return () if owner else ("__doc__",)
    if not isinstance(node, ast.Assign | ast.AnnAssign) or not _calls_nothing(node):
        return None
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = tuple(target.id for target in targets if isinstance(target, ast.Name))
    return names if len(names) == len(targets) else None


def _calls_nothing(node: ast.AST) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call | ast.NamedExpr))
    return all(isinstance(each, ast.Call) and _INERT_CALL.fullmatch(ast.unparse(each.func)) for each in calls)


def _names(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
