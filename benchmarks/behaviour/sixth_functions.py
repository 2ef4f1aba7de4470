"""A sixth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "late_fee": Subject(
        '''\
GRACE_DAYS = 3
DAILY_CENTS = 25


def late_fee(days_overdue: int, replacement_cents: int) -> int:
    """The fine for a library book, never more than a new copy costs."""
    if days_overdue <= GRACE_DAYS:
        return 0
    fee = days_overdue * DAILY_CENTS
    return min(fee, replacement_cents)''',
        ("days_overdue <= GRACE_DAYS", "days_overdue < GRACE_DAYS"),
        (
            "return min(fee, replacement_cents)",
            "return fee if fee <= replacement_cents else replacement_cents",
        ),
        "late_fee(10, 2000) == 250",
    ),
    "parse_env": Subject(
        """\
def parse_env(text: str) -> dict[str, str]:
    values = {}
    for line in text.splitlines():
        line = line.strip()
        if not line or line.startswith("#") or "=" not in line:
            continue
        key, value = line.split("=", 1)
        values[key.strip()] = value.strip().strip('"')
    return values""",
        ('line.split("=", 1)', 'line.split("=")[:2]'),
        ('key, value = line.split("=", 1)', 'key, _, value = line.partition("=")'),
        'parse_env("PORT=80") == {"PORT": "80"}',
    ),
    "league_table": Subject(
        """\
def league_table(matches):
    points = {}
    for match in matches:
        home, away = match["home"], match["away"]
        points.setdefault(home, 0)
        points.setdefault(away, 0)
        if match["home_goals"] == match["away_goals"]:
            points[home] += 1
            points[away] += 1
        else:
            points[home if match["home_goals"] > match["away_goals"] else away] += 3
    return sorted(points.items(), key=lambda row: (-row[1], row[0]))""",
        ("key=lambda row: (-row[1], row[0])", "key=lambda row: row[1], reverse=True"),
        ("points.setdefault(home, 0)", "points[home] = points.get(home, 0)"),
        'league_table([{"home": "Ajax", "away": "PSV", "home_goals": 2, "away_goals": 0}])[0] == ("Ajax", 3)',
    ),
    "Thermostat": Subject(
        """\
class Thermostat:
    def __init__(self, target: float, band: float = 0.5) -> None:
        self.target = target
        self.band = band
        self.heating = False

    def update(self, temperature: float) -> bool:
        if temperature < self.target - self.band:
            self.heating = True
        elif temperature > self.target + self.band:
            self.heating = False
        return self.heating""",
        ("elif temperature > self.target + self.band:", "else:"),
        ("if temperature < self.target - self.band:", "if self.target - self.band > temperature:"),
        "Thermostat(20).update(17) is True",
    ),
    "valid_isbn": Subject(
        """\
def valid_isbn(code: str) -> bool:
    chars = code.replace("-", "").replace(" ", "").upper()
    if len(chars) != 10 or not chars[:9].isdecimal():
        return False
    if chars[9] != "X" and not chars[9].isdecimal():
        return False
    digits = [10 if char == "X" else int(char) for char in chars]
    return sum((10 - i) * digit for i, digit in enumerate(digits)) % 11 == 0""",
        ('.replace(" ", "").upper()', '.replace(" ", "")'),
        (
            "(10 - i) * digit for i, digit in enumerate(digits)",
            "w * d for w, d in zip(range(10, 0, -1), digits)",
        ),
        'valid_isbn("0-306-40615-2")',
    ),
    "scale_recipe": Subject(
        """\
