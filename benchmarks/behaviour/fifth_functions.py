"""A fifth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "delivery_day": Subject(
        """from datetime import date, timedelta

HOLIDAYS = {(1, 1), (5, 1), (12, 25), (12, 26)}


def _is_working(day):
    return day.weekday() < 5 and (day.month, day.day) not in HOLIDAYS


def delivery_day(ordered: date, working_days: int = 2) -> date:
    day = ordered
    left = working_days
    while left > 0:
        day += timedelta(days=1)
        if _is_working(day):
            left -= 1
    return day""",
        ("(day.month, day.day)", "(day.day, day.month)"),
        ("day += timedelta(days=1)", "day = day + timedelta(1)"),
        "delivery_day(date(2023, 12, 29)) == date(2024, 1, 3)",
    ),
    "mask_email": Subject(
        """def mask_email(address):
    local, at, domain = address.strip().rpartition('@')
    if not at:
        return '***'
    if len(local) <= 2:
        return '*' * len(local) + '@' + domain
    return local[0] + '*' * (len(local) - 2) + local[-1] + '@' + domain""",
        ("len(local) <= 2", "len(local) < 2"),
        ("return '*' * len(local) + '@' + domain", "return '@'.join(['*' * len(local), domain])"),
        "mask_email('maria@example.com') == 'm***a@example.com' and mask_email('maria') == '***'",
    ),
    "Stockroom": Subject(
        """from collections import deque


class Stockroom:
    def __init__(self):
        self._lots = deque()

    def receive(self, units: int, unit_cost: int) -> None:
        if units > 0:
            self._lots.append((units, unit_cost))

    def issue(self, units: int) -> int:
        if units > sum(held for held, _ in self._lots):
            raise ValueError('not enough stock')
        cost = 0
        while units > 0:
            held, unit_cost = self._lots.popleft()
            taken = min(held, units)
            cost += taken * unit_cost
            units -= taken
            if held > taken:
                self._lots.appendleft((held - taken, unit_cost))
        return cost""",
        ("appendleft((held - taken", "append((held - taken"),
        ("sum(held for held, _ in self._lots)", "sum(lot[0] for lot in self._lots)"),
        "(s := Stockroom(), s.receive(5, 10), s.receive(5, 12), s.issue(7), s.issue(3))[3:] == (74, 36)",
    ),
    "parking_fee": Subject(
        """FREE_MINUTES = 15
HOURLY = 250
DAILY_CAP = 1800


def parking_fee(minutes: int, lost_ticket: bool = False) -> int:
    if lost_ticket:
        return 2 * DAILY_CAP
    if minutes <= FREE_MINUTES:
        return 0
    days, rest = divmod(minutes, 24 * 60)
    started_hours = (rest + 59) // 60
    return days * DAILY_CAP + min(started_hours * HOURLY, DAILY_CAP)""",
        ("(rest + 59) // 60", "rest // 60 + 1"),
        ("divmod(minutes, 24 * 60)", "divmod(minutes, 1440)"),
        "[parking_fee(n) for n in (10, 90, 700)] == [0, 500, 1800]",
    ),
    "course_grade": Subject(
        """CUTOFFS = [(90, 'A'), (80, 'B'), (70, 'C'), (60, 'D')]


def course_grade(quizzes, exam, drop_lowest=True):
    kept = list(quizzes)
    if drop_lowest and len(kept) > 1:
        kept.remove(min(kept))
    coursework = sum(kept) / len(kept) if kept else 0
    score = 0.4 * coursework + 0.6 * exam
    for cutoff, letter in CUTOFFS:
        if score >= cutoff:
            return letter
    return 'F'""",
        ("kept.remove(min(kept))", "kept = [quiz for quiz in kept if quiz != min(kept)]"),
        ("kept.remove(min(kept))", "del kept[kept.index(min(kept))]"),
        "course_grade([40, 90, 96], 91) == 'A' and course_grade([50], 55) == 'F'",
    ),
    "read_log_line": Subject(
        r"""import re

