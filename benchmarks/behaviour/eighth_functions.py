"""An eighth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "loan_payment": Subject(
        '''def loan_payment(principal: float, annual_percent: float, months: int) -> float:
    """The fixed monthly payment that repays a loan."""
    if months <= 0:
        raise ValueError("the term must be at least one month")
    rate = annual_percent / 100 / 12
    if rate == 0:
        return round(principal / months, 2)
    growth = (1 + rate) ** months
    return round(principal * rate * growth / (growth - 1), 2)''',
        ("round(principal / months, 2)", "round(principal / months)"),
        ("if rate == 0:", "if not rate:"),
        "loan_payment(10000, 6, 12) == 860.66",
    ),
    "strip_reply": Subject(
        '''def strip_reply(body):
    """Keep only what the sender wrote, without quoted mail or a signature."""
    kept = []
    for line in body.splitlines():
        if line.rstrip() == "--":
            break
        if line.startswith(">"):
            continue
        if line.startswith("On ") and line.endswith("wrote:"):
            continue
        kept.append(line.rstrip())
    return "\\n".join(kept).strip()''',
        ('if line.startswith(">"):\n            continue', 'if line.startswith(">"):\n            break'),
        ('line.startswith(">")', 'line[:1] == ">"'),
        'strip_reply("Sounds good.\\n\\n> Lunch at noon?") == "Sounds good."',
    ),
    "elo_update": Subject(
        '''def _k_factor(rating: int, games: int) -> int:
    if games < 30:
        return 40
    return 10 if rating >= 2400 else 20


def elo_update(rating: int, opponent: int, score: float, games: int) -> int:
    """The new rating after a game. The score is 1 for a win, 0.5 for a draw and 0 for a loss."""
    gap = max(-400, min(400, opponent - rating))
    expected = 1 / (1 + 10 ** (gap / 400))
    return rating + round(_k_factor(rating, games) * (score - expected))''',
        ("max(-400, min(400, opponent - rating))", "min(400, opponent - rating)"),
        (
            "    return 10 if rating >= 2400 else 20",
            "    if rating >= 2400:\n        return 10\n    return 20",
        ),
        "elo_update(1500, 1500, 1, 50) == 1510",
    ),
    "Holding": Subject(
        '''class Holding:
    """Shares of one stock, sold first in, first out."""

    def __init__(self) -> None:
        self._lots: list[tuple[int, float]] = []

    def buy(self, shares: int, price: float) -> None:
        self._lots.append((shares, price))

    def shares(self) -> int:
        return sum(count for count, _ in self._lots)

    def sell(self, shares: int, price: float) -> float:
        """Returns the realised gain."""
        if shares > self.shares():
            raise ValueError("not enough shares")
        gain = 0.0
        while shares > 0:
            count, cost = self._lots.pop(0)
            sold = min(count, shares)
            gain += sold * (price - cost)
            shares -= sold
            if count > sold:
                self._lots.insert(0, (count - sold, cost))
        return round(gain, 2)''',
        ("self._lots.insert(0, (count - sold, cost))", "self._lots.append((count - sold, cost))"),
        ("sum(count for count, _ in self._lots)", "sum(lot[0] for lot in self._lots)"),
        "Holding().shares() == 0",
    ),
    "open_reading_frame": Subject(
        '''STOP_CODONS = {"TAA", "TAG", "TGA"}


def open_reading_frame(dna: str) -> str | None:
    """From the first start codon up to and including the next stop codon in its frame."""
    dna = dna.upper()
    start = dna.find("ATG")
    if start == -1:
        return None
    for at in range(start, len(dna) - 2, 3):
        if dna[at : at + 3] in STOP_CODONS:
            return dna[start : at + 3]
    return None''',
        ("len(dna) - 2", "len(dna) - 3"),
        ("if start == -1:", "if start < 0:"),
        'open_reading_frame("ccATGAAATAGcc") == "ATGAAATAG"',
    ),
    "dedupe_contacts": Subject(
        '''def dedupe_contacts(contacts):
    """One record for each address. Later records only fill in what is blank."""
    by_email = {}
    for contact in contacts:
        key = contact["email"].strip().lower()
        merged = by_email.setdefault(key, {"email": key})
        for field, value in contact.items():
            if value and not merged.get(field):
                merged[field] = value
    return list(by_email.values())''',
        ("if value and not merged.get(field):", 'if value and field != "email":'),
        ("return list(by_email.values())", "return [*by_email.values()]"),
        'dedupe_contacts([{"email": "A@x.io"}, {"email": "a@x.io"}]) == [{"email": "a@x.io"}]',
    ),
    "cron_field": Subject(
        '''def cron_field(field: str, low: int, high: int) -> list[int]:
    """The values that one field of a crontab line stands for, such as "*/15" or "1-5,7"."""
    values: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        if span == "*":
            first, last = low, high
        elif "-" in span:
            first, last = map(int, span.split("-"))
        else:
            first = int(span)
            last = high if step else first
        if first < low or last > high:
            raise ValueError(f"{part} is out of range")
        values.update(range(first, last + 1, int(step or 1)))
    return sorted(values)''',
        ("first = int(span)\n            last = high if step else first", "first = last = int(span)"),
        ("int(step or 1)", "int(step) if step else 1"),
        'cron_field("*/15", 0, 59) == [0, 15, 30, 45]',
    ),
    "backups_to_delete": Subject(
        '''from datetime import date


def backups_to_delete(taken: list[date], today: date, keep_days: int = 7) -> list[date]:
    """Keep all recent backups, and the first of each month for good."""
    months = set()
    doomed = []
    for day in sorted(set(taken)):
        month = (day.year, day.month)
        if month not in months:
            months.add(month)
        elif (today - day).days > keep_days:
            doomed.append(day)
    return doomed''',
        ("month = (day.year, day.month)", "month = day.month"),
        ("(today - day).days > keep_days", "today.toordinal() - day.toordinal() > keep_days"),
    ),
    "paint_cans": Subject(
        '''import math

SQUARE_METRES_PER_LITRE = 12


def paint_cans(walls, openings=(), coats=2, can_litres=2.5):
    """Walls and openings are (width, height) pairs in metres."""
    area = sum(width * height for width, height in walls)
    area -= sum(width * height for width, height in openings)
    if area <= 0:
        return 0
    litres = area * coats / SQUARE_METRES_PER_LITRE
    return math.ceil(litres / can_litres)''',
        ("math.ceil(litres / can_litres)", "int(litres // can_litres) + 1"),
        ("sum(width * height for width, height in walls)", "sum(w * h for w, h in walls)"),
        "paint_cans([(4, 2.5), (3, 2.5)]) == 2",
    ),
    "EarlyStopping": Subject(
        '''class EarlyStopping:
    def __init__(self, patience=3, min_delta=0.0):
        self.patience = patience
        self.min_delta = min_delta
        self.best = None
        self.stale = 0

    def step(self, loss):
        """Record the loss of an epoch, and say whether training should stop."""
        if self.best is None or loss < self.best - self.min_delta:
            self.best = loss
            self.stale = 0
            return False
        self.stale += 1
        return self.stale >= self.patience''',
        ("self.best = loss\n            self.stale = 0\n", "self.best = loss\n"),
        ("return self.stale >= self.patience", "return self.patience <= self.stale"),
        "EarlyStopping().step(0.9) is False",
    ),
    "image_reference": Subject(
        '''def image_reference(reference: str) -> dict[str, str]:
    """Split the name of a container image, such as "ghcr.io/acme/web:1.2", into its parts."""
    registry = "docker.io"
    first, slash, rest = reference.partition("/")
    if slash and ("." in first or ":" in first or first == "localhost"):
        registry, reference = first, rest
    name, _, tag = reference.partition(":")
    if registry == "docker.io" and "/" not in name:
        name = f"library/{name}"
    return {"registry": registry, "name": name, "tag": tag or "latest"}''',
        ('if registry == "docker.io" and "/" not in name:', 'if "/" not in name:'),
        ('f"library/{name}"', '"library/" + name'),
        'image_reference("nginx")["name"] == "library/nginx"',
    ),
    "triage_score": Subject(
        """from dataclasses import dataclass

