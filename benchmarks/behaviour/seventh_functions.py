"""A seventh set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "electricity_bill": Subject(
        """\
TIERS = [(100, 0.12), (300, 0.18), (float("inf"), 0.25)]
STANDING_CHARGE = 6.0


def electricity_bill(kwh: float) -> float:
    total = STANDING_CHARGE
    lower = 0
    for upper, price in TIERS:
        if kwh <= lower:
            break
        total += (min(kwh, upper) - lower) * price
        lower = upper
    return round(total, 2)""",
        ("lower = upper", "lower += upper"),
        ("(min(kwh, upper) - lower) * price", "price * (min(upper, kwh) - lower)"),
        "electricity_bill(150) == 27.0",
    ),
    "copy_name": Subject(
        '''\
def copy_name(filename: str, taken: set[str]) -> str:
    if filename not in taken:
        return filename
    stem, dot, extension = filename.rpartition(".")
    if not stem:
        stem, dot, extension = filename, "", ""
    number = 2
    while f"{stem} ({number}){dot}{extension}" in taken:
        number += 1
    return f"{stem} ({number}){dot}{extension}"''',
        ('filename.rpartition(".")', 'filename.partition(".")'),
        ("if not stem:", 'if stem == "":'),
        'copy_name("a.txt", {"a.txt"}) == "a (2).txt"',
    ),
    "redact": Subject(
        """\
SENSITIVE = {"password", "token", "secret"}


def redact(event):
    if isinstance(event, dict):
        return {key: "***" if key.lower() in SENSITIVE else redact(value) for key, value in event.items()}
    if isinstance(event, list):
        return [redact(item) for item in event]
    return event""",
        ("[redact(item) for item in event]", "list(event)"),
        ("[redact(item) for item in event]", "list(map(redact, event))"),
        'redact({"user": "ana", "token": "abc"}) == {"user": "ana", "token": "***"}',
    ),
    "LineBuffer": Subject(
        '''\
class LineBuffer:
    """Turns chunks of a stream into whole lines."""

    def __init__(self) -> None:
        self._pending = ""

    def feed(self, chunk: str) -> list[str]:
        *lines, self._pending = (self._pending + chunk).split("\\n")
        return [line.removesuffix("\\r") for line in lines]

    def flush(self) -> str:
        rest, self._pending = self._pending, ""
        return rest''',
        ('rest, self._pending = self._pending, ""', "rest = self._pending"),
        ("(self._pending + chunk)", 'f"{self._pending}{chunk}"'),
        'LineBuffer().feed("one\\ntw") == ["one"]',
    ),
    "allocate_seats": Subject(
        '''\
def allocate_seats(votes: dict[str, int], seats: int, threshold: float = 0.05) -> dict[str, int]:
    """The D'Hondt method."""
    total = sum(votes.values())
    won = {party: 0 for party, count in votes.items() if count >= total * threshold}
    if not won:
        return {}
    for _ in range(seats):
        winner = max(won, key=lambda party: votes[party] / (won[party] + 1))
        won[winner] += 1
    return won''',
        ("votes[party] / (won[party] + 1)", "votes[party] // (won[party] + 1)"),
        ("won[winner] += 1", "won[winner] = won[winner] + 1"),
    ),
    "elevation_gain": Subject(
        """\
def elevation_gain(track, noise=3):
    if not track:
        return 0
    gain = 0
    level = track[0]["altitude"]
    for point in track[1:]:
        change = point["altitude"] - level
        if abs(change) >= noise:
            gain += max(change, 0)
            level = point["altitude"]
    return gain""",
        ("abs(change) >= noise", "change >= noise"),
        ("in track[1:]:", "in track:"),
        'elevation_gain([{"altitude": 100}, {"altitude": 130}]) == 30',
    ),
    "page_selection": Subject(
        '''\