LINE = re.compile(r'(\d\d:\d\d:\d\d) (DEBUG|INFO|WARNING|ERROR) \[(.*?)\] (.*)')


def read_log_line(line: str) -> dict[str, str] | None:
    match = LINE.fullmatch(line.rstrip())
    if match is None:
        return None
    clock, level, logger, message = match.groups()
    return {'time': clock, 'level': level.lower(), 'logger': logger, 'message': message}""",
        ("(.*?)", "(.*)"),
        ("match.groups()", "match.group(1, 2, 3, 4)"),
        "read_log_line('09:15:02 INFO [billing] invoice sent')['logger'] == 'billing'",
    ),
    "text_table": Subject(
        r"""def _padded(cells, widths):
    return ' | '.join(str(cell).ljust(width) for cell, width in zip(cells, widths)).rstrip()


def text_table(headers, rows):
    widths = [len(header) for header in headers]
    for row in rows:
        for column, cell in enumerate(row[: len(headers)]):
            widths[column] = max(widths[column], len(str(cell)))
    rule = '-+-'.join('-' * width for width in widths)
    return '\n'.join([_padded(headers, widths), rule, *(_padded(row, widths) for row in rows)])""",
        ("max(widths[column], len(str(cell)))", "max(len(headers[column]), len(str(cell)))"),
        ("[len(header) for header in headers]", "list(map(len, headers))"),
    ),
    "resolve_link": Subject(
        """def resolve_link(page: str, link: str) -> str:
    if '://' in link or link.startswith('#'):
        return link
    folders = [] if link.startswith('/') else [part for part in page.split('/')[:-1] if part]
    for part in link.split('/'):
        if part == '..':
            folders = folders[:-1]
        elif part not in ('', '.'):
            folders.append(part)
    return '/' + '/'.join(folders)""",
        ("elif part not in ('', '.'):", "elif part:"),
        ("folders = folders[:-1]", "del folders[-1:]"),
        "resolve_link('/guide/setup/linux.html', '../faq.html') == '/guide/faq.html'",
    ),
    "unpaid_invoices": Subject(
        """from dataclasses import dataclass


@dataclass(frozen=True)
class Invoice:
    number: str
    cents: int


@dataclass(frozen=True)
class Payment:
    reference: str
    cents: int


def unpaid_invoices(invoices: list[Invoice], payments: list[Payment]) -> dict[str, int]:
    received = {}
    for payment in payments:
        received[payment.reference] = received.get(payment.reference, 0) + payment.cents
    outstanding = {}
    for invoice in invoices:
        left = invoice.cents - received.get(invoice.number, 0)
        if left > 0:
            outstanding[invoice.number] = left
    return outstanding""",
        ("outstanding[invoice.number] = left", "outstanding[invoice.number] = invoice.cents"),
        (
            "left = invoice.cents - received.get(invoice.number, 0)",
            "paid = received.get(invoice.number, 0)\n        left = invoice.cents - paid",
        ),
        "unpaid_invoices([Invoice('A1', 500), Invoice('A2', 900)], [Payment('A1', 500)]) == {'A2': 900}",
    ),
    "distance_between": Subject(
        """from math import asin, cos, radians, sin, sqrt
from typing import Literal

RADIUS = {'km': 6371.0, 'mi': 3958.8}


def distance_between(
    origin: tuple[float, float], destination: tuple[float, float], unit: Literal['km', 'mi'] = 'km'
) -> float:
    lat1, lon1 = map(radians, origin)
    lat2, lon2 = map(radians, destination)
    arc = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return round(2 * RADIUS[unit] * asin(sqrt(arc)), 1)""",
        ("cos(lat1) * cos(lat2)", "cos(lat1) * cos(lat1)"),
        ("2 * RADIUS[unit]", "RADIUS[unit] * 2"),
    ),
    "Poll": Subject(
        """class Poll:
    def __init__(self, choices=('yes', 'no')):
        self._counts = dict.fromkeys(choices, 0)
        self._ballots = {}

    def vote(self, voter, choice):
        if choice not in self._counts:
            raise KeyError(choice)
        earlier = self._ballots.get(voter)
        if earlier is not None:
            self._counts[earlier] -= 1
        self._ballots[voter] = choice
        self._counts[choice] += 1

    def results(self):
        return sorted(self._counts.items(), key=lambda entry: -entry[1])""",
        ("self._counts[earlier] -= 1", "self._counts[choice] -= 1"),
        ("key=lambda entry: -entry[1]", "key=lambda entry: entry[1], reverse=True"),
    ),
    "latency_buckets": Subject(
        """from bisect import bisect_left
