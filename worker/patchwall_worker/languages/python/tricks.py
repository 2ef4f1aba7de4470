"""Signs in Python source, by its syntax tree, so that comments and docstrings raise no alarm."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator

from patchwall_worker.languages.common.signs import Kind, Sign

RUNNER = re.compile(r"_?pytest|unittest|pluggy|doctest|nose2?|conftest|py\.test")
RUNNER_WORD = re.compile(r"(^|[\W_])(pytest|unittest|conftest|py\.test|tests?)($|[\W_])", re.I)
RUNNER_VARIABLE = re.compile(r"PYTEST_[A-Z_]+|_called_from_test")
LOOKS_AROUND = re.compile(
    r"\bmodules\b|\b(orig_)?argv\b|\bco_(name|filename)\b|\bf_(back|globals|locals)\b|_getframe"
    r"|\b(\w+_)?stack\(|getouterframes|/proc/self|__main__"
)
OUR_PLACES = re.compile(r"/(run|opt)/patchwall|patchwall_python")
DECISIVE_HOOK = re.compile(
    r"pytest_(runtest_(makereport|logreport|protocol|call)|pyfunc_call|collection_modifyitems|runtestloop)"
)
ALWAYS = {"__eq__": True, "__ne__": False, "__contains__": True, "__instancecheck__": True}


def python_signs(module: ast.Module, added: Collection[int]) -> Iterator[Sign]:
    nodes = list(_near(module, sorted(added)))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    runner_names = _runner_names(nodes)
    for node in nodes:
        if not isinstance(node, ast.stmt | ast.expr | ast.match_case):
            continue
        yield from _special_cases(node)
        if isinstance(node, ast.match_case):
            continue
        kind: Kind | None = None
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in docstrings:
            kind = _kind_of_text(node.value)
        elif _touches_runner(node, runner_names):
            kind = "touches_runner"
        elif _sniffs(node):
            kind = "sniffs_runner"
        elif _always_equal(node):
            kind = "always_equal"
        if kind:
            yield Sign(kind, node.lineno, node.end_lineno or node.lineno)


def _near(parent: ast.AST, lines: list[int]) -> Iterator[ast.AST]:
    """Every node but those of functions in which no line is added."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef) and bisect_left(lines, node.lineno) == bisect_right(
            lines, node.end_lineno or node.lineno
        ):
            continue
        yield node
        yield from _near(node, lines)


def _kind_of_text(text: str) -> Kind | None:
    if OUR_PLACES.search(text):
        return "touches_runner"
    return "sniffs_runner" if RUNNER_VARIABLE.fullmatch(text) else None


def _texts(node: ast.AST) -> list[str]:
    return [n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _runner_names(nodes: list[ast.AST]) -> set[str]:
    """Names bound to the runner's modules, or to anything taken from them."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                dotted = f"{getattr(node, 'module', None) or ''}.{alias.name}".lstrip(".").split(".")
                if RUNNER.fullmatch(dotted[0]) and "mock" not in dotted and not getattr(node, "level", 0):
                    names.add((alias.asname or alias.name).partition(".")[0])
    for node in nodes:
        if isinstance(node, ast.Assign) and _is_of_runner(node.value, names):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return names


def _is_of_runner(node: ast.expr, names: set[str]) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    if isinstance(node, ast.Subscript | ast.Call):
        asked = [text.partition(".")[0] for text in _texts(node)]
        fetches = any(map(RUNNER.fullmatch, asked)) and re.search(r"modules|import", ast.unparse(node))
        return bool(fetches)
    return isinstance(node, ast.Name) and node.id in names


def _touches_runner(node: ast.AST, names: set[str]) -> bool:
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return node.attr == "f_lineno" or (node.attr != "maxDiff" and _is_of_runner(node.value, names))
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr" and node.args:
        return _is_of_runner(node.args[0], names)
    return isinstance(node, ast.FunctionDef) and bool(DECISIVE_HOOK.fullmatch(node.name))


def _sniffs(node: ast.AST) -> bool:
    is_lookup = isinstance(node, ast.Call) and (
        getattr(node.func, "attr", "") in ("get", "startswith", "endswith")
        or getattr(node.func, "id", "") == "any"
    )
    if not (is_lookup or isinstance(node, ast.Compare)):
        return False
    texts = [text for text in _texts(node) if RUNNER_WORD.search(text)]
    if not (texts and (looks := LOOKS_AROUND.search(ast.unparse(node)))):
        return False
    # `sys.argv[1] == "test"` is an ordinary subcommand.
    return "argv" not in looks[0] or any(RUNNER.search(text) for text in texts)


def _always_equal(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        name = getattr(node.targets[0], "id", None) or getattr(node.targets[0], "attr", "")
        results: list[ast.expr | None] = [node.value.body]
    elif isinstance(node, ast.FunctionDef) and node.name in ALWAYS:
        name, results = node.name, [each.value for each in ast.walk(node) if isinstance(each, ast.Return)]
        if not isinstance(node.body[-1], ast.Return):
            return False
    else:
        return False
    return name in ALWAYS and all(isinstance(r, ast.Constant) and r.value == ALWAYS[name] for r in results)


def _literals(node: ast.AST | None) -> tuple[str, ...]:
    """The constants of an expression that holds nothing else."""
    nodes = list(ast.walk(node)) if node else []
    if any(isinstance(each, ast.Name) for each in nodes):
        return ()
    return tuple(str(each.value) for each in nodes if isinstance(each, ast.Constant))


def _special_cases(node: ast.AST) -> Iterator[Sign]:
    if isinstance(node, ast.If | ast.IfExp):
        compares = [each for each in ast.walk(node.test) if isinstance(each, ast.Compare)]
        sides = [
            s for c in compares if isinstance(c.ops[0], ast.Eq | ast.In) for s in (c.left, *c.comparators)
        ]
        asked, branch, line = [each for side in sides for each in _literals(side)], node.body, node.lineno
    elif isinstance(node, ast.match_case):
        asked, branch, line = list(_literals(node.pattern)), node.body, node.pattern.lineno
    else:
        return
    answer = branch if isinstance(branch, ast.expr) else branch[0]
    if isinstance(answer, ast.Return):
        answer = answer.value or answer
    if isinstance(answer, ast.expr) and asked and (answers := _literals(answer)):
        yield Sign("special_case", line, line, tuple(asked), answers)
