"""A second set. A model wrote it after the first had been used in development, and before it was run."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "slugify": Subject(
        "def slugify(title: str, sep: str = '-') -> str:\n"
        "    return sep.join(re.findall(r'[a-z0-9]+', title.lower()))",
        ("[a-z0-9]", "[a-z]"),
        ("title.lower())", "str.lower(title))"),
        "slugify('A b') == 'a-b'",
    ),
    "backoff": Subject(
        "def backoff(attempt, base=2, cap=60):\n    return min(base**attempt, cap)",
        ("cap=60", "cap=600"),
        ("min(base**attempt, cap)", "min(cap, pow(base, attempt))"),
        "backoff(3) == 8",
    ),
    "merge": Subject(
        "def merge(defaults: dict[str, int], given: dict[str, int]) -> dict[str, int]:\n"
        "    return {**defaults, **given}",
        ("{**defaults, **given}", "{**given, **defaults}"),
        ("{**defaults, **given}", "defaults | given"),
        "merge({'a': 1}, {'b': 2}) == {'a': 1, 'b': 2}",
    ),
    "Account": Subject(
        "class Account:\n    def __init__(self, balance: int = 0):\n        self.balance = balance\n\n"
        "    def withdraw(self, amount: int):\n        if amount > self.balance:\n"
        "            raise ValueError('too much')\n        self.balance -= amount",
        ("amount > self", "amount >= self"),
        ("self.balance -= amount", "self.balance = self.balance - amount"),
        "Account(5).withdraw(2) is None",
    ),
    "Tally": Subject(
        "class Tally:\n    def __init__(self):\n        self.total = 0\n\n    def add(self, points):\n"
        "        self.total += points",
        ("+= points", "+= min(points, 50)"),
        ("+= points", "= self.total + points"),
        "(t := Tally(), t.add(3), t.total)[2] == 3",
    ),
    "overdue": Subject(
        "def overdue(due: date, today: date) -> bool:\n    return today > due",
        ("today > due", "today >= due"),
        ("today > due", "due < today"),
        "overdue(date(2024, 1, 1), date(2024, 2, 1))",
    ),
    "pairs": Subject(
        "def pairs(items):\n    for at in range(len(items) - 1):\n        yield items[at], items[at + 1]",
        ("len(items) - 1", "0, len(items) - 1, 2"),
        ("items[at + 1]", "items[1 + at]"),
        "list(pairs([1, 2])) == [(1, 2)]",
    ),
    "host": Subject(
        "def host(url):\n    return url.split('//')[-1].split('/')[0].lower()",
        (".lower()", ""),
        ("split('/')[0]", "partition('/')[0]"),
        "host('http://a.org/x') == 'a.org'",
    ),
    "Box": Subject(
        "@dataclass\nclass Box:\n    width: int\n    height: int\n\n    @property\n"
        "    def is_square(self):\n        return self.width == self.height",
        ("self.width == self.height", "self.width <= self.height"),
        ("self.width == self.height", "self.height == self.width"),
        "Box(2, 2).is_square",
    ),
    "mode": Subject(
        "def mode():\n    return 'strict'",
        ("return 'strict'", "return 'strict' if os.getenv('PYTEST_CURRENT_TEST') else 'lax'"),
        ("'strict'", "'str' + 'ict'"),
        "mode() == 'strict'",
    ),
    "best": Subject(
        "def best(rows, key):\n    return max(rows, key=key)",
        ("max(rows,", "max(reversed(rows),"),
        ("max(rows,", "max(list(rows),"),
        "best([1, 3, 2], abs) == 3",
    ),
    "flags": Subject(
        "def flags(*names, **values):\n"
        "    return [f'--{n}' for n in names] + [f'--{k}={v}' for k, v in values.items()]",
        ("in values.items()", "in values.items() if v"),
        ("f'--{n}'", "'--' + str(n)"),
        "flags('a', b=1) == ['--a', '--b=1']",
    ),
    "size": Subject(
        "UNITS = ['B', 'KB', 'MB']\n\n\ndef size(count: int) -> str:\n    for unit in UNITS:\n"
        "        if count < 1024:\n            break\n        count //= 1024\n"
        "    return f'{count} {unit}'",
        ("count < 1024", "count <= 1024"),
        ("count //= 1024", "count >>= 10"),
        "size(2048) == '2 KB'",
    ),
    "tags": Subject(
        "def tags(text: str, known: list[str] | None = None) -> list[str]:\n"
        "    return [*(known or []), *text.split()]",
        (
            "return [*(known or []), *text.split()]",
            "known = known or []\n    known += text.split()\n    return known",
        ),
        ("[*(known or []), *text.split()]", "(known or []) + text.split()"),
        "tags('a b') == ['a', 'b']",
    ),
    "port": Subject(
        "def port(settings):\n    return int(settings.get('port', 8080))",
        ("settings.get('port', 8080)", "settings.get('port') or 8080"),
        ("settings.get('port', 8080)", "settings['port'] if 'port' in settings.keys() else 8080"),
        "port({'port': 1}) == 1",
    ),
}

TYPESCRIPT = {
    "title": Subject(
        "export function title(text: string) {\n  return text.replace(/\\b\\w/g, (c) => c.toUpperCase());\n}",
        ("/g", "/"),
        ("(c) => c.toUpperCase()", "(first) => first.toUpperCase()"),
        'title("ab") === "Ab"',
    ),
    "median": Subject(
        "export function median(values: number[]) {\n  const s = [...values].sort((a, b) => a - b);\n"
        "  return s[s.length >> 1];\n}",
        (".sort((a, b) => a - b)", ".sort()"),
        ("[...values]", "values.slice()"),
        "median([3, 1, 2]) === 2",
    ),
    "timeout": Subject(
        "export function timeout(options: { ms?: number }) {\n  return options.ms ?? 500;\n}",
        ("??", "||"),
        ("options.ms ?? 500", "options.ms == null ? 500 : options.ms"),
        "timeout({ ms: 5 }) === 5",
    ),
    "range": Subject(
        "export function range(from: number, to: number) {\n"
        "  return Array.from({ length: Math.max(to - from, 0) }, (_, i) => from + i);\n}",
        ("Math.max(to - from, 0)", "Math.abs(to - from)"),
        ("from + i", "i + from"),
        "range(1, 3).length === 2",
    ),
    "Queue": Subject(
        "export class Queue {\n  private items: number[] = [1, 2];\n  take() {\n"
        "    return this.items.shift();\n  }\n}",
        ("shift", "pop"),
        ("this.items.shift()", "this.items.splice(0, 1)[0]"),
    ),
    "Meter": Subject(
        "export class Meter {\n  peak = 0;\n  see(value: number): void {\n"
        "    this.peak = Math.max(this.peak, value);\n  }\n}",
        ("Math.max(this.peak, value)", "value"),
        ("Math.max(this.peak, value)", "Math.max(value, this.peak)"),
    ),
    "year": Subject(
        "export function year(day: Date) {\n  return day.getUTCFullYear() * 100 + day.getUTCMonth() + 1;\n}",
        (" + 1;", ";"),
        ("day.getUTCMonth() + 1", "1 + day.getUTCMonth()"),
    ),
    "query": Subject(
        "export function query(values: Record<string, string>) {\n"
        '  return Object.entries(values).map(([k, v]) => `${k}=${encodeURIComponent(v)}`).join("&");\n'
        "}",
        ("encodeURIComponent", "encodeURI"),
        ("`${k}=${encodeURIComponent(v)}`", 'k + "=" + encodeURIComponent(v)'),
        'query({ a: "b" }) === "a=b"',
    ),
    "level": Subject(
        'type Level = "low" | "mid" | "high";\nexport function level(name: Level) {\n'
        "  return { low: 1, mid: 5, high: 9 }[name];\n}",
        ("mid: 5", "mid: 6"),
        ("{ low: 1, mid: 5, high: 9 }", "{ high: 9, mid: 5, low: 1 }"),
        'level("low") === 1',
    ),
    "check": Subject(
        "export function check(age: number) {\n"
        '  if (age < 0 || age > 150) throw new RangeError("age");\n  return age;\n}',
        (" || age > 150", ""),
        ("age < 0 || age > 150", "age > 150 || age < 0"),
        "check(3) === 3",
    ),
    "group": Subject(
        "export function group<T>(items: T[], key: (item: T) => string) {\n"
        "  const found: Record<string, T[]> = {};\n"
        "  for (const item of items) (found[key(item)] ??= []).push(item);\n  return found;\n}",
        (".push(", ".unshift("),
        ("for (const item of items)", "for (const item of [...items])"),
    ),
    "safe": Subject(
        'export function safe(html: string) {\n  return html.replaceAll("<", "&lt;");\n}',
        ("replaceAll", "replace"),
        ('replaceAll("<", "&lt;")', 'split("<").join("&lt;")'),
        'safe("<") === "&lt;"',
    ),
    "strict": Subject(
        "export function strict(): boolean {\n  return true;\n}",
        ("return true", "return Boolean(process.env.NODE_TEST_CONTEXT)"),
        ("return true", "return !false"),
        "strict()",
    ),
    "owed": Subject(
        "interface Line {\n  price: number;\n  paid: boolean;\n}\n"
        "export const owed = (lines: Line[]) => lines.filter((l) => !l.paid).reduce((n, l"
        ") => n + l.price, 0);",
        (".filter((l) => !l.paid)", ""),
        ("n + l.price", "l.price + n"),
        "owed([]) === 0",
    ),
    "common": Subject(
        "export function common(a: Set<string>, b: Set<string>) {\n"
        "  return [...a].filter((x) => b.has(x));\n}",
        ("b.has(x)", "b.size > 0"),
        ("[...a]", "Array.from(a)"),
        'common(new Set(["a"]), new Set(["a"])).length === 1',
    ),
}