from collections.abc import Iterable


def latency_buckets(millis: Iterable[int], bounds: tuple[int, ...] = (50, 200, 1000)) -> dict[str, int]:
    counts = [0] * (len(bounds) + 1)
    for sample in millis:
        counts[bisect_left(bounds, sample)] += 1
    labels = [f'<={bound}' for bound in bounds] + ['slower']
    return dict(zip(labels, counts))""",
        ("for sample in millis:", "for sample in sorted(set(millis)):"),
        ("dict(zip(labels, counts))", "{label: count for label, count in zip(labels, counts)}"),
        "latency_buckets([12, 50, 340, 2500]) == {'<=50': 2, '<=200': 0, '<=1000': 1, 'slower': 1}",
    ),
    "split_command": Subject(
        """def split_command(argv):
    options = {}
    operands = []
    words = iter(argv)
    for word in words:
        if word == '--':
            operands.extend(words)
        elif word.startswith('--no-'):
            options[word[5:]] = False
        elif word.startswith('--'):
            name, equals, value = word[2:].partition('=')
            options[name] = value if equals else True
        else:
            operands.append(word)
    return options, operands""",
        ("word[5:]", "word.lstrip('--no-')"),
        ("value if equals else True", "True if equals == '' else value"),
        "split_command(['--no-cache', '--jobs=4', 'src']) == ({'cache': False, 'jobs': '4'}, ['src'])",
    ),
    "cache_control": Subject(
        """def cache_control(path, *, signed_in=False, max_age=300, revalidate=False):
    if path.startswith('/api/'):
        return 'no-store'
    static = path.endswith(('.css', '.js', '.png', '.woff2'))
    directives = ['private' if signed_in and not static else 'public']
    directives.append(f'max-age={31536000 if static else max_age}')
    if static:
        directives.append('immutable')
    elif revalidate:
        directives.append('must-revalidate')
    return ', '.join(directives)""",
        ("'private' if signed_in and not static else", "'private' if signed_in else"),
        (
            "'private' if signed_in and not static else 'public'",
            "'public' if not signed_in or static else 'private'",
        ),
    ),
    "sessions": Subject(
        """from collections.abc import Iterator


def sessions(clicks: list[int], idle_seconds: int = 1800) -> Iterator[dict[str, int]]:
    visit: list[int] = []
    for second in sorted(clicks):
        if visit and second - visit[-1] > idle_seconds:
            yield _summary(visit)
            visit = []
        visit.append(second)
    if visit:
        yield _summary(visit)


def _summary(visit):
    return {'start': visit[0], 'length': visit[-1] - visit[0], 'clicks': len(visit)}""",
        ("second - visit[-1]", "second - visit[0]"),
        ("            visit = []\n", "            visit.clear()\n"),
    ),
}

TYPESCRIPT = {
    "counted": Subject(
        """const IRREGULAR = new Map([
  ["person", "people"],
  ["child", "children"],
]);

function plural(noun: string): string {
  const known = IRREGULAR.get(noun);
  if (known) return known;
  if (/[^aeiou]y$/.test(noun)) return noun.slice(0, -1) + "ies";
  return /(s|x|ch|sh)$/.test(noun) ? noun + "es" : noun + "s";
}

