"""A fourth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "income_tax": Subject(
        """BANDS = [(12_000, 0), (50_000, 20), (125_000, 40), (None, 45)]


def income_tax(income: int) -> int:
    owed = 0
    lower = 0
    for upper, percent in BANDS:
        top = income if upper is None else min(income, upper)
        if top <= lower:
            break
        owed += (top - lower) * percent // 100
        lower = top
    return owed""",
        ("lower = top", "lower += top"),
        (
            "income if upper is None else min(income, upper)",
            "min(income, upper) if upper is not None else income",
        ),
        "income_tax(9_000) == 0 and income_tax(30_000) == 3_600",
    ),
    "wrap_message": Subject(
        """def wrap_message(message, columns=40):
    lines = []
    current = ''
    for word in message.split():
        if current and len(current) + 1 + len(word) > columns:
            lines.append(current)
            current = word
        else:
            current = f'{current} {word}' if current else word
    if current:
        lines.append(current)
    return lines""",
        ("len(current) + 1 + len(word)", "len(current + word)"),
        ("    if current:\n        lines.append(current)\n", "    lines += [current] if current else []\n"),
        "wrap_message('your parcel has shipped', 12) == ['your parcel', 'has shipped']",
    ),
    "in_quiet_hours": Subject(
        """from datetime import datetime, time


def in_quiet_hours(moment: datetime, start: time = time(22), end: time = time(7)) -> bool:
    clock = moment.time()
    if start <= end:
        return start <= clock < end
    return clock >= start or clock < end""",
        ("clock >= start or clock < end", "clock.hour >= start.hour or clock.hour <= end.hour"),
        ("return start <= clock < end", "return start <= clock and clock < end"),
        "in_quiet_hours(datetime(2024, 3, 1, 23, 30)) and not in_quiet_hours(datetime(2024, 3, 1, 12))",
    ),
    "Workshop": Subject(
        """class Workshop:
    def __init__(self, seats: int = 2):
        self.seats = seats
        self.attending: list[str] = []
        self.waiting: list[str] = []

    def join(self, name: str) -> str:
        if name not in self.attending and name not in self.waiting:
            full = len(self.attending) >= self.seats
            (self.waiting if full else self.attending).append(name)
        return 'confirmed' if name in self.attending else 'waiting'

    def leave(self, name: str) -> None:
        if name in self.waiting:
            self.waiting.remove(name)
        elif name in self.attending:
            self.attending.remove(name)
            if self.waiting:
                self.attending.append(self.waiting.pop(0))""",
        ("self.waiting.pop(0)", "self.waiting[0]"),
        (
            "name not in self.attending and name not in self.waiting",
            "not (name in self.attending or name in self.waiting)",
        ),
        "(w := Workshop(1), w.join('ann'), w.join('bo'), w.leave('ann'), w.attending)[-1] == ['bo']",
    ),
    "install_order": Subject(
        """def _visit(name, requires, seen, order):
    if name in seen:
        return
    seen.add(name)
    for needed in requires.get(name, []):
        _visit(needed, requires, seen, order)
    order.append(name)


def install_order(requires: dict[str, list[str]]) -> list[str]:
    seen, order = set(), []
    for name in sorted(requires):
        _visit(name, requires, seen, order)
    return order""",
        ("if name in seen:", "if name in seen or name not in requires:"),
        ("seen, order = set(), []", "seen = set()\n    order = []"),
        "install_order({'app': ['db', 'log'], 'db': ['log'], 'log': []}) == ['log', 'db', 'app']",
    ),
    "smooth": Subject(
        """def smooth(readings: list[float], window: int = 3) -> list[float]:
    if window < 1:
        raise ValueError('window must be positive')
    averages = []
    for at in range(len(readings)):
        recent = readings[max(0, at - window + 1) : at + 1]
        averages.append(round(sum(recent) / len(recent), 2))
    return averages""",
        ("sum(recent) / len(recent)", "sum(recent) / window"),
        (
            "averages.append(round(sum(recent) / len(recent), 2))",
            "mean = sum(recent) / len(recent)\n        averages.append(round(mean, 2))",
        ),
        "smooth([1.0, 2.0, 3.0, 7.0])[-1] == 4.0",
    ),
    "free_filename": Subject(
        """from posixpath import splitext


