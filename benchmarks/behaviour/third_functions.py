"""A third set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "parse_duration": Subject(
        r"""import re

SECONDS = {'h': 3600, 'm': 60, 's': 1}


def parse_duration(text: str) -> int:
    total = 0
    for amount, unit in re.findall(r'(\d+)([hms])', text):
        total += int(amount) * SECONDS[unit]
    return total""",
        ("total += int", "total = int"),
        ("int(amount) * SECONDS[unit]", "SECONDS[unit] * int(amount, 10)"),
        "parse_duration('5m') == 300 and parse_duration('2h') == 7200",
    ),
    "ordinal": Subject(
        """def ordinal(n):
    if n % 100 in (11, 12, 13):
        return f'{n}th'
    suffix = {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')
    return f'{n}{suffix}'""",
        ("n % 100 in", "n in"),
        ("return f'{n}{suffix}'", "return '{}{}'.format(n, suffix)"),
        "[ordinal(n) for n in (1, 12, 23)] == ['1st', '12th', '23rd']",
    ),
    "busy_periods": Subject(
        """def busy_periods(meetings: list[tuple[int, int]]) -> list[tuple[int, int]]:
    periods = []
    for start, end in sorted(meetings):
        if periods and start <= periods[-1][1]:
            first, last = periods.pop()
            periods.append((first, max(last, end)))
        else:
            periods.append((start, end))
    return periods""",
        ("max(last, end)", "end"),
        (
            "periods.pop()\n            periods.append((first, max(last, end)))",
            "periods[-1]\n            periods[-1] = (first, max(last, end))",
        ),
        "busy_periods([(14, 15), (9, 11), (10, 12)]) == [(9, 12), (14, 15)]",
    ),
    "RecentCache": Subject(
        """from collections import OrderedDict


class RecentCache:
    def __init__(self, capacity: int = 3):
        self.capacity = capacity
        self._entries = OrderedDict()

    def put(self, key: str, value: str) -> None:
        self._entries[key] = value
        self._entries.move_to_end(key)
        if len(self._entries) > self.capacity:
            self._entries.popitem(last=False)

    def get(self, key: str) -> str | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key]""",
        ("return None\n        self._entries.move_to_end(key)", "return None"),
        ("self._entries.popitem(last=False)", "del self._entries[next(iter(self._entries))]"),
        "(c := RecentCache(1), c.put('a', 'x'), c.put('b', 'y'), c.get('a'), c.get('b'))[3:] == (None, 'y')",
    ),
    "split_bill": Subject(
        """def split_bill(cents: int, people: int) -> list[int]:
    if people < 1:
        raise ValueError('nobody to pay')
    share, extra = divmod(cents, people)
    return [share + (1 if seat < extra else 0) for seat in range(people)]""",
        ("1 if seat < extra else 0", "extra if seat == 0 else 0"),
        ("divmod(cents, people)", "cents // people, cents % people"),
        "split_bill(1000, 3) == [334, 333, 333]",
    ),
    "csv_line": Subject(
        r"""def _cell(value):
    text = '' if value is None else str(value)
    if any(mark in text for mark in ',"\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def csv_line(fields):
    return ','.join(_cell(field) for field in fields)""",
        ("'' if value is None else str(value)", "str(value or '')"),
        ("_cell(field) for field in fields", "[_cell(each) for each in fields]"),
        """csv_line(['a,b', None, 7]) == '"a,b",,7'""",
    ),
    "renewal_date": Subject(
        """import calendar
from datetime import date


def renewal_date(start: date, months: int = 1) -> date:
    index = start.month - 1 + months
    year = start.year + index // 12
    month = index % 12 + 1
    last_day = calendar.monthrange(year, month)[1]
    return date(year, month, min(start.day, last_day))""",
        ("monthrange(year, month)", "monthrange(start.year, month)"),
        ("last_day = calendar.monthrange(year, month)[1]", "_, last_day = calendar.monthrange(year, month)"),
        "renewal_date(date(2023, 1, 31)) == date(2023, 2, 28)",
    ),
    "can_move": Subject(
        """from enum import Enum


class Status(Enum):
    NEW = 'new'
    PAID = 'paid'
    SHIPPED = 'shipped'
    CANCELLED = 'cancelled'


_NEXT = {
    Status.NEW: (Status.PAID, Status.CANCELLED),
    Status.PAID: (Status.SHIPPED, Status.CANCELLED),
}


def can_move(current: Status, target: Status) -> bool:
    return target in _NEXT.get(current, ())""",
        ("(Status.SHIPPED, Status.CANCELLED)", "(Status.SHIPPED,)"),
        ("target in _NEXT.get(current, ())", "current in _NEXT and target in _NEXT[current]"),
    ),
    "flatten_config": Subject(
        """def flatten_config(config, prefix=''):
    flat = {}
    for key, value in config.items():
        name = f'{prefix}{key}'
        if isinstance(value, dict):
            flat.update(flatten_config(value, f'{name}.'))
        else:
            flat[name] = value
    return flat""",
        ("f'{name}.'", "f'{key}.'"),
        ("flat.update(flatten_config(value, f'{name}.'))", "flat |= flatten_config(value, name + '.')"),
        "flatten_config({'db': {'user': 'app'}, 'debug': True}) == {'db.user': 'app', 'debug': True}",
    ),
    "invoice_total": Subject(
        """from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal


@dataclass(frozen=True)
class Charge:
    amount: Decimal
    taxable: bool = True


def _to_cents(value):
    return value.quantize(Decimal('0.01'), rounding=ROUND_HALF_UP)


def invoice_total(charges: list[Charge], rate: Decimal = Decimal('0.2')) -> Decimal:
    net = sum((charge.amount for charge in charges), Decimal(0))
    taxed = sum((charge.amount for charge in charges if charge.taxable), Decimal(0))
    return _to_cents(net + taxed * rate)""",
        ("net + taxed * rate", "taxed * (1 + rate)"),
        ("return _to_cents(net + taxed * rate)", "tax = taxed * rate\n    return _to_cents(net + tax)"),
        "invoice_total([Charge(Decimal('10')), Charge(Decimal('2.50'))]) == Decimal('15.00')",
    ),
    "needs_upgrade": Subject(
        """def _parts(version):
    return tuple(int(part) for part in version.lstrip('v').split('.'))


def needs_upgrade(installed, latest):
    return _parts(installed) < _parts(latest)""",
        ("tuple(int(part) for part in version.lstrip('v').split('.'))", "version.lstrip('v').split('.')"),
        ("tuple(int(part) for part in version.lstrip", "tuple(int(piece, 10) for piece in version.lstrip"),
        "needs_upgrade('1.2.3', 'v1.3.0') and not needs_upgrade('2.0.0', '1.9.9')",
    ),
    "Throttle": Subject(
        """class Throttle:
    def __init__(self, limit=2, window=60):
        self.limit = limit
        self.window = window
        self._hits = {}

    def allow(self, user, now):
        recent = [at for at in self._hits.get(user, []) if now - at < self.window]
        permitted = len(recent) < self.limit
        if permitted:
            recent.append(now)
        self._hits[user] = recent
        return permitted""",
        ("if permitted:\n            recent.append(now)", "recent.append(now)"),
        ("self._hits.get(user, [])", "self._hits.get(user, ())"),
    ),
    "standings": Subject(
        """from typing import TypedDict


class Team(TypedDict):
    name: str
    won: int
    drawn: int


def standings(teams: list[Team]) -> list[str]:
    table = sorted(teams, key=lambda team: (-(3 * team['won'] + team['drawn']), team['name']))
    return [team['name'] for team in table]""",
        (
            "(-(3 * team['won'] + team['drawn']), team['name']))",
            "(3 * team['won'] + team['drawn'], team['name']), reverse=True)",
        ),
        ("table = sorted(teams, key=", "table = list(teams)\n    table.sort(key="),
    ),
    "read_settings": Subject(
        """def read_settings(text: str) -> dict[str, str]:
    settings = {}
    for line in text.splitlines():
        line = line.strip()
        if line.startswith('#') or '=' not in line:
            continue
        key, value = line.split('=', 1)
        settings[key.strip()] = value.strip()
    return settings""",
        ("line.split('=', 1)", "line.split('=')[:2]"),
        ("key, value = line.split('=', 1)", "key, _, value = line.partition('=')"),
    ),
    "find_products": Subject(
        """def find_products(products, *, query='', in_stock=False, max_price=None):
    found = []
    for product in products:
        if query.lower() not in product['name'].lower():
            continue
        if in_stock and not product.get('stock'):
            continue
        if max_price is not None and product['price'] > max_price:
            continue
        found.append(product['name'])
    return found""",
        ("product.get('stock'):\n            continue", "product.get('stock'):\n            break"),
        ("if in_stock and not product.get('stock'):", "if not (not in_stock or product.get('stock')):"),
    ),
}

TYPESCRIPT = {
    "playtime": Subject(
        """const two = (n: number) => String(n).padStart(2, "0");

export function playtime(seconds: number): string {
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor((seconds % 3600) / 60);
  const rest = two(Math.floor(seconds % 60));
  return hours > 0 ? `${hours}:${two(minutes)}:${rest}` : `${minutes}:${rest}`;
}""",
        ("(seconds % 3600) / 60", "seconds / 60"),
        ("`${minutes}:${rest}`", '[minutes, rest].join(":")'),
        'playtime(185) === "3:05"',
    ),
    "initials": Subject(
        r"""export function initials(fullName) {
  const words = fullName.trim().split(/\s+/);
  const last = words.length > 1 ? words[words.length - 1] : "";
  return (words[0].charAt(0) + last.charAt(0)).toUpperCase();
}""",
        ("words[words.length - 1]", "words[1]"),
        ("words[words.length - 1]", "words.at(-1)"),
        'initials("ada lovelace") === "AL" && initials("Cher") === "C"',
    ),
    "Basket": Subject(
        """export class Basket {
  #quantities = new Map<string, number>();

  add(sku: string, quantity = 1): void {
    this.#quantities.set(sku, (this.#quantities.get(sku) ?? 0) + quantity);
  }

  remove(sku: string): boolean {
    return this.#quantities.delete(sku);
  }

  get units(): number {
    let count = 0;
    for (const each of this.#quantities.values()) count += each;
    return count;
  }
}""",
        ("(this.#quantities.get(sku) ?? 0) + quantity", "quantity"),
        (
            "for (const each of this.#quantities.values()) count += each;",
            "for (const [, each] of this.#quantities) count = count + each;",
        ),
    ),
    "Draft": Subject(
        """export class Draft {
  text = "";
  private past: string[] = [];
  private future: string[] = [];

  edit(text: string): void {
    this.past.push(this.text);
    this.future = [];
    this.text = text;
  }

  undo(): string {
    if (this.past.length > 0) {
      this.future.push(this.text);
      this.text = this.past.pop()!;
    }
    return this.text;
  }

  redo(): string {
    if (this.future.length > 0) {
      this.past.push(this.text);
      this.text = this.future.pop()!;
    }
    return this.text;
  }
}""",
        ("    this.future = [];\n", ""),
        ("this.past.length > 0", "this.past.length !== 0"),
    ),
    "todos": Subject(
        """interface Todo {
  id: number;
  title: string;
  done: boolean;
}
type Action = { type: "add"; title: string } | { type: "toggle"; id: number } | { type: "clear" };

export function todos(state: Todo[], action: Action): Todo[] {
  switch (action.type) {
    case "add": {
      const id = Math.max(0, ...state.map((todo) => todo.id)) + 1;
      return [...state, { id, title: action.title, done: false }];
    }
    case "toggle":
      return state.map((todo) => (todo.id === action.id ? { ...todo, done: !todo.done } : todo));
    case "clear":
      return state.filter((todo) => !todo.done);
    default:
      return state;
  }
}""",
        ("Math.max(0, ...state.map((todo) => todo.id)) + 1", "state.length + 1"),
        (
            "todo.id === action.id ? { ...todo, done: !todo.done } : todo",
            "todo.id !== action.id ? todo : { ...todo, done: !todo.done }",
        ),
        'todos([{ id: 1, title: "wash", done: false }], { type: "add", title: "dry" })[1].id === 2',
    ),
    "luhn": Subject(
        r"""function doubled(digit: number): number {
  return digit > 4 ? digit * 2 - 9 : digit * 2;
}

export function luhn(card: string): boolean {
  const plain = card.replace(/[ -]/g, "");
  if (!/^\d{13,19}$/.test(plain)) return false;
  const digits = [...plain].map(Number).reverse();
  const total = digits.reduce((sum, digit, at) => sum + (at % 2 === 1 ? doubled(digit) : digit), 0);
  return total % 10 === 0;
}""",
        ("digit > 4", "digit > 5"),
        ("digit > 4 ? digit * 2 - 9 : digit * 2", "digit * 2 - (digit >= 5 ? 9 : 0)"),
        'luhn("4242 4242 4242 4242") && !luhn("4242 4242 4242 4241")',
    ),
    "byline": Subject(
        """interface Options {
  shown?: number;
  word?: string;
}

export function byline(names: string[], { shown = 3, word = "and" }: Options = {}): string {
  const parts = names.slice(0, shown);
  const hidden = names.length - parts.length;
  if (hidden > 0) parts.push(`${hidden} more`);
  if (parts.length < 2) return parts.join("");
  return `${parts.slice(0, -1).join(", ")} ${word} ${parts[parts.length - 1]}`;
}""",
        ("parts[parts.length - 1]", "names[names.length - 1]"),
        ("parts.slice(0, -1)", "parts.slice(0, parts.length - 1)"),
        'byline(["Ann", "Bo", "Cy"]) === "Ann, Bo and Cy"',
    ),
    "hex": Subject(
        """function channel(value: number): string {
  const clamped = Math.min(255, Math.max(0, Math.round(value)));
  return clamped.toString(16).padStart(2, "0");
}

export const hex = ([red, green, blue]: [number, number, number]): string =>
  `#${channel(red)}${channel(green)}${channel(blue)}`;""",
        ("padStart", "padEnd"),
        (
            "`#${channel(red)}${channel(green)}${channel(blue)}`",
            '"#" + [red, green, blue].map((each) => channel(each)).join("")',
        ),
        'hex([255, 128, 0]) === "#ff8000"',
    ),
    "breadcrumbs": Subject(
        """export function breadcrumbs(path) {
  const segments = path.split("?")[0].split("/").filter(Boolean);
  return segments.map((segment, at) => ({
    label: segment.replaceAll("-", " "),
    href: "/" + segments.slice(0, at + 1).join("/"),
  }));
}""",
        ('path.split("?")[0].split("/")', 'path.split("/")'),
        ("filter(Boolean)", 'filter((segment) => segment !== "")'),
        'breadcrumbs("/help/getting-started")[1].href === "/help/getting-started"',
    ),
    "headcount": Subject(
        """interface Employee {
  name: string;
  contractor?: boolean;
  reports?: Employee[];
}

export function headcount(lead: Employee): number {
  let count = lead.contractor ? 0 : 1;
  for (const report of lead.reports ?? []) count += headcount(report);
  return count;
}""",
        ("let count = lead.contractor ? 0 : 1;", "if (lead.contractor) return 0;\n  let count = 1;"),
        ("lead.contractor ? 0 : 1", "Number(!lead.contractor)"),
        'headcount({ name: "Ann", reports: [{ name: "Bo" }, { name: "Cy", contractor: true }] }) === 2',
    ),
    "parseCookies": Subject(
        """export function parseCookies(header: string | undefined): Map<string, string> {
  const cookies = new Map<string, string>();
  for (const pair of (header ?? "").split(";")) {
    const at = pair.indexOf("=");
    if (at < 0) continue;
    cookies.set(pair.slice(0, at).trim(), pair.slice(at + 1).trim());
  }
  return cookies;
}""",
        ("pair.slice(0, at).trim()", "pair.slice(0, at)"),
        ("at < 0", "at === -1"),
    ),
    "available": Subject(
        """type Stay = { arrive: Date; leave: Date };

function clash(a: Stay, b: Stay): boolean {
  return a.arrive < b.leave && b.arrive < a.leave;
}

export function available(booked: Stay[], wanted: Stay): boolean {
  return !booked.some((stay) => clash(stay, wanted));
}""",
        ("b.arrive < a.leave", "b.leave <= a.leave"),
        ("!booked.some((stay) => clash(stay, wanted))", "booked.every((stay) => !clash(stay, wanted))"),
        '!available([{ arrive: new Date("2024-05-01"), leave: new Date("2024-05-08") }], '
        '{ arrive: new Date("2024-05-03"), leave: new Date("2024-05-05") })',
    ),
    "moveItem": Subject(
        """export function moveItem<T>(list: readonly T[], from: number, to: number): T[] {
  const next = [...list];
  if (from < 0 || from >= next.length) return next;
  const [item] = next.splice(from, 1);
  next.splice(to, 0, item);
  return next;
}""",
        ("next.splice(to, 0, item)", "next.splice(to > from ? to - 1 : to, 0, item)"),
        ("const [item] = next.splice(from, 1);", "const item = next.splice(from, 1)[0];"),
    ),
    "problems": Subject(
        r"""export function problems(form) {
  const errors = [];
  if (!/^\S+@\S+\.\S+$/.test(form.email ?? "")) errors.push("email");
  if ((form.password ?? "").length < 8) errors.push("password");
  if (form.password !== form.confirmation) errors.push("confirmation");
  if (!form.acceptedTerms) errors.push("terms");
  return errors;
}""",
        ("if (!form.acceptedTerms)", "else if (!form.acceptedTerms)"),
        ('if (!form.acceptedTerms) errors.push("terms");', 'form.acceptedTerms || errors.push("terms");'),
        'problems({ email: "ann", password: "long enough", confirmation: "long enough" }).join() '
        '=== "email,terms"',
    ),
    "inBatches": Subject(
        """export async function inBatches<T, R>(
  jobs: T[],
  run: (job: T) => Promise<R>,
  width: 1 | 2 | 4 | 8 = 4,
): Promise<R[]> {
  let results: R[] = [];
  for (let at = 0; at < jobs.length; at += width) {
    const batch = await Promise.all(jobs.slice(at, at + width).map((job) => run(job)));
    results = [...results, ...batch];
  }
  return results;
}""",
        ("jobs.slice(at, at + width)", "jobs.slice(at, width)"),
        ("[...results, ...batch]", "results.concat(batch)"),
    ),
}