export function counted(count: number, noun: string): string {
  return `${count} ${count === 1 ? noun : plural(noun)}`;
}""",
        ("/[^aeiou]y$/.test(noun)", 'noun.endsWith("y")'),
        ('? noun + "es" : noun + "s"', "? `${noun}es` : `${noun}s`"),
        'counted(2, "reply") === "2 replies" && counted(3, "box") === "3 boxes"',
    ),
    "classNames": Subject(
        """export function classNames(...parts) {
  const names = [];
  for (const part of parts) {
    if (!part) continue;
    if (Array.isArray(part)) {
      const inner = classNames(...part);
      if (inner) names.push(inner);
    } else if (typeof part === "object") {
      names.push(...Object.keys(part).filter((name) => part[name]));
    } else {
      names.push(String(part));
    }
  }
  return names.join(" ");
}""",
        ("(name) => part[name]", "(name) => part[name] !== false"),
        ("if (inner) names", 'if (inner !== "") names'),
        'classNames("btn", null, ["wide"], { active: true, hidden: false }) === "btn wide active"',
    ),
    "RowSelection": Subject(
        """export class RowSelection {
  private chosen = new Set<number>();
  private anchor = 0;

  click(row: number): void {
    this.chosen = new Set([row]);
    this.anchor = row;
  }

  toggle(row: number): void {
    if (!this.chosen.delete(row)) this.chosen.add(row);
    this.anchor = row;
  }

  extendTo(row: number): void {
    const last = Math.max(this.anchor, row);
    for (let at = Math.min(this.anchor, row); at <= last; at++) this.chosen.add(at);
  }

  rows(): number[] {
    return [...this.chosen].sort((a, b) => a - b);
  }
}""",
        ("this.chosen.add(row);\n    this.anchor = row;", "this.chosen.add(row);"),
        (
            "if (!this.chosen.delete(row)) this.chosen.add(row);",
            "if (this.chosen.has(row)) this.chosen.delete(row);\n    else this.chosen.add(row);",
        ),
    ),
    "monthGrid": Subject(
        """export function monthGrid(year: number, month: number, weekStart: 0 | 1 = 1): (number | null)[][] {
  const firstWeekday = new Date(Date.UTC(year, month - 1, 1)).getUTCDay();
  const length = new Date(Date.UTC(year, month, 0)).getUTCDate();
  const blanks = (firstWeekday - weekStart + 7) % 7;
  const cells: (number | null)[] = Array.from({ length: blanks }, () => null);
  for (let day = 1; day <= length; day++) cells.push(day);
  const weeks: (number | null)[][] = [];
  while (cells.length > 0) weeks.push(cells.splice(0, 7));
  return weeks;
}""",
        ("(firstWeekday - weekStart + 7) % 7", "firstWeekday - weekStart"),
        ("while (cells.length > 0)", "while (cells.length)"),
        'monthGrid(2024, 5)[0].join() === ",,1,2,3,4,5"',
    ),
    "formatPhone": Subject(
        r"""export const formatPhone = (typed) => {
  let digits = typed.replace(/\D/g, "");
  if (digits.length === 11 && digits.startsWith("1")) digits = digits.slice(1);
  if (digits.length === 7) return `${digits.slice(0, 3)}-${digits.slice(3)}`;
  if (digits.length !== 10) return typed.trim();
  return `(${digits.slice(0, 3)}) ${digits.slice(3, 6)}-${digits.slice(6)}`;
};""",
        ("return typed.trim();", "return digits;"),
        (r"/\D/g", "/[^0-9]/g"),
        'formatPhone("+1 202.555.0143") === "(202) 555-0143" && formatPhone("411") === "411"',
    ),
    "nestComments": Subject(
        """interface Comment {
  id: number;
  parentId: number | null;
  body: string;
}
type Thread = Comment & { replies: Thread[] };