def free_filename(filename, taken):
    stem, extension = splitext(filename)
    candidate = filename
    copy = 1
    while candidate in taken:
        copy += 1
        candidate = f'{stem} ({copy}){extension}'
    return candidate""",
        ("while candidate in taken:", "if candidate in taken:"),
        ("copy += 1", "copy = copy + 1"),
        "free_filename('notes.txt', {'notes.txt'}) == 'notes (2).txt'",
    ),
    "pages_to_print": Subject(
        """def pages_to_print(selection: str, page_count: int) -> list[int]:
    if not selection.strip():
        return list(range(1, page_count + 1))
    pages = set()
    for part in selection.split(','):
        first, dash, last = part.strip().partition('-')
        stop = int(last or page_count) if dash else int(first)
        pages.update(range(int(first), min(stop, page_count) + 1))
    return sorted(pages)""",
        ("int(last or page_count) if dash else int(first)", "int(last or first)"),
        ("list(range(1, page_count + 1))", "[*range(1, page_count + 1)]"),
        "pages_to_print('1-3, 7', 10) == [1, 2, 3, 7]",
    ),
    "Breaker": Subject(
        """class Breaker:
    def __init__(self, threshold=3):
        self.threshold = threshold
        self._failures = 0
        self._open = False

    def record(self, succeeded):
        if succeeded:
            self._failures = 0
            self._open = False
            return
        self._failures += 1
        if self._failures >= self.threshold:
            self._open = True

    def state(self):
        return 'open' if self._open else 'closed'""",
        ("if succeeded:\n            self._failures = 0\n", "if succeeded:\n"),
        ("'open' if self._open else 'closed'", "'closed' if not self._open else 'open'"),
    ),
    "redact": Subject(
        """SENSITIVE = {'password', 'token', 'card_number'}


def redact(payload):
    if isinstance(payload, list):
        return [redact(entry) for entry in payload]
    if not isinstance(payload, dict):
        return payload
    return {
        key: '***' if str(key).lower() in SENSITIVE else redact(value)
        for key, value in payload.items()
    }""",
        ("str(key).lower() in SENSITIVE", "key in SENSITIVE"),
        ("[redact(entry) for entry in payload]", "list(map(redact, payload))"),
        "redact({'users': [{'id': 1, 'password': 'x'}]}) == {'users': [{'id': 1, 'password': '***'}]}",
    ),
    "audit_changes": Subject(
        """from typing import Any


def audit_changes(before: dict[str, Any], after: dict[str, Any], *, ignore=('updated_at',)):
    changes = {}
    for field in sorted(before.keys() | after.keys()):
        old, new = before.get(field), after.get(field)
        if field not in ignore and old != new:
            changes[field] = {'from': old, 'to': new}
    return changes""",
        ("sorted(before.keys() | after.keys())", "sorted(after)"),
        ("{'from': old, 'to': new}", "dict([('from', old), ('to', new)])"),
    ),
    "can_edit": Subject(
        """from dataclasses import dataclass, field


@dataclass
class Member:
    id: int
    moderator: bool = False


@dataclass
class Article:
    author_id: int
    locked: bool = False
    editor_ids: list[int] = field(default_factory=list)