def scale_recipe(ingredients, serves, wanted):
    factor = wanted / serves
    scaled = []
    for item in ingredients:
        amount = item.get("amount")
        if amount is not None:
            amount = round(amount * factor, 2)
        scaled.append({**item, "amount": amount})
    return scaled""",
        ('{**item, "amount": amount}', '{"name": item["name"], "amount": amount}'),
        ('{**item, "amount": amount}', "dict(item, amount=amount)"),
        'scale_recipe([{"name": "egg", "amount": 2}], 2, 4) == [{"name": "egg", "amount": 4}]',
    ),
    "percentile": Subject(
        '''\
import math


def percentile(samples: list[float], rank: float) -> float:
    """Nearest-rank percentile, with rank from 0 to 100."""
    if not samples:
        raise ValueError("no samples")
    ordered = sorted(samples)
    position = math.ceil(rank / 100 * len(ordered))
    return ordered[max(position, 1) - 1]''',
        ("math.ceil(rank / 100 * len(ordered))", "round(rank / 100 * len(ordered))"),
        ("max(position, 1) - 1", "max(position - 1, 0)"),
    ),
    "install_order": Subject(
        """\
def install_order(requires: dict[str, list[str]]) -> list[str]:
    order: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in seen:
            return
        seen.add(name)
        for dependency in requires.get(name, []):
            visit(dependency)
        order.append(name)

    for name in sorted(requires):
        visit(name)
    return order""",
        ("requires.get(name, [])", "requires[name]"),
        ("in sorted(requires):", "in sorted(requires.keys()):"),
        'install_order({"app": ["db"], "db": []}) == ["db", "app"]',
    ),
    "reverse_complement": Subject(
        """\
_PAIRS = {"A": "T", "T": "A", "C": "G", "G": "C"}


def reverse_complement(strand):
    bases = []
    for base in reversed(strand):
        partner = _PAIRS.get(base.upper(), "N")
        bases.append(partner.lower() if base.islower() else partner)
    return "".join(bases)""",
        ("partner.lower() if base.islower() else partner", "partner"),
        ("reversed(strand)", "strand[::-1]"),
    ),
    "Warehouse": Subject(
        """\
class Warehouse:
    def __init__(self, stock: dict[str, int]) -> None:
        self._stock = dict(stock)
        self._held: dict[str, int] = {}

    def available(self, sku: str) -> int:
        return self._stock.get(sku, 0) - self._held.get(sku, 0)

    def reserve(self, sku: str, count: int) -> bool:
        if count <= 0 or count > self.available(sku):
            return False
        self._held[sku] = self._held.get(sku, 0) + count
        return True

    def release(self, sku: str) -> int:
        return self._held.pop(sku, 0)""",
        ("self._held.get(sku, 0) + count", "count"),
        ("count <= 0 or count > self.available(sku)", "not 0 < count <= self.available(sku)"),
        'Warehouse({"mug": 5}).reserve("mug", 2)',
    ),
    "add_months": Subject(
        """\
import calendar
from datetime import date


def add_months(start: date, months: int) -> date:
    years, month_index = divmod(start.month - 1 + months, 12)
    year = start.year + years
    month = month_index + 1
    last_day = calendar.monthrange(year, month)[1]
    return date(year, month, min(start.day, last_day))""",
        ("calendar.monthrange(year, month)", "calendar.monthrange(start.year, month)"),
        ("last_day = calendar.monthrange(year, month)[1]", "_, last_day = calendar.monthrange(year, month)"),
        "add_months(date(2023, 1, 31), 1) == date(2023, 2, 28)",
    ),
    "column_letters": Subject(
        '''\
def column_letters(number):
    """1 is A, 27 is AA, as in a spreadsheet."""
    letters = ""
    while number > 0:
        number, rest = divmod(number - 1, 26)
        letters = chr(ord("A") + rest) + letters
    return letters''',
        ('letters = chr(ord("A") + rest) + letters', 'letters += chr(ord("A") + rest)'),
        ('ord("A") + rest', "65 + rest"),
        'column_letters(27) == "AA"',
    ),
    "weekly_pay": Subject(
        """\
from dataclasses import dataclass

NORMAL_DAY = 8


@dataclass
class Shift:
    hours: float
    holiday: bool = False