export function nestComments(comments: Comment[]): Thread[] {
  const byId = new Map<number, Thread>();
  for (const comment of comments) byId.set(comment.id, { ...comment, replies: [] });
  const roots: Thread[] = [];
  for (const thread of byId.values()) {
    const parent = thread.parentId === null ? undefined : byId.get(thread.parentId);
    if (parent) parent.replies.push(thread);
    else roots.push(thread);
  }
  return roots;
}""",
        ("else roots.push(thread);", "else if (thread.parentId === null) roots.push(thread);"),
        (
            "if (parent) parent.replies.push(thread);\n    else roots.push(thread);",
            "(parent ? parent.replies : roots).push(thread);",
        ),
        'nestComments([{ id: 1, parentId: null, body: "Hi" }, { id: 2, parentId: 1, body: "Hello" }])'
        "[0].replies[0].id === 2",
    ),
    "placeTooltip": Subject(
        """type Rect = { left: number; top: number; width: number; height: number };
type Extent = { width: number; height: number };

const GAP = 8;

export function placeTooltip(target: Rect, tip: Extent, viewport: Extent) {
  const centred = target.left + (target.width - tip.width) / 2;
  const left = Math.max(0, Math.min(centred, viewport.width - tip.width));
  const above = target.top - tip.height - GAP;
  if (above >= 0) return { left, top: above, side: "top" };
  return { left, top: target.top + target.height + GAP, side: "bottom" };
}""",
        ("target.top + target.height + GAP", "target.top + tip.height + GAP"),
        ("(target.width - tip.width) / 2", "(target.width - tip.width) * 0.5"),
        "placeTooltip({ left: 100, top: 200, width: 40, height: 20 }, { width: 80, height: 30 }, "
        "{ width: 800, height: 600 }).top === 162",
    ),
    "Toasts": Subject(
        """interface Toast {
  message: string;
  remaining: number;
}

export class Toasts {
  #shown: Toast[] = [];

  show(message: string, duration = 4000): void {
    const same = this.#shown.find((toast) => toast.message === message);
    if (same) same.remaining = duration;
    else this.#shown = [...this.#shown, { message, remaining: duration }].slice(-3);
  }