def page_selection(spec: str, page_count: int) -> list[int]:
    """The pages that a print dialog's "1-3,7,9-" stands for."""
    pages: set[int] = set()
    for part in spec.split(","):
        first, dash, last = part.strip().partition("-")
        start = int(first) if first else 1
        end = (int(last) if last else page_count) if dash else start
        pages.update(range(start, min(end, page_count) + 1))
    return sorted(pages)''',
        ("min(end, page_count) + 1", "min(end + 1, page_count)"),
        ("int(first) if first else 1", "int(first or 1)"),
        'page_selection("1-3,7", 10) == [1, 2, 3, 7]',
    ),
    "transpose_chord": Subject(
        """\
NOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]


def _split(chord):
    length = 2 if chord[1:2] == "#" else 1
    return chord[:length], chord[length:]


def transpose_chord(chord, semitones):
    root, quality = _split(chord)
    return NOTES[(NOTES.index(root) + semitones) % 12] + quality""",
        ('chord[1:2] == "#"', 'chord[1] == "#"'),
        ("% 12]", "% len(NOTES)]"),
        'transpose_chord("Am", 3) == "Cm"',
    ),
    "Auction": Subject(
        """\
class Auction:
    def __init__(self, reserve: int, increment: int = 5) -> None:
        self.reserve = reserve
        self.increment = increment
        self.bids: list[tuple[str, int]] = []

    def bid(self, bidder: str, amount: int) -> bool:
        minimum = self.bids[-1][1] + self.increment if self.bids else 1
        if amount < minimum:
            return False
        self.bids.append((bidder, amount))
        return True

    def winner(self) -> str | None:
        if self.bids and self.bids[-1][1] >= self.reserve:
            return self.bids[-1][0]
        return None""",
        ("self.bids[-1][1] + self.increment", "self.bids[0][1] + self.increment"),
        ("self.bids.append((bidder, amount))", "self.bids += [(bidder, amount)]"),
    ),
    "where_clause": Subject(
        """\
def where_clause(filters: dict[str, object]) -> tuple[str, list[object]]:
    conditions, parameters = [], []
    for column, value in filters.items():
        if value is None:
            conditions.append(f"{column} IS NULL")
        elif isinstance(value, list):
            conditions.append(f"{column} IN ({', '.join('?' for _ in value)})")
            parameters.extend(value)
        else:
            conditions.append(f"{column} = ?")
            parameters.append(value)
    return " AND ".join(conditions) or "1 = 1", parameters""",
        ("parameters.extend(value)", "parameters.append(value)"),
        ("'?' for _ in value", "['?'] * len(value)"),
        'where_clause({"id": 4}) == ("id = ?", [4])',
    ),
    "depreciation": Subject(
        '''\
def depreciation(cost: float, salvage: float, years: int) -> list[float]:
    """Yearly write-offs by the double declining balance."""
    value = cost
    schedule = []
    for _ in range(years):
        charge = min(value * 2 / years, value - salvage)
        schedule.append(round(charge, 2))
        value -= charge
    return schedule''',
        ("value - salvage)", "cost - salvage)"),
        ("value -= charge", "value = value - charge"),
    ),
    "count_sessions": Subject(
        """\
def count_sessions(visits, timeout=1800):
    last_seen = {}
    sessions = {}
    for user, second in sorted(visits, key=lambda visit: visit[1]):
        if user not in last_seen or second - last_seen[user] > timeout:
            sessions[user] = sessions.get(user, 0) + 1
        last_seen[user] = second
    return sessions""",
        ("sorted(visits, key=lambda visit: visit[1])", "visits"),
        ("sessions.get(user, 0) + 1", "1 + sessions.get(user, 0)"),
        'count_sessions([("ana", 0), ("ana", 60), ("ana", 9000)]) == {"ana": 2}',
    ),
    "Scopes": Subject(
        '''\