def can_edit(member: Member, article: Article) -> bool:
    if member.moderator:
        return True
    return not article.locked and (member.id == article.author_id or member.id in article.editor_ids)""",
        (
            "(member.id == article.author_id or member.id in article.editor_ids)",
            "member.id == article.author_id or member.id in article.editor_ids",
        ),
        ("return not article.locked and (", "if article.locked:\n        return False\n    return ("),
        "can_edit(Member(1), Article(1)) and not can_edit(Member(1), Article(1, locked=True))",
    ),
    "hexdump": Subject(
        """def _shown(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 else '.'


def hexdump(data: bytes, per_row: int = 8) -> list[str]:
    rows = []
    for offset in range(0, len(data), per_row):
        piece = data[offset : offset + per_row]
        codes = piece.hex(' ').ljust(per_row * 3 - 1)
        text = ''.join(_shown(byte) for byte in piece)
        rows.append(f'{offset:04x}  {codes}  {text}')
    return rows""",
        ("{offset:04x}", "{offset:04}"),
        ("''.join(_shown(byte) for byte in piece)", "''.join(map(_shown, piece))"),
    ),
    "revenue_by_region": Subject(
        """from collections import defaultdict


def revenue_by_region(orders):
    totals = defaultdict(int)
    for order in orders:
        if order.get('status') == 'void':
            continue
        amount = order['unit_price'] * order.get('quantity', 1)
        totals[order.get('region', 'other')] += amount - order.get('coupon', 0)
    return dict(totals)""",
        (
            "order['unit_price'] * order.get('quantity', 1)\n"
            "        totals[order.get('region', 'other')] += amount - order.get('coupon', 0)",
            "order['unit_price'] - order.get('coupon', 0)\n"
            "        totals[order.get('region', 'other')] += amount * order.get('quantity', 1)",
        ),
        ("return dict(totals)", "return {region: total for region, total in totals.items()}"),
    ),
    "postal_label": Subject(
        r"""from typing import NamedTuple, Optional


class Address(NamedTuple):
    recipient: str
    street: str
    city: str
    postcode: str
    country: str = 'US'
    unit: Optional[str] = None


def postal_label(address: Address, sender_country: str = 'US') -> str:
    lines = [address.recipient, address.unit, address.street]
    if address.country in ('DE', 'FR', 'NL'):
        lines.append(f'{address.postcode} {address.city}')
    else:
        lines.append(f'{address.city} {address.postcode}')
    if address.country != sender_country:
        lines.append(address.country)
    return '\n'.join(line for line in lines if line)""",
        ("address.country != sender_country", "address.country != 'US'"),
        ("line for line in lines if line", "filter(None, lines)"),
    ),
}

TYPESCRIPT = {
    "pager": Subject(
        """export function pager(current: number, total: number, span = 5): number[] {
  const half = Math.floor(span / 2);
  const first = Math.max(1, Math.min(current - half, total - span + 1));
  const count = Math.min(span, total);
  return Array.from({ length: count }, (_, step) => first + step);
}""",
        ("Math.min(current - half, total - span + 1)", "current - half"),
        ("Math.min(span, total)", "Math.min(total, span)"),
        'pager(1, 20).join() === "1,2,3,4,5" && pager(10, 20).join() === "8,9,10,11,12"',
    ),
    "ago": Subject(
        """const STEPS: [string, number][] = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

export function ago(then: Date, now: Date): string {
  const elapsed = now.getTime() - then.getTime();
  for (const [unit, length] of STEPS) {
    const count = Math.floor(elapsed / length);
    if (count >= 1) return `${count} ${unit}${count === 1 ? "" : "s"} ago`;
  }
  return "just now";
}""",
        ("Math.floor(elapsed / length)", "Math.round(elapsed / length)"),
        ('count === 1 ? "" : "s"', 'count > 1 ? "s" : ""'),
        'ago(new Date("2024-06-01T09:00:00Z"), new Date("2024-06-01T12:00:00Z")) === "3 hours ago"',
    ),
    "snake": Subject(
        r"""export const snake = (name) =>
  name
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/[\s-]+/g, "_")
    .toLowerCase();""",
        ("/([a-z0-9])([A-Z])/g", "/(.)([A-Z])/g"),
        ('"$1_$2"', "(_, left, right) => `${left}_${right}`"),
        'snake("createdAt") === "created_at" && snake("first-name") === "first_name"',
    ),
    "Emitter": Subject(
        """type Listener = (payload: unknown) => void;

export class Emitter {
  private listeners = new Map<string, Listener[]>();

  on(event: string, listener: Listener): void {
    this.listeners.set(event, [...(this.listeners.get(event) ?? []), listener]);
  }