def weekly_pay(shifts: list[Shift], rate: float) -> float:
    total = 0.0
    for shift in shifts:
        overtime = max(shift.hours - NORMAL_DAY, 0)
        paid_hours = shift.hours + overtime * 0.5
        total += paid_hours * rate * (2 if shift.holiday else 1)
    return round(total, 2)""",
        ("max(shift.hours - NORMAL_DAY, 0)", "shift.hours - NORMAL_DAY"),
        ("(2 if shift.holiday else 1)", "(1 if not shift.holiday else 2)"),
    ),
    "Tally": Subject(
        '''\
class Tally:
    """A poll in which a voter may change their mind."""

    def __init__(self, options):
        self.counts = {option: 0 for option in options}
        self.ballots = {}

    def vote(self, voter, option):
        if option not in self.counts:
            raise ValueError(f"unknown option: {option}")
        if voter in self.ballots:
            self.counts[self.ballots[voter]] -= 1
        self.ballots[voter] = option
        self.counts[option] += 1

    def leader(self):
        return max(self.counts, key=self.counts.get) if self.ballots else None''',
        ("self.counts[self.ballots[voter]] -= 1", "self.counts[option] -= 1"),
        ("{option: 0 for option in options}", "dict.fromkeys(options, 0)"),
    ),
    "heading_outline": Subject(
        """\
import re

_HEADING = re.compile(r"(#{1,6}) +(.+)")


def heading_outline(markdown: str) -> list[tuple[int, str]]:
    outline = []
    in_code = False
    for line in markdown.splitlines():
        if line.startswith("```"):
            in_code = not in_code
        elif not in_code and (found := _HEADING.match(line)):
            outline.append((len(found.group(1)), found.group(2).strip()))
    return outline""",
        ("in_code = not in_code", "in_code = True"),
        ("len(found.group(1))", "len(found[1])"),
    ),
}

TYPESCRIPT = {
    "parkingCharge": Subject(
        """\
const FREE_MINUTES = 15;
const HOURLY = 2.5;
const DAY_CAP = 18;

export function parkingCharge(minutes: number): number {
  if (minutes <= FREE_MINUTES) return 0;
  const days = Math.floor(minutes / 1440);
  const hours = Math.ceil((minutes % 1440) / 60);
  return days * DAY_CAP + Math.min(hours * HOURLY, DAY_CAP);
}""",
        ("Math.ceil((minutes % 1440) / 60)", "Math.round((minutes % 1440) / 60)"),
        ("Math.min(hours * HOURLY, DAY_CAP)", "Math.min(DAY_CAP, HOURLY * hours)"),
        "parkingCharge(120) === 5",
    ),
    "preferredLanguage": Subject(
        """\
export function preferredLanguage(header: string, supported: string[]): string | null {
  const wishes = header.split(",").map((part) => {
    const [tag, quality] = part.trim().split(";q=");
    return { tag: tag.split("-")[0].toLowerCase(), weight: quality ? Number(quality) : 1 };
  });
  wishes.sort((a, b) => b.weight - a.weight);
  const best = wishes.find((wish) => wish.weight > 0 && supported.includes(wish.tag));
  return best ? best.tag : null;
}""",
        ("part.trim().split", "part.split"),
        ("best ? best.tag : null", "best?.tag ?? null"),
        'preferredLanguage("de-CH,en;q=0.5", ["en", "de"]) === "de"',
    ),
    "Playlist": Subject(
        """\
export class Playlist {
  private tracks: string[] = [];
  private position = 0;

  add(track: string): number {
    return this.tracks.push(track);
  }

  current(): string | undefined {
    return this.tracks[this.position];
  }

  skip(steps: number): string | undefined {
    const size = this.tracks.length;
    if (size > 0) this.position = (((this.position + steps) % size) + size) % size;
    return this.current();
  }
}""",
        ("(((this.position + steps) % size) + size) % size", "(this.position + steps) % size"),
        ("return this.current();", "return this.tracks[this.position];"),
        'new Playlist().add("Intro") === 1',
    ),
    "fitImage": Subject(
        """\