class Scopes:
    """The variables of an interpreter's nested blocks."""

    def __init__(self):
        self._frames = [{}]

    def enter(self):
        self._frames.append({})

    def leave(self):
        if len(self._frames) > 1:
            self._frames.pop()

    def define(self, name, value):
        self._frames[-1][name] = value

    def lookup(self, name, default=None):
        for frame in reversed(self._frames):
            if name in frame:
                return frame[name]
        return default''',
        ("reversed(self._frames)", "self._frames"),
        ("self._frames.pop()", "del self._frames[-1]"),
        'Scopes().lookup("x", 0) == 0',
    ),
    "encode_varint": Subject(
        """\
def encode_varint(number: int) -> bytes:
    if number < 0:
        raise ValueError("negative number")
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)""",
        ("number >= 0x80", "number > 0xFF"),
        ("number >>= 7", "number //= 128"),
    ),
    "cite_authors": Subject(
        '''\
def _short(name: str) -> str:
    *given, family = name.split()
    initials = " ".join(f"{part[0]}." for part in given)
    return f"{family}, {initials}" if initials else family


def cite_authors(authors: list[str], year: int | None = None) -> str:
    names = [_short(author) for author in authors if author.strip()]
    credit = f"{names[0]} et al." if len(names) > 3 else "; ".join(names)
    return f"{credit or 'Anonymous'} ({year or 'n.d.'})"''',
        ('f"{family}, {initials}" if initials else family', 'f"{family}, {initials}".strip()'),
        ('f"{part[0]}."', 'part[0] + "."'),
        'cite_authors(["Ada Lovelace"], 1843) == "Lovelace, A. (1843)"',
    ),
}

TYPESCRIPT = {
    "baggageFee": Subject(
        """\
type Cabin = "economy" | "premium" | "business";

const FREE_BAGS: Record<Cabin, number> = { economy: 0, premium: 1, business: 2 };

export function baggageFee(cabin: Cabin, weightsKg: number[]): number {
  const limit = cabin === "business" ? 32 : 23;
  const paidBags = Math.max(0, weightsKg.length - FREE_BAGS[cabin]);
  const heavyBags = weightsKg.filter((weight) => weight > limit).length;
  return paidBags * 35 + heavyBags * 60;
}""",
        ("weight > limit", "weight >= limit"),
        ("paidBags * 35 + heavyBags * 60", "60 * heavyBags + 35 * paidBags"),
        'baggageFee("economy", [18, 27]) === 130',
    ),
    "moveCard": Subject(
        """\
export function moveCard(board, cardId, column, position) {
  const next = {};
  for (const [name, cards] of Object.entries(board)) {
    next[name] = cards.filter((id) => id !== cardId);
  }
  const target = next[column] ?? [];
  next[column] = [...target.slice(0, position), cardId, ...target.slice(position)];
  return next;
}""",
        ("next[column] ?? []", "board[column] ?? []"),
        (
            "[...target.slice(0, position), cardId, ...target.slice(position)]",
            "target.toSpliced(position, 0, cardId)",
        ),
        'moveCard({ todo: ["a", "b"], done: [] }, "a", "done", 0).done[0] === "a"',
    ),
    "Reassembler": Subject(
        """\
export class Reassembler {
  private next = 0;
  private waiting = new Map<number, string>();

  receive(sequence: number, payload: string): string[] {
    if (sequence >= this.next) this.waiting.set(sequence, payload);
    const ready: string[] = [];
    while (this.waiting.has(this.next)) {
      ready.push(this.waiting.get(this.next)!);
      this.waiting.delete(this.next);
      this.next += 1;
    }
    return ready;
  }
}""",
        ("while (this.waiting.has", "if (this.waiting.has"),
        ("this.next += 1;", "this.next++;"),
        'new Reassembler().receive(0, "hello").join() === "hello"',
    ),
    "caretPosition": Subject(
        """\
export function caretPosition(text: string, offset: number): { line: number; column: number } {
  const before = text.slice(0, Math.max(0, offset));
  const line = before.split("\\n").length;
  const lineStart = before.lastIndexOf("\\n") + 1;
  return { line, column: before.length - lineStart + 1 };
}""",
        ("before.lastIndexOf(", "before.indexOf("),
        ("text.slice(0, Math.max(0, offset))", "text.substring(0, offset)"),
    ),
    "nextReview": Subject(
        """\
interface Flashcard {
  interval: number;
  ease: number;
  lapses: number;
}

export function nextReview(card: Flashcard, answer: "again" | "good" | "easy"): Flashcard {
  if (answer === "again") {
    return { interval: 1, ease: Math.max(1.3, card.ease - 0.2), lapses: card.lapses + 1 };
  }
  const ease = answer === "easy" ? card.ease + 0.15 : card.ease;
  return { ...card, ease, interval: Math.ceil(card.interval * ease) };
}""",
        ("card.interval * ease", "card.interval * card.ease"),
        ("card.ease + 0.15 : card.ease", "0.15 + card.ease : card.ease"),
        'nextReview({ interval: 4, ease: 2.5, lapses: 0 }, "good").interval === 10',
    ),
    "inlineStyle": Subject(
        """\
const UNITLESS = new Set(["opacity", "zIndex", "fontWeight", "lineHeight"]);

function dashed(name) {
  return name.replace(/[A-Z]/g, (letter) => "-" + letter.toLowerCase());
}

export function inlineStyle(style) {
  return Object.entries(style)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => {
      const unit = typeof value === "number" && value !== 0 && !UNITLESS.has(name) ? "px" : "";
      return `${dashed(name)}: ${value}${unit}`;
    })
    .join("; ");
}""",
        ("/[A-Z]/g", "/[A-Z]/"),
        ('"-" + letter.toLowerCase()', "`-${letter.toLowerCase()}`"),
        'inlineStyle({ fontSize: 12, opacity: 1 }) === "font-size: 12px; opacity: 1"',
    ),
    "inQuietHours": Subject(
        """\
function minuteOfDay(time: string): number {
  const [hours, minutes] = time.split(":").map(Number);
  return hours * 60 + minutes;
}

export function inQuietHours(time: string, from: string, until: string): boolean {
  const [now, start, end] = [time, from, until].map(minuteOfDay);
  if (start <= end) return now >= start && now < end;
  return now >= start || now < end;
}""",
        ("now >= start || now < end", "now >= start || now <= end"),
        ("now >= start && now < end", "start <= now && end > now"),
    ),
    "FormDraft": Subject(
        """\
export class FormDraft {
  constructor(initial) {
    this.saved = { ...initial };
    this.values = { ...initial };
  }

  set(field, value) {
    this.values[field] = value;
  }

  dirtyFields() {
    return Object.keys(this.values).filter((field) => this.values[field] !== this.saved[field]);
  }

  save() {
    this.saved = { ...this.values };
  }
}""",
        ("this.saved = { ...this.values };", "this.saved = this.values;"),
        ("this.saved = { ...initial };", "this.saved = Object.assign({}, initial);"),
        'new FormDraft({ name: "Ana" }).dirtyFields().length === 0',
    ),
    "adjacentMines": Subject(
        """\
export function adjacentMines(field: boolean[][], row: number, column: number): number {
  let count = 0;
  for (let r = row - 1; r <= row + 1; r++) {
    for (let c = column - 1; c <= column + 1; c++) {
      if (r === row && c === column) continue;
      if (field[r]?.[c]) count++;
    }
  }
  return count;
}""",
        ("r === row && c === column", "r === row || c === column"),
        ("r <= row + 1", "r < row + 2"),
        "adjacentMines([[true, false], [false, false]], 1, 1) === 1",
    ),
    "netPromoterScore": Subject(
        """\
export function netPromoterScore(responses) {
  const scores = responses.map((response) => response.score).filter((score) => typeof score === "number");
  if (scores.length === 0) return null;
  const promoters = scores.filter((score) => score >= 9).length;
  const detractors = scores.filter((score) => score <= 6).length;
  return Math.round(((promoters - detractors) / scores.length) * 100);
}""",
        ("/ scores.length)", "/ responses.length)"),
        ("scores.length === 0", "!scores.length"),
    ),
    "postalLabel": Subject(
        """\
interface Address {
  name: string;
  street: string;
  unit?: string;
  city: string;
  postcode: string;
  country: string;
}

const POSTCODE_FIRST = ["DE", "FR", "NL", "ES"];

export function postalLabel(address: Address, sentFrom: string): string {
  const { name, street, unit, city, postcode, country } = address;
  const place = POSTCODE_FIRST.includes(country) ? `${postcode} ${city}` : `${city} ${postcode}`;
  const lines = [name, street, unit, place];
  if (country !== sentFrom) lines.push(country);
  return lines.filter(Boolean).join("\\n");
}""",
        ("POSTCODE_FIRST.includes(country)", "POSTCODE_FIRST.includes(sentFrom)"),
        ("lines.filter(Boolean)", "lines.filter((line) => line)"),
    ),
    "visibleRows": Subject(
        """\
const OVERSCAN = 2;

export function visibleRows(scrollTop: number, viewport: number, rowHeight: number, rows: number): number[] {
  const first = Math.max(0, Math.floor(scrollTop / rowHeight) - OVERSCAN);
  const end = Math.min(rows, Math.ceil((scrollTop + viewport) / rowHeight) + OVERSCAN);
  return [Math.min(first, end), end];
}""",
        ("Math.ceil((scrollTop + viewport) / rowHeight)", "Math.floor((scrollTop + viewport) / rowHeight)"),
        ("Math.min(first, end)", "first < end ? first : end"),
        'visibleRows(200, 100, 20, 50).join() === "8,17"',
    ),
    "GiftCard": Subject(
        """\
export class GiftCard {
  balance: number;
  private charges = new Map<string, number>();

  constructor(cents: number) {
    this.balance = cents;
  }

  /** Returns what is left to pay by other means. */
  pay(order: string, cents: number): number {
    const covered = Math.min(cents, this.balance);
    this.balance -= covered;
    this.charges.set(order, (this.charges.get(order) ?? 0) + covered);
    return cents - covered;
  }

  refund(order: string): number {
    this.balance += this.charges.get(order) ?? 0;
    this.charges.delete(order);
    return this.balance;
  }
}""",
        ("?? 0) + covered", "?? 0) + cents"),
        ("this.balance -= covered;", "this.balance = this.balance - covered;"),
        'new GiftCard(2000).pay("A1", 2500) === 500',
    ),
    "parseShortcut": Subject(
        """\
const ALIASES = { control: "ctrl", cmd: "meta", command: "meta", option: "alt" };

export function parseShortcut(shortcut) {
  const parts = shortcut.toLowerCase().split("+").map((part) => part.trim());
  const key = parts.pop();
  const held = parts.map((part) => ALIASES[part] ?? part);
  return {
    key,
    ctrl: held.includes("ctrl"),
    alt: held.includes("alt"),
    shift: held.includes("shift"),
    meta: held.includes("meta"),
  };
}""",
        ('held.includes("alt")', 'parts.includes("alt")'),
        ("ALIASES[part] ?? part", "ALIASES[part] || part"),
        'parseShortcut("Ctrl+S").ctrl === true',
    ),
    "fillGaps": Subject(
        """\
export function fillGaps(readings: (number | null)[], maxGap = 2): (number | null)[] {
  let last: number | null = null;
  let gap = 0;
  return readings.map((reading) => {
    if (reading !== null) {
      last = reading;
      gap = 0;
      return reading;
    }
    gap += 1;
    return gap <= maxGap ? last : null;
  });
}""",
        ("last = reading;\n      gap = 0;", "last = reading;"),
        ("gap <= maxGap ? last : null", "gap > maxGap ? null : last"),
    ),
}