  off(event: string, listener: Listener): void {
    const known = this.listeners.get(event);
    if (!known) return;
    this.listeners.set(event, known.filter((each) => each !== listener));
  }

  emit(event: string, payload?: unknown): number {
    const called = this.listeners.get(event) ?? [];
    for (const listener of called) listener(payload);
    return called.length;
  }
}""",
        (
            "this.listeners.set(event, known.filter((each) => each !== listener));",
            "this.listeners.delete(event);",
        ),
        ("if (!known) return;", "if (known === undefined) return;"),
    ),
    "Carousel": Subject(
        """export class Carousel {
  #slides: string[];
  #index = 0;

  constructor(slides: string[]) {
    this.#slides = [...slides];
  }

  next(): string | undefined {
    return this.#move(1);
  }

  previous(): string | undefined {
    return this.#move(-1);
  }

  #move(step: number): string | undefined {
    const count = this.#slides.length;
    if (count === 0) return undefined;
    this.#index = (this.#index + step + count) % count;
    return this.#slides[this.#index];
  }
}""",
        ("this.#index + step + count", "this.#index + step"),
        ("return this.#slides[this.#index];", "return this.#slides.at(this.#index);"),
    ),
    "highlight": Subject(
        """export function highlight(text: string, term: string, tag = "mark"): string {
  const at = term ? text.toLowerCase().indexOf(term.toLowerCase()) : -1;
  if (at === -1) return text;
  const end = at + term.length;
  return `${text.slice(0, at)}<${tag}>${text.slice(at, end)}</${tag}>${text.slice(end)}`;
}""",
        ("${text.slice(at, end)}", "${term}"),
        ("at === -1", "at < 0"),
        'highlight("red wool scarf", "wool") === "red <mark>wool</mark> scarf"',
    ),
    "route": Subject(
        """const pieces = (path: string) => path.split("/").filter((piece) => piece !== "");

export function route(pattern: string, path: string): Record<string, string> | null {
  const wanted = pieces(pattern);
  const given = pieces(path);
  if (wanted.length !== given.length) return null;
  const params: Record<string, string> = {};
  for (const [at, piece] of wanted.entries()) {
    if (piece.startsWith(":")) params[piece.slice(1)] = given[at];
    else if (piece !== given[at]) return null;
  }
  return params;
}""",
        ("wanted.length !== given.length", "wanted.length > given.length"),
        ('piece.startsWith(":")', 'piece[0] === ":"'),
        'route("/users/:id", "/users/7")?.id === "7" && route("/users/:id", "/users") === null',
    ),
    "thumbnail": Subject(
        """interface Size {
  width: number;
  height: number;
}

export function thumbnail(image: Size, frame: Size, options: { enlarge?: boolean } = {}): Size {
  let scale = Math.min(frame.width / image.width, frame.height / image.height);
  if (!options.enlarge) scale = Math.min(scale, 1);
  return { width: Math.round(image.width * scale), height: Math.round(image.height * scale) };
}""",
        ("frame.height / image.height", "frame.width / image.height"),
        (
            "if (!options.enlarge) scale = Math.min(scale, 1);",
            "if (!options.enlarge && scale > 1) scale = 1;",
        ),
        "thumbnail({ width: 800, height: 600 }, { width: 200, height: 200 }).height === 150",
    ),
    "ratingSummary": Subject(
        """export function ratingSummary(reviews) {
  const stars = [0, 0, 0, 0, 0];
  let sum = 0;
  let counted = 0;
  for (const review of reviews) {
    if (review.hidden || !review.rating) continue;
    stars[review.rating - 1] += 1;
    sum += review.rating;
    counted += 1;
  }
  return { stars, average: counted ? Math.round((sum / counted) * 10) / 10 : null };
}""",
        ("sum / counted", "sum / reviews.length"),
        ("counted += 1;", "counted++;"),
    ),
    "money": Subject(
        r"""const SYMBOLS = { USD: "$", EUR: "€", JPY: "¥" } as const;

