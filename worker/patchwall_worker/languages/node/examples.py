"""A claim's examples in JavaScript and TypeScript."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tree_sitter import Node

from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import EXAMPLE, TREE, Examples, Session, Step, Toolchain
from patchwall_worker.languages.common.cases import field, root_of
from patchwall_worker.languages.node import installers, package
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.sources import SUFFIXES
from patchwall_worker.languages.node.workspace import Package, Workspace
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk

_PRYING = re.compile(
    r"process|global(This)?|eval|Function|Reflect|constructor|mainModule|binding|arguments|__\w+|stack"
    r"|(prepare|capture)StackTrace|caller|random\w*|getRandomValues|now|performance|hrtime|.*\\.*"
)
_PRYING_MODULE = re.compile(
    r"(node:)?(fs|child_process|process|module|vm|v8|os|inspector|worker_threads|cluster|repl|perf_hooks|net)"
    r"(/.*)?|data:.*|.*\?.*|.*\.json"
)
_FRAMEWORK = re.compile(r"""["'](vitest|node:test|bun:test|@jest/globals|mocha)["']""")
_SPECIFIER = re.compile(r"""\b(?:from|import|require)[\s(]*["']([^"'\n]+)["']""")
_BUILT = re.compile(r"^(dist|build|lib|out)/((esm?|cjs|es\d+|src)/)?")
_LAUNCHERS = ("npx", "yarn", "pnpm", "bunx")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_DEFINITIONS = ("function_declaration", "generator_function_declaration", "class_declaration")
_BINDING = ("variable_declarator", "import_clause", "formal_parameters", "catch_clause", *_DEFINITIONS)
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_ASSERTS = re.compile(r"(await )?(assert\b|console\.assert\b|expect\(|(it|test|describe)\()")
_EXPORTED = re.compile(
    r"\bexport (default )?(?:async )?(?:function\*? ?|class |const |let |enum )([\w$]+)|\bexports\.([\w$]+) ="
    r"|(?:\bexport|module\.exports =) \{([^{}]*)\}"
    r"|(?:export default|module\.exports =) (?:function |class )?([\w$]+)"
)


class NodeExamples(Examples):
    tags = frozenset({"js", "javascript", "mjs", "cjs", "jsx", "node", "ts", "typescript", "tsx"})
    prompt = re.compile(r">(?: |$)")
    continuation = re.compile(r"(?:\.{3,}|\|)(?: |$)")
    comment, suffixes = "//", SUFFIXES
    interpreter, evaluates = re.compile(r"node|tsx|ts-node"), ("-e", "--eval")

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain

    def program(self, words: Sequence[str]) -> tuple[str, ...] | None:
        launches = words[0] in _LAUNCHERS or self.interpreter.fullmatch(words[0])
        name, *rest = (words[1:] if launches else words) or [""]
        tree, file = self._toolchain.base, posixpath.normpath(name)
        is_file = name.endswith(SUFFIXES) and (file in tree or _BUILT.match(file))
        path = _source("", file, tree) if is_file else self._programs.get(name)
        # People also call their own script `index.js`.
        if path not in self._programs.values() and path in entry_modules(tree).values():
            return None
        return (f"{TREE}/{path}", *rest) if path and self._toolchain.role(path) == "source" else None

    @cached_property
    def _programs(self) -> dict[str, str | None]:
        found, tree = {}, self._toolchain.base
        for each in Workspace(tree).packages:
            named = each.manifest.get("bin")
            for name, path in (named if isinstance(named, dict) else {each.name or "": named}).items():
                if isinstance(path, str):
                    found[name.rpartition("/")[2]] = _source(each.folder, path, tree)
        return found

    def parse(self, code: str) -> list[Step] | None:
        root = root_of("a.ts", code.encode())
        # "Expected: 3" is a statement with a label, and `{ a: 1 }` a block with one.
        if root.has_error or any(n.type in ("labeled_statement", "statement_block") for n in root.children):
            return None
        nodes = [node for node in root.named_children if node.type not in ("comment", "empty_statement")]
        return [_step(node) for node in nodes if not _imports_framework(node)]

    def imports(self, steps: Sequence[Step], claim: str, patched: Tree) -> Mapping[str, Any]:
        packages, role = Workspace(patched).packages, self._toolchain.role
        sources = [p for p in patched if p.endswith(SUFFIXES) and not re.search(r"node_modules/|\.d\.", p)]
        changed = set(self._toolchain.base.changed(patched))
        sources = sorted(
            (p for p in sources if role(p) == "source"), key=lambda p: (p not in changed, len(p))
        )
        entries = entry_modules(patched)
        written = {name for step in steps for name in _SPECIFIER.findall(step.code)}
        modules = {name: path for name in written if (path := _module(name, packages, sources, patched))}
        missing = Session(steps).unbound
        names = {
            n: [path, None] for n in missing for own, path in entries.items() if _plain(own) == _plain(n)
        }
        for path in sources if missing else ():
            for name, key in _exports(patched.text(path), path):
                if name in missing:
                    names.setdefault(name, [path, key])
        return {"modules": modules | entries, "names": names}

    def run(self, shell: Shell, tree: Tree, session: Session) -> Outcome:
        probes = Probes(tree, session.measured)
        order = {
            **session.imports,
            "steps": [None if step.argv else _runnable(step) for step in session.steps],
            "commands": session.commands(shell.cwd),
            "folder": session.folder,
            "secret": session.secret,
            "files": {path: data.decode("latin-1") for path, data in probes.files.items()},
            "hits": next(probes.commands(TestRequest())).reports[0],
        }
        # The user's own build command has not linked node_modules.
        commands = [[*installers.MODULES, "link"]] * bool(self._toolchain.config.build.command)
        commands.append(["node", "--no-warnings", f"{WATCHER}/examples.cjs"])
        return shell.run(
            ["sh", "-c", " && ".join(map(shlex.join, commands))], stdin=json.dumps(order).encode()
        )

    def coverage(self, tree: Tree, session: Session, events: Sequence[Any], step: int) -> TestRun:
        read = next(Probes(tree, session.measured).commands(TestRequest())).read
        so_far = [event for event in events if event["step"] <= step]
        lines: dict[str, dict[int, tuple[str, ...] | None]] = {}
        for key, tests in (("on_load", ()), ("hits", (EXAMPLE,))):
            hits = "".join(event[key] for event in so_far).encode()
            for path, counts, _ in read(Outcome(0), {"": hits}).coverage:
                lines.setdefault(path, dict.fromkeys(counts)).update((n, tests) for n in counts if counts[n])
        return TestRun(coverage=lines, opened={})


def entry_modules(tree: Tree) -> dict[str, str]:
    """The source that each of the project's packages starts from, by the package's name."""
    return {
        each.name: entry for each in Workspace(tree).packages if each.name and (entry := _entry(each, tree))
    }


def _plain(name: str) -> str:
    return re.sub(r"^@.*/|[\W_]", "", name).lower()


def _source(folder: str, path: str, tree: Tree) -> str | None:
    """The file itself, or the source that it is built from."""
    path = posixpath.normpath(path)
    stem = re.sub(r"\.[cm]?[jt]sx?$", "", path)
    stems = (stem, f"src/{_BUILT.sub('', stem)}", _BUILT.sub("", stem))
    endings = [*SUFFIXES, *(f"/index{suffix}" for suffix in SUFFIXES)]
    paths = (folder + each for each in (path, *(s + ending for s in stems for ending in endings)))
    return next((each for each in paths if each in tree and each.endswith(SUFFIXES)), None)


def _entry(owner: Package, tree: Tree) -> str | None:
    exports = owner.manifest.get("exports")
    main = exports.get(".", exports) if isinstance(exports, dict) else exports
    named = package.entry_points({"main": main, "module": owner.manifest.get("main")})
    found = (_source(owner.folder, each, tree) for each in (*named, "index") if ".d." not in each)
    return next(filter(None, found), None)


def _module(specifier: str, packages: Sequence[Package], sources: Sequence[str], tree: Tree) -> str | None:
    """A claim's paths start from wherever its writer happened to be."""
    for each in packages:
        if each.name and specifier.startswith(f"{each.name}/"):
            return _source(each.folder, specifier.removeprefix(f"{each.name}/"), tree)
    if not re.match(r"\.|[@~]/|src/", specifier):
        return None
    if not (inner := re.sub(r"^((\.\.?|[@~])(/|$))+", "", specifier)):
        return _entry(packages[0], tree)
    ending = re.compile(rf"/{re.escape(posixpath.splitext(inner)[0])}(/index)?\.\w+$")
    return _source("", inner, tree) or next(filter(ending.search, sources), None)


def _exports(text: str, path: str) -> Iterator[tuple[str, str | None]]:
    """Each name, and its key in the module. With None, the name stands for the module or its default."""
    for default, declared, assigned, listed, whole in _EXPORTED.findall(text):
        if whole or default:
            yield whole or declared, None
        else:
            yield from ((name, name) for name in re.findall(r"[\w$]+", declared or assigned or listed))
    yield posixpath.basename(path).partition(".")[0], None


def _imports_framework(node: Node) -> bool:
    return node.type in ("import_statement", *_DECLARATIONS) and bool(_FRAMEWORK.search(text_of(node)))


def _declared(node: Node) -> set[str]:
    """The names that this one node declares."""
    if node.type in _BINDING:
        target = node.child_by_field_name("name") or node.child_by_field_name("parameter") or node
    elif node.type in ("arrow_function", "for_in_statement", "assignment_expression"):
        found = node.child_by_field_name("parameter") or node.child_by_field_name("left")
        if found is None or found.type == "member_expression":
            return set()
        target = found
    else:
        return set()
    return {text_of(each) for each in walk(target) if each.type in (*_NAMES, "type_identifier")}


def _step(node: Node) -> Step:
    after = node.next_named_sibling
    beside = [after] if after and after.start_point.row == node.end_point.row else []
    comments = [each for each in (*node.children, *beside) if each.type == "comment"]
    node = node.child_by_field_name("declaration") or node
    nodes = list(walk(node))
    code = (node.text or b"")[
        : min((c.start_byte for c in comments), default=node.end_byte) - node.start_byte
    ]
    text = code.decode().strip().removesuffix(";")
    declared = set[str]().union(*map(_declared, nodes))
    outermost = [node, *node.named_children] if node.type not in _DEFINITIONS else [node]
    binds = set[str]().union(*(_declared(each) for each in outermost if each.type != "arrow_function"))
    uses = {text_of(each) for each in nodes if each.type in _NAMES} - declared
    comment = " ".join(
        text_of(each).removeprefix("//").removeprefix("/*").removesuffix("*/") for each in comments
    )
    return Step(text, _kind(node, nodes, text), frozenset(binds), frozenset(uses), comment, _pries(nodes))


def _pries(nodes: Sequence[Node]) -> str:
    for node in nodes:
        text, parent = text_of(node) if not node.child_count else "", node.parent
        if node.type.endswith(("identifier", "identifier_pattern")) and _PRYING.fullmatch(text):
            return text
        if text in ("require", "import") and node.type != "string_fragment" and parent:
            named = _SPECIFIER.search(text_of(parent))
            is_plain = parent.type == "import_statement" or re.fullmatch(
                r"\w+\((['\"])[^'\"\\]*\1\)", text_of(parent)
            )
            if not (named and is_plain) or _PRYING_MODULE.fullmatch(named[1]):
                return text_of(parent)
        if node.type == "this" and not any(each.type == "class_body" for each in nodes):
            return "this"
        if node.type == "subscript_expression" and not re.fullmatch(
            r"-?\d+|\w+|'[^']*'|\"[^\"]*\"", field(node, "index")
        ):
            return text_of(node)
        if node.type == "string_fragment" and text in ("constructor", "stack"):
            return text
    return ""


def _kind(node: Node, nodes: Sequence[Node], text: str) -> Any:
    if node.type in _DEFINITIONS:
        return "definition"
    if _ASSERTS.match(text):
        return "assertion"
    if node.type in _DECLARATIONS or (
        node.type == "expression_statement" and nodes[1].type == "assignment_expression"
    ):
        return "assignment"
    calls = [each for each in nodes if each.type in ("call_expression", "new_expression")]
    if any(field(call, "function").startswith("console.") for call in calls):
        return "print"
    return "other" if node.type != "expression_statement" else "call" if calls else "value"


def _runnable(step: Step) -> dict[str, Any]:
    """As the body of an async function, whose declarations become assignments so that they outlast it."""
    root = root_of("a.ts", step.code.encode())
    node, body = root.named_children[0], step.code
    if node.type == "import_statement":
        body = _import(node)
    elif node.type in _DEFINITIONS:
        body = f"{field(node, 'name')} = {body}"
    elif node.type in _DECLARATIONS:
        parts = [each for each in node.named_children if each.child_by_field_name("value")]
        assigned = ", ".join(f"({field(each, 'name')} = {field(each, 'value')})" for each in parts)
        body = f"return ({assigned or 'undefined'})"
    elif node.type == "expression_statement":
        body = f"return ({body}\n)"
    is_typed = root_of("a.js", step.code.encode()).has_error or bool(re.search(r"\w<.*>\(", step.code))
    body = re.sub(r"(?<![\w$.])import\(", "__load(", body)
    shows = step.kind in ("call", "value") or (step.kind == "print" and node.type == "expression_statement")
    return {"body": body, "typed": is_typed, "shows": shows, "uses": sorted(step.uses)}


def _import(node: Node) -> str:
    source = field(node, "source")
    if re.match(r"import type\b", text_of(node)) or not source:
        return ""
    lines = [f"await __load({source});"]
    for each in walk(node):
        if each.type == "import_specifier" and not text_of(each).startswith("type "):
            name = field(each, "name")
            lines.append(f"{field(each, 'alias') or name} = await __load({source}, {json.dumps(name)});")
        elif each.type == "identifier" and each.parent and each.parent.type != "import_specifier":
            key = "null" if each.parent.type == "import_clause" else "undefined"
            lines.append(f"{text_of(each)} = await __load({source}, {key});")
    return " ".join(lines)