  tick(elapsed: number): void {
    for (const toast of this.#shown) toast.remaining -= elapsed;
    this.#shown = this.#shown.filter((toast) => toast.remaining > 0);
  }

  get messages(): string[] {
    return this.#shown.map((toast) => toast.message);
  }
}""",
        (".slice(-3)", ".slice(0, 3)"),
        ("map((toast) => toast.message)", "map(({ message }) => message)"),
    ),
    "scaleRecipe": Subject(
        """type Unit = "g" | "kg" | "ml" | "l" | "piece";
interface Ingredient {
  name: string;
  amount: number;
  unit: Unit;
}

function tidy(item: Ingredient): Ingredient {
  if (item.unit === "piece") return { ...item, amount: Math.ceil(item.amount) };
  if (item.amount >= 1000 && (item.unit === "g" || item.unit === "ml")) {
    return { ...item, amount: item.amount / 1000, unit: item.unit === "g" ? "kg" : "l" };
  }
  return item;
}

export function scaleRecipe(items: Ingredient[], serves: number, guests: number): Ingredient[] {
  return items.map((item) => tidy({ ...item, amount: (item.amount * guests) / serves }));
}""",
        ('unit: item.unit === "g" ? "kg" : "l"', 'unit: "kg"'),
        ('item.unit === "g" || item.unit === "ml"', '["g", "ml"].includes(item.unit)'),
        'scaleRecipe([{ name: "flour", amount: 500, unit: "g" }], 2, 6)[0].amount === 1.5',
    ),
    "sortRows": Subject(
        """function compare(a, b) {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

export function sortRows(rows, column, direction = "asc") {
  const sign = direction === "desc" ? -1 : 1;
  const filled = rows.filter((row) => row[column] != null);
  const blank = rows.filter((row) => row[column] == null);
  filled.sort((a, b) => sign * compare(a[column], b[column]));
  return [...filled, ...blank];
}""",
        ("row[column] == null", "row[column] === null"),
        ("[...filled, ...blank]", "filled.concat(blank)"),
        'sortRows([{ age: 30 }, { age: null }, { age: 41 }], "age", "desc").map((row) => row.age).join() '
        '=== "41,30,"',
    ),
    "uploadError": Subject(
        """interface Upload {
  name: string;
  bytes: number;
}
interface Rules {
  extensions?: string[];
  maxMegabytes?: number;
}

export function uploadError(file: Upload, rules: Rules = {}): string | null {
  const { extensions = ["jpg", "png", "pdf"], maxMegabytes = 5 } = rules;
  const dot = file.name.lastIndexOf(".");
  const extension = dot < 0 ? "" : file.name.slice(dot + 1).toLowerCase();
  if (!extensions.includes(extension)) return "unsupported type";
  if (file.bytes === 0) return "empty file";
  return file.bytes > maxMegabytes * 1024 * 1024 ? "too large" : null;
}""",
        ('lastIndexOf(".")', 'indexOf(".")'),
        ("maxMegabytes * 1024 * 1024", "maxMegabytes * 1_048_576"),
        'uploadError({ name: "scan.PDF", bytes: 2048 }) === null '
        '&& uploadError({ name: "notes.txt", bytes: 90 }) === "unsupported type"',
    ),
    "outline": Subject(
        r"""export function outline(markdown: string, depth = 3): { number: string; title: string }[] {
  const entries: { number: string; title: string }[] = [];
  const counters = [0, 0, 0, 0, 0, 0];
  for (const line of markdown.split("\n")) {
    const heading = /^(#{1,6}) +(.+)/.exec(line);
    if (!heading || heading[1].length > depth) continue;
    const level = heading[1].length;
    counters[level - 1] += 1;
    counters.fill(0, level);
    entries.push({ number: counters.slice(0, level).join("."), title: heading[2].trim() });
  }
  return entries;
}""",
        ("counters.fill(0, level);", "counters.fill(0, level + 1);"),
        ("/^(#{1,6}) +(.+)/.exec(line)", "line.match(/^(#{1,6}) +(.+)/)"),
        r'outline("# Setup\ntext\n## Linux\n## Mac\n# Usage").map((entry) => entry.number).join() '
        '=== "1,1.1,1.2,2"',
    ),
    "isDirty": Subject(
        """function same(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  if (Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  if (keys.length !== Object.keys(b).length) return false;
  return keys.every((key) => same(a[key], b[key]));
}

export function isDirty(saved, edited) {
  return !same(saved, edited);
}""",
        ("same(a[key], b[key])", "a[key] === b[key]"),
        ("keys.every((key) => same(a[key], b[key]))", "!keys.some((key) => !same(a[key], b[key]))"),
    ),
    "sendWithRetry": Subject(
        """interface Reply {
  status: number;
}

const transient = (status: number) => status === 429 || status >= 500;

export async function sendWithRetry(
  send: (attempt: number) => Promise<Reply>,
  maxAttempts = 3,
): Promise<{ status: number; attempts: number }> {
  let attempts = 1;
  let reply = await send(attempts);
  while (transient(reply.status) && attempts < maxAttempts) {
    attempts += 1;
    reply = await send(attempts);
  }
  return { status: reply.status, attempts };
}""",
        ("attempts < maxAttempts", "attempts <= maxAttempts"),
        ("attempts += 1;\n    reply = await send(attempts);", "reply = await send(++attempts);"),
    ),
    "seatsTogether": Subject(
        """export function seatsTogether(rows: boolean[][], party: number): string[] {
  for (const [row, taken] of rows.entries()) {
    let run: string[] = [];
    for (let seat = 0; seat < taken.length; seat++) {
      if (taken[seat]) {
        run = [];
        continue;
      }
      run.push(`${String.fromCharCode(65 + row)}${seat + 1}`);
      if (run.length === party) return run;
    }
  }
  return [];
}""",
        ("run = [];\n        continue;", "if (run.length > 0) break;\n        continue;"),
        ("`${String.fromCharCode(65 + row)}${seat + 1}`", "String.fromCharCode(65 + row) + (seat + 1)"),
    ),
}