function grouped(digits: string): string {
  return digits.replace(/\B(?=(\d{3})+$)/g, ",");
}

export function money(minor: number, currency: keyof typeof SYMBOLS = "USD"): string {
  const places = currency === "JPY" ? 0 : 2;
  const [whole, fraction] = (Math.abs(minor) / 10 ** places).toFixed(places).split(".");
  const amount = fraction ? `${grouped(whole)}.${fraction}` : grouped(whole);
  return `${minor < 0 ? "-" : ""}${SYMBOLS[currency]}${amount}`;
}""",
        ("10 ** places", "100"),
        (
            "fraction ? `${grouped(whole)}.${fraction}` : grouped(whole)",
            'grouped(whole) + (fraction ? "." + fraction : "")',
        ),
        'money(123456) === "$1,234.56" && money(-250, "EUR") === "-€2.50"',
    ),
    "upsert": Subject(
        """export function upsert<T extends { id: number }>(rows: readonly T[], row: T): T[] {
  const at = rows.findIndex((each) => each.id === row.id);
  if (at < 0) return [...rows, row];
  const next = rows.slice();
  next[at] = { ...rows[at], ...row };
  return next;
}""",
        ("at < 0", "at <= 0"),
        ("{ ...rows[at], ...row }", "{ ...next[at], ...row }"),
        "upsert([{ id: 1 }, { id: 2 }], { id: 2 }).length === 2 && upsert([], { id: 3 }).length === 1",
    ),
    "pickLanguage": Subject(
        """function preference(entry: string) {
  const [tag, weight = "1"] = entry.trim().split(";q=");
  return { language: tag.split("-")[0].toLowerCase(), weight: Number(weight) };
}

export function pickLanguage(acceptLanguage: string, supported: string[] = ["en", "de", "fr"]): string {
  const ranked = acceptLanguage.split(",").map(preference).sort((a, b) => b.weight - a.weight);
  const match = ranked.find((each) => supported.includes(each.language));
  return match ? match.language : supported[0];
}""",
        ('weight = "1"', 'weight = "0"'),
        ("match ? match.language : supported[0]", "match?.language ?? supported[0]"),
    ),
    "collectPages": Subject(
        """interface Page<T> {
  items: T[];
  next?: string;
}

export async function collectPages<T>(
  load: (cursor?: string) => Promise<Page<T>>,
  limit = 100,
): Promise<T[]> {
  const all: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await load(cursor);
    all.push(...page.items);
    cursor = page.next;
  } while (cursor && all.length < limit);
  return all.slice(0, limit);
}""",
        ("return all.slice(0, limit);", "return all;"),
        ("cursor && all.length < limit", "Boolean(cursor) && limit > all.length"),
    ),
    "fill": Subject(
        r"""function lookup(values, path) {
  return path.split(".").reduce((found, key) => found?.[key], values);
}

export function fill(template, values) {
  return template.replace(/\{\{\s*([\w.]+)\s*\}\}/g, (placeholder, path) => {
    const value = lookup(values, path);
    return value === undefined ? placeholder : String(value);
  });
}""",
        ("found?.[key]", "found[key]"),
        (
            "return value === undefined ? placeholder : String(value);",
            "if (value === undefined) return placeholder;\n    return String(value);",
        ),
        'fill("Hi {{ user.name }}, {{gift}}", { user: { name: "Ann" } }) === "Hi Ann, {{gift}}"',
    ),
    "streak": Subject(
        """export function streak(minutesPerDay: number[], goal = 30): { current: number; longest: number } {
  let current = 0;
  let longest = 0;
  for (const minutes of minutesPerDay) {
    if (minutes >= goal) {
      current += 1;
    } else {
      longest = Math.max(longest, current);
      current = 0;
    }
  }
  return { current, longest: Math.max(longest, current) };
}""",
        ("{ current, longest: Math.max(longest, current) }", "{ current, longest }"),
        ("longest = Math.max(longest, current);", "if (current > longest) longest = current;"),
        "streak([30, 45, 60, 10, 40]).longest === 3",
    ),
}