WEIGHTS = {"low": 1, "normal": 3, "high": 6, "urgent": 10}


@dataclass
class Ticket:
    priority: str
    hours_open: int
    paying: bool = False
    reopened: int = 0


def triage_score(ticket: Ticket) -> int:
    score = WEIGHTS.get(ticket.priority, WEIGHTS["normal"])
    score += min(ticket.hours_open // 8, 5)
    if ticket.paying:
        score *= 2
    if ticket.reopened:
        score += 4
    return score""",
        ("    if ticket.reopened:", "    elif ticket.reopened:"),
        ("score *= 2", "score += score"),
    ),
    "class_metrics": Subject(
        """def _ratio(part: int, whole: int) -> float:
    return round(part / whole, 3) if whole else 0.0


def class_metrics(actual: list[str], predicted: list[str]) -> dict[str, dict[str, float]]:
    report = {}
    for label in sorted(set(actual) | set(predicted)):
        hits = sum(a == p == label for a, p in zip(actual, predicted))
        report[label] = {
            "precision": _ratio(hits, predicted.count(label)),
            "recall": _ratio(hits, actual.count(label)),
        }
    return report""",
        ("sorted(set(actual) | set(predicted))", "sorted(set(actual))"),
        ("a == p == label", "a == label and p == label"),
    ),
    "permission_string": Subject(
        '''def permission_string(mode, is_directory=False):
    """A file mode as ls shows it."""
    text = "d" if is_directory else "-"
    for shift in (6, 3, 0):
        bits = (mode >> shift) & 7
        text += "r" if bits & 4 else "-"
        text += "w" if bits & 2 else "-"
        text += "x" if bits & 1 else "-"
    if mode & 0o1000:
        text = text[:-1] + ("t" if mode & 1 else "T")
    return text''',
        ('("t" if mode & 1 else "T")', '"t"'),
        ("for shift in (6, 3, 0):", "for shift in range(6, -1, -3):"),
        'permission_string(0o644) == "-rw-r--r--"',
    ),
    "Waitlist": Subject(
        """class Waitlist:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.confirmed: list[str] = []
        self.waiting: list[str] = []

    def join(self, name: str) -> str:
        if name not in self.confirmed and name not in self.waiting:
            has_room = len(self.confirmed) < self.capacity
            (self.confirmed if has_room else self.waiting).append(name)
        return "confirmed" if name in self.confirmed else "waiting"

    def leave(self, name: str) -> str | None:
        if name in self.waiting:
            self.waiting.remove(name)
        elif name in self.confirmed:
            self.confirmed.remove(name)
            if self.waiting:
                promoted = self.waiting.pop(0)
                self.confirmed.append(promoted)
                return promoted
        return None""",
        ("if name not in self.confirmed and name not in self.waiting:", "if name not in self.confirmed:"),
        ("has_room = len(self.confirmed) < self.capacity", "has_room = self.capacity > len(self.confirmed)"),
    ),
}

TYPESCRIPT = {
    "contrastRatio": Subject(
        """type Rgb = { r: number; g: number; b: number };

function linear(channel: number): number {
  const share = channel / 255;
  return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
}

function luminance({ r, g, b }: Rgb): number {
  return 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
}

export function contrastRatio(text: Rgb, background: Rgb): number {
  const front = luminance(text);
  const back = luminance(background);
  const ratio = (Math.max(front, back) + 0.05) / (Math.min(front, back) + 0.05);
  return Math.round(ratio * 100) / 100;
}""",
        ("(Math.max(front, back) + 0.05) / (Math.min(front, back) + 0.05)", "(back + 0.05) / (front + 0.05)"),
        ("const share = channel / 255;", "const full = 255;\n  const share = channel / full;"),
        "contrastRatio({ r: 0, g: 0, b: 0 }, { r: 255, g: 255, b: 255 }) === 21",
    ),
    "passwordStrength": Subject(
        """const COMMON = ["password", "qwerty", "letmein", "123456"];

export function passwordStrength(password) {
  const lower = password.toLowerCase();
  if (password.length < 8 || COMMON.some((word) => lower.includes(word))) return "weak";
  const kinds = [/[a-z]/, /[A-Z]/, /\\d/, /[^A-Za-z0-9]/].filter((kind) => kind.test(password)).length;
  if (kinds >= 3 && password.length >= 12) return "strong";
  return kinds >= 2 ? "fair" : "weak";
}""",
        ("COMMON.some((word) => lower.includes(word))", "COMMON.includes(lower)"),
        ('kinds >= 2 ? "fair" : "weak"', 'kinds < 2 ? "weak" : "fair"'),
        'passwordStrength("Blue-Otter-2931") === "strong"',
    ),
    "axisTicks": Subject(
        """export function axisTicks(min: number, max: number, count = 5): number[] {
  if (max <= min) return [min];
  const rough = (max - min) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(min / step);
  const last = Math.ceil(max / step);
  return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}""",
        ("Math.floor(min / step)", "Math.trunc(min / step)"),
        ("factor * power >= rough", "rough <= power * factor"),
        'axisTicks(0, 95).join() === "0,20,40,60,80,100"',
    ),
    "TennisGame": Subject(
        """const CALLS = ["love", "15", "30", "40"];

export class TennisGame {
  private points = { server: 0, receiver: 0 };

  point(player: "server" | "receiver"): string {
    if (!this.score().startsWith("game")) this.points[player] += 1;
    return this.score();
  }

  score(): string {
    const { server, receiver } = this.points;
    const leader = server > receiver ? "server" : "receiver";
    if (Math.max(server, receiver) >= 4 && Math.abs(server - receiver) >= 2) return `game ${leader}`;
    if (server >= 3 && receiver >= 3) return server === receiver ? "deuce" : `advantage ${leader}`;
    return server === receiver ? `${CALLS[server]} all` : `${CALLS[server]}-${CALLS[receiver]}`;
  }
}""",
        ("Math.abs(server - receiver) >= 2", "server - receiver >= 2"),
        ("server >= 3 && receiver >= 3", "Math.min(server, receiver) >= 3"),
        'new TennisGame().point("server") === "15-love"',
    ),
    "smsSegments": Subject(
        """const DOUBLE_WIDTH = "^{}[]~|\\\\";

export function smsSegments(text: string): number {
  if (text === "") return 0;
  const plain = /^[\\x20-\\x7e\\n\\r]*$/.test(text);
  let units = text.length;
  if (plain) units += [...text].filter((char) => DOUBLE_WIDTH.includes(char)).length;
  const [single, joined] = plain ? [160, 153] : [70, 67];
  return units <= single ? 1 : Math.ceil(units / joined);
}""",
        ("units <= single ? 1 : Math.ceil(units / joined)", "Math.ceil(units / single)"),
        ('if (text === "") return 0;', "if (text.length === 0) return 0;"),
        'smsSegments("Your code is 4821") === 1',
    ),
    "funnelReport": Subject(
        """export function funnelReport(steps, events) {
  const reached = new Map();
  for (const { user, name } of events) {
    const done = reached.get(user) ?? 0;
    if (steps[done] === name) reached.set(user, done + 1);
  }
  return steps.map((step, index) => ({
    step,
    users: [...reached.values()].filter((done) => done > index).length,
  }));
}""",
        (
            "if (steps[done] === name) reached.set(user, done + 1);",
            "if (steps.includes(name)) reached.set(user, done + 1);",
        ),
        ("[...reached.values()]", "Array.from(reached.values())"),
    ),
    "masonryColumns": Subject(
        """interface Tile {
  id: string;
  height: number;
}

export function masonryColumns(tiles: Tile[], columnCount: number, gap = 16): string[][] {
  const columns: string[][] = Array.from({ length: columnCount }, () => []);
  const heights: number[] = columns.map(() => 0);
  for (const tile of tiles) {
    const shortest = heights.indexOf(Math.min(...heights));
    columns[shortest].push(tile.id);
    heights[shortest] += tile.height + gap;
  }
  return columns;
}""",
        ("+= tile.height + gap;", "+= tile.height;"),
        ("columns.map(() => 0)", "new Array(columns.length).fill(0)"),
        'masonryColumns([{ id: "a", height: 90 }, { id: "b", height: 40 }], 2)[1][0] === "b"',
    ),
    "barbellPlates": Subject(
        """const PLATES = [25, 20, 15, 10, 5, 2.5, 1.25];

export function barbellPlates(target, bar = 20) {
  if (target < bar) throw new RangeError("the bar alone is heavier");
  let side = (target - bar) / 2;
  const plates = [];
  for (const plate of PLATES) {
    const count = Math.floor(side / plate);
    if (count > 0) plates.push({ plate, count });
    side -= count * plate;
  }
  return { plates, short: side * 2 };
}""",
        ("short: side * 2", "short: side"),
        ("side -= count * plate;", "side = side - plate * count;"),
        "barbellPlates(60).plates[0].plate === 20",
    ),
    "parseCommit": Subject(
        """type Commit = { type: string; scope: string | null; subject: string; breaking: boolean };

const HEADER = /^(\\w+)(?:\\(([^)]+)\\))?(!)?: (.+)$/;