export function fitImage(image, box) {
  const scale = Math.min(box.width / image.width, box.height / image.height, 1);
  return {
    width: Math.max(1, Math.round(image.width * scale)),
    height: Math.max(1, Math.round(image.height * scale)),
  };
}""",
        ("box.height / image.height, 1)", "box.height / image.height)"),
        ("Math.round(image.width * scale)", "Math.round(scale * image.width)"),
        "fitImage({ width: 800, height: 600 }, { width: 400, height: 400 }).height === 300",
    ),
    "joinNames": Subject(
        """\
export function joinNames(names: string[], limit = 3): string {
  if (names.length === 0) return "nobody";
  if (names.length === 1) return names[0];
  if (names.length <= limit) {
    return `${names.slice(0, -1).join(", ")} and ${names[names.length - 1]}`;
  }
  const hidden = names.length - limit;
  return `${names.slice(0, limit).join(", ")} and ${hidden} ${hidden === 1 ? "other" : "others"}`;
}""",
        ('${hidden === 1 ? "other" : "others"}', "others"),
        ("names[names.length - 1]", "names.at(-1)"),
    ),
    "matchRoute": Subject(
        """\
function segments(path) {
  return path.split("/").filter((part) => part !== "");
}

export function matchRoute(pattern, path) {
  const expected = segments(pattern);
  const actual = segments(path);
  if (expected.length !== actual.length) return null;
  const params = {};
  for (let i = 0; i < expected.length; i++) {
    if (expected[i].startsWith(":")) params[expected[i].slice(1)] = actual[i];
    else if (expected[i] !== actual[i]) return null;
  }
  return params;
}""",
        ("expected.length !== actual.length", "expected.length > actual.length"),
        ('.filter((part) => part !== "")', ".filter(Boolean)"),
        'matchRoute("/users/:id", "/users/7").id === "7"',
    ),
    "gradePointAverage": Subject(
        """\
interface Course {
  grade: string;
  credits: number;
}

const POINTS: Record<string, number> = { A: 4, B: 3, C: 2, D: 1, F: 0 };

export function gradePointAverage(courses: Course[]): number {
  const graded = courses.filter((course) => POINTS[course.grade] !== undefined);
  const credits = graded.reduce((sum, course) => sum + course.credits, 0);
  if (credits === 0) return 0;
  const earned = graded.reduce((sum, course) => sum + POINTS[course.grade] * course.credits, 0);
  return Math.round((earned / credits) * 100) / 100;
}""",
        ("POINTS[course.grade] !== undefined", "POINTS[course.grade]"),
        ("POINTS[course.grade] !== undefined", "course.grade in POINTS"),
        'gradePointAverage([{ grade: "A", credits: 3 }, { grade: "B", credits: 3 }]) === 3.5',
    ),
    "CircuitBreaker": Subject(
        """\
export class CircuitBreaker {
  constructor(threshold = 3) {
    this.threshold = threshold;
    this.failures = 0;
  }

  record(succeeded) {
    if (succeeded) this.failures = 0;
    else this.failures += 1;
  }

  isOpen() {
    return this.failures >= this.threshold;
  }
}""",
        (
            "if (succeeded) this.failures = 0;",
            "if (succeeded) this.failures = Math.max(0, this.failures - 1);",
        ),
        ("this.failures += 1;", "this.failures++;"),
    ),
    "compassPoint": Subject(
        """\
const POINTS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];

export function compassPoint(degrees: number): string {
  const heading = ((degrees % 360) + 360) % 360;
  const index = Math.round(heading / 45) % POINTS.length;
  return POINTS[index];
}""",
        ("Math.round(heading / 45) % POINTS.length", "Math.round(heading / 45)"),
        ("% POINTS.length", "% 8"),
        'compassPoint(90) === "E"',
    ),
    "threadComments": Subject(
        """\
