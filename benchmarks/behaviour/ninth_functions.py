"""A ninth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "byte_range": Subject(
        '''def byte_range(header: str, size: int) -> tuple[int, int] | None:
    """The first and last byte that a Range header asks for, or None if it cannot be served."""
    match = re.fullmatch(r"bytes=(\\d*)-(\\d*)", header.strip())
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if first:
        start = int(first)
        end = min(int(last), size - 1) if last else size - 1
    else:
        start = max(size - int(last), 0)
        end = size - 1
    return (start, end) if start <= end else None''',
        ("max(size - int(last), 0)", "size - int(last)"),
        ("first, last = match.groups()", "first, last = match[1], match[2]"),
        'byte_range("bytes=0-99", 1000) == (0, 99)',
    ),
    "syrup_dose": Subject(
        '''def syrup_dose(weight_kg: float, mg_per_kg: float, mg_per_ml: float, max_mg: float = 500) -> float:
    """Millilitres for one dose, rounded down to the half millilitre marked on the syringe."""
    if weight_kg <= 0 or mg_per_ml <= 0:
        raise ValueError("weight and concentration must be positive")
    milligrams = min(weight_kg * mg_per_kg, max_mg)
    millilitres = milligrams / mg_per_ml
    return int(millilitres * 2) / 2''',
        ("int(millilitres * 2)", "round(millilitres * 2)"),
        (
            "    millilitres = milligrams / mg_per_ml\n    return int(millilitres * 2) / 2",
            "    marks = int(milligrams / mg_per_ml * 2)\n    return marks / 2",
        ),
        "syrup_dose(16, 15, 24) == 10",
    ),
    "Lease": Subject(
        '''class Lease:
    """A lock that one worker holds until it lets go or its time runs out."""

    def __init__(self, seconds: int = 30) -> None:
        self._seconds = seconds
        self._owner: str | None = None
        self._expires = 0

    def holder(self, now: int) -> str | None:
        return self._owner if now < self._expires else None

    def acquire(self, worker: str, now: int) -> bool:
        if self.holder(now) not in (None, worker):
            return False
        self._owner = worker
        self._expires = now + self._seconds
        return True

    def release(self, worker: str) -> None:
        if self._owner == worker:
            self._owner = None''',
        ("self.holder(now) not in (None, worker)", "self.holder(now) is not None"),
        (
            "        if self._owner == worker:\n            self._owner = None",
            "        if self._owner != worker:\n            return\n        self._owner = None",
        ),
        'Lease().acquire("worker-1", 100)',
    ),
    "reconcile": Subject(
        '''def reconcile(ledger, statement):
    """References of the ledger entries that the bank statement does not show."""
    remaining = [line["amount"] for line in statement]
    missing = []
    for entry in ledger:
        if entry.get("void"):
            continue
        if entry["amount"] in remaining:
            remaining.remove(entry["amount"])
        else:
            missing.append(entry["reference"])
    return missing''',
        (
            '        if entry["amount"] in remaining:\n            remaining.remove(entry["amount"])\n'
            "        else:",
            '        if entry["amount"] not in remaining:',
        ),
        (
            'remaining = [line["amount"] for line in statement]',
            'remaining = []\n    for line in statement:\n        remaining.append(line["amount"])',
        ),
        'reconcile([{"reference": "A1", "amount": 40}, {"reference": "A2", "amount": 75}], [{"amount": 40}])'
        ' == ["A2"]',
    ),
    "stay_price": Subject(
        '''def stay_price(arrival: date, departure: date, nightly: int, guests: int = 2) -> int:
    """Friday and Saturday nights cost a quarter more. Each guest past the second adds 15 a night."""
    if departure <= arrival:
        raise ValueError("departure must be after arrival")
    total = 0
    for offset in range((departure - arrival).days):
        weekday = (arrival.weekday() + offset) % 7
        total += nightly + nightly // 4 if weekday in (4, 5) else nightly
        total += 15 * max(guests - 2, 0)
    return total''',
        ("(arrival.weekday() + offset) % 7", "arrival.weekday() + offset % 7"),
        ("weekday in (4, 5)", "4 <= weekday <= 5"),
        "stay_price(date(2025, 3, 6), date(2025, 3, 8), 100) == 225",
    ),
    "diff_stat": Subject(
        '''def diff_stat(diff: str) -> dict[str, tuple[int, int]]:
    """Lines added and removed in each file of a unified diff."""
    stats = {}
    path = None
    for line in diff.splitlines():
        if line.startswith("+++ "):
            path = line[4:].removeprefix("b/")
            stats[path] = (0, 0)
        elif path is not None and not line.startswith("--- "):
            added, removed = stats[path]
            stats[path] = (added + line.startswith("+"), removed + line.startswith("-"))
    return stats''',
        ('.removeprefix("b/")', '.lstrip("b/")'),
        ("line[4:]", 'line.removeprefix("+++ ")'),
        'diff_stat("--- a/app.py\\n+++ b/app.py\\n@@ -1 +1 @@\\n-old\\n+new\\n") == {"app.py": (1, 1)}',
    ),
    "suppress_boxes": Subject(
        '''Box = tuple[int, int, int, int]


def _overlap(a: Box, b: Box) -> float:
    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))
    shared = width * height
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
    return shared / union if union else 0.0


def suppress_boxes(detections: list[tuple[Box, float]], threshold: float = 0.5) -> list[Box]:
    """Keep the most confident of each group of overlapping boxes (left, top, right, bottom)."""
    kept: list[Box] = []
    for box, _ in sorted(detections, key=lambda each: each[1], reverse=True):
        if all(_overlap(box, other) <= threshold for other in kept):
            kept.append(box)
    return kept''',
        (
            "    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))\n"
            "    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))\n"
            "    shared = width * height",
            "    width = min(a[2], b[2]) - max(a[0], b[0])\n"
            "    height = min(a[3], b[3]) - max(a[1], b[1])\n"
            "    shared = max(0, width * height)",
        ),
        (
            "        if all(_overlap(box, other) <= threshold for other in kept):\n",
            "        for other in kept:\n"
            "            if not _overlap(box, other) <= threshold:\n"
            "                break\n"
            "        else:\n",
        ),
        "suppress_boxes([((0, 0, 10, 10), 0.6), ((1, 1, 10, 10), 0.9)]) == [(1, 1, 10, 10)]",
    ),
    "reorder_quantity": Subject(
        '''@dataclass
class StockLine:
    on_hand: int
    on_order: int
    daily_sales: int
    lead_days: int
    case_size: int = 1
    safety_stock: int | None = None


def reorder_quantity(line: StockLine) -> int:
    """Units to order, in whole cases. The safety stock defaults to three days of sales."""
    safety = line.safety_stock if line.safety_stock is not None else 3 * line.daily_sales
    shortfall = line.daily_sales * line.lead_days + safety - line.on_hand - line.on_order
    if shortfall <= 0:
        return 0
    cases = -(-shortfall // line.case_size)
    return cases * line.case_size''',
        ("line.safety_stock if line.safety_stock is not None else", "line.safety_stock or"),
        ("- line.on_hand - line.on_order", "- (line.on_hand + line.on_order)"),
        "reorder_quantity(StockLine(10, 0, 4, 5, case_size=12)) == 24",
    ),
    "front_matter": Subject(
        '''def front_matter(page):
    """Split a page into its header fields and its body."""
    if not page.startswith("---\\n"):
        return {}, page
    header, closed, body = page[4:].partition("\\n---\\n")
    if not closed:
        return {}, page
    fields = {}
    for line in header.splitlines():
        if ":" in line:
            key, value = line.split(":", 1)
            fields[key.strip()] = value.strip()
    return fields, body.lstrip("\\n")''',
        ('body.lstrip("\\n")', "body.lstrip()"),
        ('key, value = line.split(":", 1)', 'key, _, value = line.partition(":")'),
        'front_matter("---\\ntitle: Hello\\n---\\n\\nFirst post.") == ({"title": "Hello"}, "First post.")',
    ),
    "Elevator": Subject(
        '''class Elevator:
    """Serves the calls in its direction of travel before it turns round."""

    def __init__(self, floor: int = 0) -> None:
        self.floor = floor
        self._going_up = True
        self._calls: set[int] = set()

    def call(self, floor: int) -> None:
        if floor != self.floor:
            self._calls.add(floor)

    def move(self) -> int:
        """Go to the next stop and return its floor."""
        above = sorted(floor for floor in self._calls if floor > self.floor)
        below = sorted(floor for floor in self._calls if floor < self.floor)
        if above and (self._going_up or not below):
            self.floor, self._going_up = above[0], True
        elif below:
            self.floor, self._going_up = below[-1], False
        self._calls.discard(self.floor)
        return self.floor''',
        ("below[-1]", "below[0]"),
        ("above[0]", "min(above)"),
        "Elevator(3).move() == 3",
    ),
    "counter_increase": Subject(
        '''def counter_increase(samples: list[tuple[int, int]], since: int = 0) -> int:
    """How much a counter grew over (time, value) samples. A drop means that the process restarted."""
    values = [value for at, value in sorted(samples) if at >= since]
    total = 0
    for before, after in zip(values, values[1:]):
        if after >= before:
            total += after - before
        else:
            total += after
    return total''',
        (
            "        if after >= before:\n            total += after - before\n"
            "        else:\n            total += after",
            "        total += after - before if after > before else after",
        ),
        ("zip(values, values[1:])", "zip(values[:-1], values[1:])"),
        "counter_increase([(0, 10), (15, 25), (30, 4)]) == 19",
    ),
    "reviewers_for": Subject(
        '''def reviewers_for(paths: list[str], owners: dict[str, list[str]], author: str) -> list[str]:
    """The owners of the deepest listed folder of each changed path, without the author."""
    reviewers = set()
    for path in paths:
        folder = path
        while folder:
            folder = folder.rpartition("/")[0]
            if folder in owners:
                reviewers.update(owners[folder])
                break
    reviewers.discard(author)
    return sorted(reviewers)''',
        ("                break\n", ""),
        (
            "    reviewers.discard(author)\n    return sorted(reviewers)",
            "    return sorted(reviewers - {author})",
        ),
        'reviewers_for(["api/users.py"], {"api": ["kim", "ravi"], "web": ["jo"]}, "kim") == ["ravi"]',
    ),
    "unpad_block": Subject(
        '''def unpad_block(data: bytes, block_size: int = 16) -> bytes:
    """Remove PKCS #7 padding."""
    if not data or len(data) % block_size:
        raise ValueError("the data is not a whole number of blocks")
    count = data[-1]
    if count < 1 or count > block_size:
        raise ValueError("bad padding")
    if data[-count:] != bytes([count]) * count:
        raise ValueError("bad padding")
    return data[:-count]''',
        ("count < 1 or count > block_size", "not 0 < count < block_size"),
        ("data[-count:] != bytes([count]) * count", "not data.endswith(bytes([count] * count))"),
        'unpad_block(b"hello\\x03\\x03\\x03", 8) == b"hello"',
    ),
    "harvest_day": Subject(
        '''def harvest_day(weather, needed, base=10, ceiling=30):
    """The day on which a crop has had enough growing degree days, from daily (low, high) readings."""
    accumulated = 0
    for day, (low, high) in enumerate(weather, start=1):
        low = min(max(low, base), ceiling)
        high = min(max(high, base), ceiling)
        accumulated += (low + high) / 2 - base
        if accumulated >= needed:
            return day
    return None''',
        ("low = min(max(low, base), ceiling)", "low = min(low, ceiling)"),
        (
            "        accumulated += (low + high) / 2 - base",
            "        mean = (low + high) / 2\n        accumulated += mean - base",
        ),
        "harvest_day([(12, 24), (14, 26), (15, 33)], 25) == 3",
    ),
    "runoff_winner": Subject(
        '''def runoff_winner(ballots: list[list[str]]) -> str | None:
    """Drop the weakest candidate until one has a majority of the ballots that still count."""
    running = sorted({name for ballot in ballots for name in ballot})
    while running:
        votes = dict.fromkeys(running, 0)
        for ballot in ballots:
            choice = next((name for name in ballot if name in votes), None)
            if choice is not None:
                votes[choice] += 1
        leader = max(running, key=votes.get)
        if votes[leader] * 2 > sum(votes.values()):
            return leader
        running.remove(min(running, key=votes.get))
    return None''',
        ("votes[leader] * 2 > sum(votes.values())", "votes[leader] * 2 > len(ballots)"),
        ("dict.fromkeys(running, 0)", "{name: 0 for name in running}"),
        'runoff_winner([["ana", "bo"], ["bo", "ana"], ["ana"]]) == "ana"',
    ),
}

TYPESCRIPT = {
    "parseLinkHeader": Subject(
        """export function parseLinkHeader(header: string | null): Record<string, string> {
  const links: Record<string, string> = {};
  if (!header) return links;
  for (const part of header.split(/,\\s*(?=<)/)) {
    const match = /^<([^>]+)>;\\s*rel="([^"]+)"/.exec(part.trim());
    if (!match) continue;
    for (const relation of match[2].split(" ")) {
      links[relation] = match[1];
    }
  }
  return links;
}""",
        ("header.split(/,\\s*(?=<)/)", 'header.split(",")'),
        (
            '    for (const relation of match[2].split(" ")) {\n      links[relation] = match[1];',
            "    const [, url, relations] = match;\n"
            '    for (const relation of relations.split(" ")) {\n      links[relation] = url;',
        ),
        """parseLinkHeader('</items?page=3>; rel="next", </items>; rel="first"').next === "/items?page=3\"""",
    ),
    "slideTiles": Subject(
        """export function slideTiles(row: number[]): { row: number[]; points: number } {
  const tiles = row.filter((tile) => tile !== 0);
  const slid: number[] = [];
  let points = 0;
  for (let i = 0; i < tiles.length; i++) {
    if (tiles[i] === tiles[i + 1]) {
      slid.push(tiles[i] * 2);
      points += tiles[i] * 2;
      i++;
    } else {
      slid.push(tiles[i]);
    }
  }
  while (slid.length < row.length) slid.push(0);
  return { row: slid, points };
}""",
        (
            "      slid.push(tiles[i] * 2);\n      points += tiles[i] * 2;",
            "      points = tiles[i] * 2;\n      slid.push(points);",
        ),
        (
            "while (slid.length < row.length) slid.push(0);",
            "for (let free = row.length - slid.length; free > 0; free--) slid.push(0);",
        ),
        'slideTiles([2, 0, 2, 8]).row.join() === "4,8,0,0"',
    ),
    "toggleMarker": Subject(
        """type Editor = { text: string; start: number; end: number };

export function toggleMarker({ text, start, end }: Editor, marker = "**"): Editor {
  const before = text.slice(0, start);
  const selected = text.slice(start, end);
  const after = text.slice(end);
  const width = marker.length;
  if (before.endsWith(marker) && after.startsWith(marker)) {
    const plain = before.slice(0, before.length - width) + selected + after.slice(width);
    return { text: plain, start: start - width, end: end - width };
  }
  return { text: before + marker + selected + marker + after, start: start + width, end: end + width };
}""",
        (
            "before + marker + selected + marker + after",
            "text.replace(selected, marker + selected + marker)",
        ),
        ("before + marker + selected + marker + after", "[before, selected, after].join(marker)"),
        'toggleMarker({ text: "make it bold", start: 8, end: 12 }).text === "make it **bold**"',
    ),
    "cardExpiry": Subject(
        """export function cardExpiry(expiry: string, today: Date): "invalid" | "expired" | "soon" | "valid" {
  const match = /^(\\d{2})\\s*\\/\\s*(\\d{2})$/.exec(expiry.trim());
  if (!match) return "invalid";
  const month = Number(match[1]);
  const year = 2000 + Number(match[2]);
  if (month < 1 || month > 12) return "invalid";
  const monthsLeft = (year - today.getUTCFullYear()) * 12 + (month - 1 - today.getUTCMonth());
  if (monthsLeft < 0) return "expired";
  return monthsLeft < 2 ? "soon" : "valid";
}""",
        ("(month - 1 - today.getUTCMonth())", "(month - today.getUTCMonth())"),
        ("const month = Number(match[1]);", "const month = parseInt(match[1], 10);"),
        'cardExpiry("08/29", new Date("2025-03-10")) === "valid"',
    ),
    "mixTracks": Subject(
        """interface Track {
  samples: number[];
  gain?: number;
  muted?: boolean;
  solo?: boolean;
}

export function mixTracks(tracks: Track[]): number[] {
  const soloed = tracks.filter((track) => track.solo);
  const audible = (soloed.length > 0 ? soloed : tracks).filter((track) => !track.muted);
  const length = Math.max(0, ...tracks.map((track) => track.samples.length));
  return Array.from({ length }, (_, i) => {
    const sum = audible.reduce((total, track) => total + (track.samples[i] ?? 0) * (track.gain ?? 1), 0);
    return Math.max(-1, Math.min(1, sum));
  });
}""",
        ("Math.max(0, ...tracks.map(", "Math.max(0, ...audible.map("),
        ("Math.max(-1, Math.min(1, sum))", "Math.min(Math.max(sum, -1), 1)"),
        'mixTracks([{ samples: [0.5, 0.75] }, { samples: [0.25, 0.75] }]).join() === "0.75,1"',
    ),
    "Stopwatch": Subject(
        """export class Stopwatch {
  private banked = 0;
  private startedAt: number | null = null;

  start(now: number): void {
    if (this.startedAt === null) this.startedAt = now;
  }

  pause(now: number): void {
    this.banked = this.elapsed(now);
    this.startedAt = null;
  }

  elapsed(now: number): number {
    return this.startedAt === null ? this.banked : this.banked + (now - this.startedAt);
  }

  reset(): void {
    this.banked = 0;
    this.startedAt = null;
  }
}""",
        ("this.banked = this.elapsed(now);", "this.banked += this.elapsed(now);"),
        ("if (this.startedAt === null) this.startedAt = now;", "this.startedAt ??= now;"),
        "new Stopwatch().elapsed(5000) === 0",
    ),
    "topicMatches": Subject(
        """// In a subscription, "+" stands for one level and "#" for all the levels that are left.
export function topicMatches(subscription, topic) {
  const wanted = subscription.split("/");
  const levels = topic.split("/");
  for (let i = 0; i < wanted.length; i++) {
    if (wanted[i] === "#") return true;
    if (i >= levels.length) return false;
    if (wanted[i] !== "+" && wanted[i] !== levels[i]) return false;
  }
  return wanted.length === levels.length;
}""",
        ("return wanted.length === levels.length;", "return true;"),
        ('wanted[i] !== "+" && wanted[i] !== levels[i]', '!["+", levels[i]].includes(wanted[i])'),
        'topicMatches("home/+/temperature", "home/kitchen/temperature")',
    ),
    "checkboxState": Subject(
        """type TreeNode = { id: string; children?: TreeNode[] };
type State = "checked" | "mixed" | "unchecked";

export function checkboxState(node: TreeNode, selected: Set<string>): State {
  if (!node.children || node.children.length === 0) {
    return selected.has(node.id) ? "checked" : "unchecked";
  }
  const states = node.children.map((child) => checkboxState(child, selected));
  if (states.every((state) => state === "checked")) return "checked";
  return states.some((state) => state !== "unchecked") ? "mixed" : "unchecked";
}""",
        ('states.some((state) => state !== "unchecked")', 'states.includes("checked")'),
        ("!node.children || node.children.length === 0", "!node.children?.length"),
        'checkboxState({ id: "all", children: [{ id: "a" }, { id: "b" }] }, new Set(["a"])) === "mixed"',
    ),
    "fuelEconomy": Subject(
        """type FillUp = { odometer: number; litres: number };

/** Litres per 100 km. The first fill-up only sets the starting point. */
export function fuelEconomy(log: FillUp[]): number | null {
  if (log.length < 2) return null;
  const ordered = [...log].sort((a, b) => a.odometer - b.odometer);
  const distance = ordered[ordered.length - 1].odometer - ordered[0].odometer;
  if (distance === 0) return null;
  const litres = ordered.slice(1).reduce((sum, fill) => sum + fill.litres, 0);
  return Math.round((litres / distance) * 1000) / 10;
}""",
        ("ordered.slice(1)", "log.slice(1)"),
        ("[...log].sort(", "log.slice().sort("),
        "fuelEconomy([{ odometer: 1000, litres: 40 }, { odometer: 1500, litres: 32 }]) === 6.4",
    ),
    "pickRendition": Subject(
        """type Rendition = { height: number; kbps: number };

export function pickRendition(
  renditions: Rendition[],
  bandwidthKbps: number,
  options: { maxHeight?: number; saveData?: boolean } = {},
): Rendition | undefined {
  const budget = bandwidthKbps * (options.saveData ? 0.4 : 0.8);
  const byRate = [...renditions].sort((a, b) => a.kbps - b.kbps);
  const fitting = byRate.filter(
    (each) => each.kbps <= budget && each.height <= (options.maxHeight ?? Infinity),
  );
  return fitting.length > 0 ? fitting[fitting.length - 1] : byRate[0];
}""",
        ("fitting.length > 0 ? fitting[fitting.length - 1] : byRate[0]", "fitting.at(-1)"),
        ("fitting.length > 0 ? fitting[fitting.length - 1] : byRate[0]", "fitting.at(-1) ?? byRate[0]"),
        "pickRendition([{ height: 360, kbps: 800 }, { height: 1080, kbps: 5000 }], 3000)?.height === 360",
    ),
    "insideZone": Subject(
        """type Point = [number, number];

export function insideZone([x, y]: Point, corners: Point[]): boolean {
  let inside = false;
  for (let i = 0; i < corners.length; i++) {
    const [x1, y1] = corners[i];
    const [x2, y2] = corners[(i + 1) % corners.length];
    const straddles = y1 > y !== y2 > y;
    if (straddles && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) inside = !inside;
  }
  return inside;
}""",
        ("y1 > y !== y2 > y", "y > Math.min(y1, y2) && y < Math.max(y1, y2)"),
        ("corners[(i + 1) % corners.length]", "corners[i === corners.length - 1 ? 0 : i + 1]"),
        "insideZone([2, 2], [[0, 0], [4, 0], [4, 4], [0, 4]])",
    ),
    "unreadBadge": Subject(
        """export function unreadBadge(channels, userId) {
  let count = 0;
  for (const channel of channels) {
    for (const message of channel.messages) {
      if (message.sentAt <= channel.lastReadAt || message.author === userId) continue;
      const mentioned = message.mentions?.includes(userId) ?? false;
      if (mentioned || !channel.muted) count++;
    }
  }
  if (count === 0) return "";
  return count > 99 ? "99+" : String(count);
}""",
        (
            "    for (const message of channel.messages) {",
            "    if (channel.muted) continue;\n    for (const message of channel.messages) {",
        ),
        ("String(count)", "`${count}`"),
        'unreadBadge([{ lastReadAt: 10, messages: [{ author: "bo", sentAt: 12 }] }], "ana") === "1"',
    ),
    "mergePatch": Subject(
        """type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

function isObject(value: Json | undefined): value is { [key: string]: Json } {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Applies a JSON merge patch: null removes a key, and anything but an object replaces the old value. */
export function mergePatch(target: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const result = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = mergePatch(result[key], value);
  }
  return result;
}""",
        ("if (value === null) delete", "if (!value) delete"),
        (
            "  for (const [key, value] of Object.entries(patch)) {",
            "  for (const key of Object.keys(patch)) {\n    const value = patch[key];",
        ),
        """JSON.stringify(mergePatch({ a: 1, b: 2 }, { a: null, c: 3 })) === '{"b":2,"c":3}'""",
    ),
    "CommandHistory": Subject(
        """export class CommandHistory {
  private entries: string[] = [];
  private cursor = 0;
  private limit: number;

  constructor(limit = 50) {
    this.limit = limit;
  }

  submit(line: string): void {
    const command = line.trim();
    if (command !== "" && command !== this.entries.at(-1)) {
      this.entries.push(command);
      if (this.entries.length > this.limit) this.entries.shift();
    }
    this.cursor = this.entries.length;
  }

  up(): string {
    if (this.cursor > 0) this.cursor--;
    return this.entries[this.cursor] ?? "";
  }

  down(): string {
    if (this.cursor < this.entries.length) this.cursor++;
    return this.entries[this.cursor] ?? "";
  }
}""",
        (
            '    if (command !== "" && command !== this.entries.at(-1)) {\n'
            "      this.entries.push(command);\n"
            "      if (this.entries.length > this.limit) this.entries.shift();\n"
            "    }\n",
            '    if (command === "" || command === this.entries.at(-1)) return;\n'
            "    this.entries.push(command);\n"
            "    if (this.entries.length > this.limit) this.entries.shift();\n",
        ),
        ("if (this.cursor > 0) this.cursor--;", "this.cursor = Math.max(0, this.cursor - 1);"),
        'new CommandHistory().up() === ""',
    ),
    "salesCommission": Subject(
        """type Deal = { cents: number; kind: "new" | "renewal" | "refund" };

const RATES = { new: 0.1, renewal: 0.04, refund: -0.1 };

/** In cents. Reaching the quota with new business adds a fifth to the whole commission. */
export function salesCommission(deals: Deal[], quotaCents: number): number {
  let earned = 0;
  let booked = 0;
  for (const deal of deals) {
    earned += deal.cents * RATES[deal.kind];
    if (deal.kind === "new") booked += deal.cents;
  }
  const multiplier = booked >= quotaCents ? 1.2 : 1;
  return Math.max(0, Math.round(earned * multiplier));
}""",
        ('deal.kind === "new"', 'deal.kind !== "refund"'),
        (
            "  const multiplier = booked >= quotaCents ? 1.2 : 1;\n"
            "  return Math.max(0, Math.round(earned * multiplier));",
            "  if (booked >= quotaCents) earned *= 1.2;\n  return Math.max(0, Math.round(earned));",
        ),
        'salesCommission([{ cents: 50000, kind: "new" }], 100000) === 5000',
    ),
}