/** Reads a conventional commit message, such as "fix(api): handle empty bodies". */
export function parseCommit(message: string): Commit | null {
  const [header, ...body] = message.trim().split("\\n");
  const match = HEADER.exec(header);
  if (!match) return null;
  const [, type, scope, bang, subject] = match;
  const breaking = bang === "!" || body.some((line) => line.startsWith("BREAKING CHANGE:"));
  return { type: type.toLowerCase(), scope: scope ?? null, subject, breaking };
}""",
        ("([^)]+)", "(\\w+)"),
        ("HEADER.exec(header)", "header.match(HEADER)"),
        'parseCommit("fix(api): handle empty bodies").scope === "api"',
    ),
    "Presence": Subject(
        """export class Presence {
  #connections = new Map();

  connect(user) {
    const open = this.#connections.get(user) ?? 0;
    this.#connections.set(user, open + 1);
    return open === 0;
  }

  disconnect(user) {
    const left = (this.#connections.get(user) ?? 0) - 1;
    if (left > 0) this.#connections.set(user, left);
    else this.#connections.delete(user);
    return left === 0;
  }

  online() {
    return [...this.#connections.keys()].sort();
  }
}""",
        ("return left === 0;", "return left <= 0;"),
        ("[...this.#connections.keys()]", "Array.from(this.#connections.keys())"),
    ),
    "airQuality": Subject(
        """const BANDS = [
  { from: 0, to: 9, low: 0, high: 50, label: "good" },
  { from: 9.1, to: 35.4, low: 51, high: 100, label: "moderate" },
  { from: 35.5, to: 55.4, low: 101, high: 150, label: "unhealthy for some" },
  { from: 55.5, to: 125.4, low: 151, high: 200, label: "unhealthy" },
  { from: 125.5, to: 225.4, low: 201, high: 300, label: "very unhealthy" },
];

export function airQuality(pm25: number): { index: number; label: string } {
  const level = Math.floor(Math.max(0, pm25) * 10) / 10;
  const band = BANDS.find((each) => level <= each.to);
  if (!band) return { index: 301, label: "hazardous" };
  const share = (level - band.from) / (band.to - band.from);
  return { index: Math.round(band.low + share * (band.high - band.low)), label: band.label };
}""",
        ("level <= each.to", "level < each.to"),
        ("if (!band)", "if (band === undefined)"),
        'airQuality(20).label === "moderate"',
    ),
    "lowestFreeAddress": Subject(
        """/** The first host number from `first` to `last` that no live lease holds. */
export function lowestFreeAddress(
  leases: { host: number; expiresAt: number; reserved?: boolean }[],
  now: number,
  first = 2,
  last = 254,
): number | null {
  const held = leases.filter((lease) => lease.reserved || lease.expiresAt > now).map((lease) => lease.host);
  let candidate = first;
  for (const host of held.sort((a, b) => a - b)) {
    if (host === candidate) candidate += 1;
  }
  return candidate <= last ? candidate : null;
}""",
        ("held.sort((a, b) => a - b)", "held.sort()"),
        ("candidate += 1;", "candidate = host + 1;"),
    ),
    "productVariants": Subject(
        """export function productVariants(options: Record<string, string[]>): Record<string, string>[] {
  let variants: Record<string, string>[] = [{}];
  for (const [name, values] of Object.entries(options)) {
    if (values.length === 0) continue;
    variants = variants.flatMap((variant) => values.map((value) => ({ ...variant, [name]: value })));
  }
  return variants;
}""",
        ("    if (values.length === 0) continue;\n", ""),
        ("values.length === 0", "!values.length"),
        'productVariants({ size: ["S", "M"], colour: ["red", "blue"] }).length === 4',
    ),
    "robotsAllow": Subject(
        """// The longest matching rule decides. On a tie, allowing wins.
export function robotsAllow(rules, path) {
  let best = { allow: true, prefix: "" };
  for (const rule of rules) {
    if (!rule.prefix || !path.startsWith(rule.prefix)) continue;
    const longer = rule.prefix.length > best.prefix.length;
    const tied = rule.prefix.length === best.prefix.length;
    if (longer || (tied && rule.allow)) best = rule;
  }
  return best.allow;
}""",
        ("longer || (tied && rule.allow)", "longer || rule.allow"),
        ("!rule.prefix || !path.startsWith(rule.prefix)", "!(rule.prefix && path.startsWith(rule.prefix))"),
    ),
    "Experience": Subject(
        """export class Experience {
  level = 1;
  points = 0;

  needed(): number {
    return 50 + this.level * 50;
  }

  /** Returns how many levels were gained. */
  gain(amount: number): number {
    const before = this.level;
    this.points += Math.max(0, amount);
    while (this.level < 50 && this.points >= this.needed()) {
      this.points -= this.needed();
      this.level += 1;
    }
    return this.level - before;
  }
}""",
        ("while (this.level < 50", "if (this.level < 50"),
        ("this.level += 1;", "this.level++;"),
    ),
}