type Comment = { id: number; parentId: number | null; text: string };
type Thread = { text: string; replies: Thread[] };

export function threadComments(comments: Comment[]): Thread[] {
  const nodes = new Map<number, Thread>();
  for (const comment of comments) nodes.set(comment.id, { text: comment.text, replies: [] });
  const roots: Thread[] = [];
  for (const comment of comments) {
    const node = nodes.get(comment.id)!;
    const parent = comment.parentId === null ? undefined : nodes.get(comment.parentId);
    if (parent) parent.replies.push(node);
    else roots.push(node);
  }
  return roots;
}""",
        ("else roots.push(node);", "else if (comment.parentId === null) roots.push(node);"),
        ("if (parent) parent", "if (parent !== undefined) parent"),
    ),
    "fillTemplate": Subject(
        """\
export function fillTemplate(template, values) {
  return template.replace(/\\{(\\w+)\\}/g, (placeholder, key) => {
    const value = values[key];
    if (value === undefined || value === null) return placeholder;
    return String(value);
  });
}""",
        ("value === undefined || value === null", "!value"),
        ("value === undefined || value === null", "value == null"),
        'fillTemplate("Hi {name}", { name: "Ana" }) === "Hi Ana"',
    ),
    "longestStreak": Subject(
        """\
export function longestStreak(activeDays: number[]): number {
  const days = [...new Set(activeDays)].sort((a, b) => a - b);
  let best = 0;
  let run = 0;
  days.forEach((day, i) => {
    run = i > 0 && day === days[i - 1] + 1 ? run + 1 : 1;
    best = Math.max(best, run);
  });
  return best;
}""",
        (".sort((a, b) => a - b)", ".sort()"),
        ("best = Math.max(best, run);", "if (run > best) best = run;"),
        "longestStreak([1, 2, 3, 7]) === 3",
    ),
    "TagIndex": Subject(
        """\
export class TagIndex {
  #byTag = new Map<string, Set<number>>();

  add(id: number, tags: string[]): void {
    for (const tag of tags) {
      const ids = this.#byTag.get(tag) ?? new Set<number>();
      ids.add(id);
      this.#byTag.set(tag, ids);
    }
  }

  withAll(tags: string[]): number[] {
    if (tags.length === 0) return [];
    const [first, ...others] = tags.map((tag) => this.#byTag.get(tag) ?? new Set<number>());
    return [...first].filter((id) => others.every((ids) => ids.has(id)));
  }
}""",
        ("others.every((ids) => ids.has(id))", "others.some((ids) => ids.has(id))"),
        ("[...first].filter", "Array.from(first).filter"),
        'new TagIndex().withAll(["news"]).length === 0',
    ),
    "blackjackTotal": Subject(
        """\
export function blackjackTotal(cards) {
  let total = 0;
  let aces = 0;
  for (const card of cards) {
    if (card === "A") aces += 1;
    total += card === "A" ? 11 : ["J", "Q", "K"].includes(card) ? 10 : Number(card);
  }
  while (total > 21 && aces > 0) {
    total -= 10;
    aces -= 1;
  }
  return total;
}""",
        ("while (total > 21", "if (total > 21"),
        ("total -= 10;", "total = total - 10;"),
        'blackjackTotal(["A", "K", "5"]) === 16',
    ),
    "subtitleTime": Subject(
        """\
function pad(value: number, width: number): string {
  return String(value).padStart(width, "0");
}

export function subtitleTime(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  return `${pad(hours, 2)}:${pad(minutes % 60, 2)}:${pad(seconds % 60, 2)},${pad(milliseconds % 1000, 3)}`;
}""",
        ("pad(minutes % 60, 2)", "pad(minutes, 2)"),
        ("String(value).padStart", "value.toString().padStart"),
    ),
}
