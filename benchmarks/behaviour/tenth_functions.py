"""A tenth set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "refund_due": Subject(
        '''def refund_due(paid_cents: int, starts: date, cancelled: date, flexible: bool = False) -> int:
    """What a guest gets back for a cancelled tour. We keep a booking fee of five euros."""
    notice = (starts - cancelled).days
    if notice < 0:
        return 0
    if flexible or notice >= 14:
        refund = paid_cents
    elif notice >= 3:
        refund = paid_cents // 2
    else:
        refund = 0
    return max(refund - 500, 0)''',
        ("refund = paid_cents // 2", "refund = round(paid_cents / 2)"),
        ("if notice < 0:", "if cancelled > starts:"),
        "refund_due(8000, date(2025, 6, 20), date(2025, 6, 12)) == 3500",
    ),
    "unfold_headers": Subject(
        '''def unfold_headers(raw):
    """The headers of a message as (name, value) pairs. An indented line continues the one before."""
    headers = []
    for line in raw.splitlines():
        if not line:
            break
        if line[0] in " \\t" and headers:
            name, value = headers[-1]
            headers[-1] = (name, f"{value} {line.strip()}")
        elif ":" in line:
            name, _, value = line.partition(":")
            headers.append((name.strip().lower(), value.strip()))
    return headers''',
        ('line[0] in " \\t"', 'line.startswith(" ")'),
        ('name, _, value = line.partition(":")', 'name, value = line.split(":", 1)'),
        'unfold_headers("Subject: Hello\\n there\\n\\nBody") == [("subject", "Hello there")]',
    ),
    "pick_node": Subject(
        '''@dataclass
class Node:
    name: str
    free_mb: int
    labels: dict[str, str]
    draining: bool = False


def pick_node(nodes: list[Node], memory_mb: int, selector: dict[str, str]) -> str | None:
    """The fullest node that still fits the job and has every label it asks for."""
    best = None
    for node in nodes:
        if node.draining or node.free_mb < memory_mb:
            continue
        if any(node.labels.get(key) != value for key, value in selector.items()):
            continue
        if best is None or node.free_mb < best.free_mb:
            best = node
    return best.name if best else None''',
        (
            "any(node.labels.get(key) != value for key, value in selector.items())",
            "any(selector[key] != value for key, value in node.labels.items() if key in selector)",
        ),
        (
            "any(node.labels.get(key) != value for key, value in selector.items())",
            "not selector.items() <= node.labels.items()",
        ),
        'pick_node([Node("a", 4096, {}), Node("b", 1024, {})], 512, {}) == "b"',
    ),
    "SignInCodes": Subject(
        '''class SignInCodes:
    """One-time codes sent by mail. A code lasts ten minutes and allows three tries."""

    def __init__(self) -> None:
        self._pending: dict[str, tuple[str, float]] = {}
        self._tries: dict[str, int] = {}

    def issue(self, user: str, code: str, now: float) -> None:
        self._pending[user] = (code, now + 600)
        self._tries[user] = 0

    def check(self, user: str, code: str, now: float) -> str:
        if user not in self._pending:
            return "unknown"
        expected, expires = self._pending[user]
        if now >= expires:
            return "expired"
        if self._tries[user] >= 3:
            return "locked"
        if code != expected:
            self._tries[user] += 1
            return "wrong"
        del self._pending[user]
        return "ok"''',
        ("self._tries[user] = 0", "self._tries.setdefault(user, 0)"),
        ("del self._pending[user]", "self._pending.pop(user)"),
        'SignInCodes().check("ada", "481516", 0) == "unknown"',
    ),
    "dew_point_alerts": Subject(
        '''def dew_point_alerts(readings, margin=2.0):
    """Rooms where water may condense. A reading has a room, air_c, humidity and perhaps surface_c."""
    rooms = []
    for reading in readings:
        dew_point = reading["air_c"] - (100 - reading["humidity"]) / 5
        surface = reading.get("surface_c")
        if surface is None:
            surface = reading["air_c"]
        if surface - dew_point < margin and reading["room"] not in rooms:
            rooms.append(reading["room"])
    return rooms''',
        (
            'reading.get("surface_c")\n        if surface is None:\n            surface = reading["air_c"]',
            'reading.get("surface_c") or reading["air_c"]',
        ),
        (
            ' and reading["room"] not in rooms:\n            rooms.append(reading["room"])\n    return rooms',
            ':\n            rooms.append(reading["room"])\n    return list(dict.fromkeys(rooms))',
        ),
        'dew_point_alerts([{"room": "bath", "air_c": 22, "humidity": 95}]) == ["bath"]',
    ),
    "release_notes": Subject(
        '''SECTIONS = {"security": "Security", "bug": "Fixes", "feature": "New"}


def release_notes(pulls: list[tuple[int, str, list[str]]]) -> str:
    """Markdown from merged pull requests, each a number, a title and labels."""
    groups: dict[str, list[str]] = {}
    for number, title, labels in sorted(pulls):
        if "skip-changelog" in labels:
            continue
        section = next((SECTIONS[label] for label in SECTIONS if label in labels), "Other")
        groups.setdefault(section, []).append(f"- {title.rstrip('.')} (#{number})")
    blocks = []
    for section in [*SECTIONS.values(), "Other"]:
        if section in groups:
            blocks.append("\\n".join([f"## {section}", *groups[section]]))
    return "\\n\\n".join(blocks)''',
        ("for label in SECTIONS if label in labels", "for label in labels if label in SECTIONS"),
        (
            "SECTIONS[label] for label in SECTIONS if",
            "heading for label, heading in SECTIONS.items() if",
        ),
        'release_notes([(7, "Stop the crash.", ["bug"])]) == "## Fixes\\n- Stop the crash (#7)"',
    ),
    "rle_pack": Subject(
        '''def rle_pack(row: bytes) -> bytes:
    """A row of pixels as pairs of a count and a value. Trailing background (zero) is left out."""
    row = row.rstrip(b"\\x00")
    packed = bytearray()
    start = 0
    while start < len(row):
        end = start + 1
        while end < len(row) and row[end] == row[start] and end - start < 255:
            end += 1
        packed.append(end - start)
        packed.append(row[start])
        start = end
    return bytes(packed)''',
        ("end - start < 255", "end - start <= 255"),
        (
            "packed.append(end - start)\n        packed.append(row[start])",
            "packed.extend((end - start, row[start]))",
        ),
        "rle_pack(bytes([7, 7, 7, 1, 0])) == bytes([3, 7, 1, 1])",
    ),
    "on_call": Subject(
        '''def on_call(team: list[str], first_day: date, day: date, away: set[str] | None = None) -> str:
    """Who holds the pager. Shifts last a week, and the next in line covers for someone away."""
    if day < first_day:
        raise ValueError("the rota has not started")
    week = (day - first_day).days // 7
    for step in range(len(team)):
        person = team[(week + step) % len(team)]
        if not away or person not in away:
            return person
    raise LookupError("nobody is available")''',
        (
            "for step in range(len(team)):\n        person = team[(week + step) % len(team)]",
            "for person in team[week:] + team[:week]:",
        ),
        ("not away or person not in away", "person not in (away or ())"),
        'on_call(["ines", "bo", "kai"], date(2025, 1, 6), date(2025, 1, 15)) == "bo"',
    ),
    "object_location": Subject(
        '''def object_location(uri: str, default_bucket: str = "uploads") -> tuple[str, str]:
    """The bucket and key of s3://bucket/key, or of a bare key."""
    if uri.startswith("s3://"):
        bucket, _, key = uri[len("s3://") :].partition("/")
    elif "://" in uri:
        raise ValueError(f"unsupported scheme in {uri!r}")
    else:
        bucket, key = default_bucket, uri.lstrip("/")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{2,62}", bucket):
        raise ValueError(f"bad bucket name {bucket!r}")
    return bucket, key''',
        ('uri[len("s3://") :]', 'uri.lstrip("s3://")'),
        ('uri[len("s3://") :]', 'uri.removeprefix("s3://")'),
        'object_location("s3://media/2025/cat.png") == ("media", "2025/cat.png")',
    ),
    "StampCard": Subject(
        '''class StampCard:
    """A cafe's loyalty card: a stamp for each drink, and a free drink for a full card."""

    def __init__(self, size=8):
        if size < 1:
            raise ValueError("a card needs at least one box")
        self.size = size
        self.stamps = 0
        self.free_drinks = 0

    def buy(self, drinks, own_cup=False):
        self.stamps += drinks * 2 if own_cup else drinks
        while self.stamps >= self.size:
            self.stamps -= self.size
            self.free_drinks += 1
        return self.size - self.stamps

    def redeem(self):
        if self.free_drinks == 0:
            return False
        self.free_drinks -= 1
        return True''',
        (
            "while self.stamps >= self.size:\n            self.stamps -= self.size\n"
            "            self.free_drinks += 1",
            "if self.stamps >= self.size:\n"
            "            self.free_drinks, self.stamps = divmod(self.stamps, self.size)",
        ),
        ("drinks * 2 if own_cup else drinks", "drinks * (2 if own_cup else 1)"),
        "StampCard().buy(9) == 7",
    ),
    "token_spans": Subject(
        '''def token_spans(tags: list[str]) -> list[tuple[str, int, int]]:
    """Entities as (kind, start, end) from tags such as B-PER, I-PER and O."""
    spans = []
    kind, start = None, 0
    for index, tag in enumerate([*tags, "O"]):
        prefix, _, label = tag.partition("-")
        if prefix == "I" and label == kind:
            continue
        if kind is not None:
            spans.append((kind, start, index))
        kind = label if prefix in ("B", "I") else None
        start = index
    return spans''',
        ('label if prefix in ("B", "I") else None', 'label if prefix == "B" else None'),
        ('enumerate([*tags, "O"])', 'enumerate(tags + ["O"])'),
        'token_spans(["B-PER", "I-PER", "O", "B-LOC"]) == [("PER", 0, 2), ("LOC", 3, 4)]',
    ),
    "sync_plan": Subject(
        '''def sync_plan(
    local: dict[str, tuple[int, int]], remote: dict[str, tuple[int, int]], *, delete: bool = False
) -> list[str]:
    """Steps that bring the remote folder up to date. A file has a size and a modification time."""
    steps = []
    for path in sorted(local):
        if path not in remote:
            steps.append(f"create {path}")
            continue
        size, modified = local[path]
        their_size, their_modified = remote[path]
        if size != their_size or modified > their_modified:
            steps.append(f"update {path}")
    if delete:
        steps += [f"delete {path}" for path in sorted(remote) if path not in local]
    return steps''',
        ("size != their_size or modified > their_modified", "(size, modified) != remote[path]"),
        ("sorted(remote) if path not in local]", "sorted(remote.keys() - local.keys())]"),
        'sync_plan({"a.txt": (5, 20)}, {"a.txt": (5, 10)}) == ["update a.txt"]',
    ),
    "solve_upper": Subject(
        '''def solve_upper(matrix: list[list[float]], targets: list[float]) -> list[float]:
    """Solves an upper triangular system by back substitution."""
    size = len(targets)
    if len(matrix) != size or any(len(row) != size for row in matrix):
        raise ValueError("the matrix must be square, with a row for each target")
    solution = [0.0] * size
    for i in range(size - 1, -1, -1):
        pivot = matrix[i][i]
        if abs(pivot) < 1e-12:
            raise ValueError("the matrix is singular")
        known = sum(matrix[i][j] * solution[j] for j in range(i + 1, size))
        solution[i] = (targets[i] - known) / pivot
    return solution''',
        ("if abs(pivot) < 1e-12:", "if pivot < 1e-12:"),
        ("range(size - 1, -1, -1)", "reversed(range(size))"),
        "solve_upper([[2, 1], [0, 4]], [4, 8]) == [1, 2]",
    ),
    "shelf_key": Subject(
        '''ARTICLES = ("the", "a", "an")


def shelf_key(title, volume=None):
    """The text by which a library files a book."""
    words = re.sub(r"[^\\w\\s]", "", title.casefold()).split()
    if len(words) > 1 and words[0] in ARTICLES:
        words = words[1:]
    words = [word.zfill(6) if word.isdigit() else word for word in words]
    if volume is not None:
        words.append(f"v{volume:03d}")
    return " ".join(words)''',
        (
            "if len(words) > 1 and words[0] in ARTICLES:",
            "if len(words) > 1 and words[0].startswith(ARTICLES):",
        ),
        ("words = words[1:]", "del words[0]"),
        'shelf_key("The 12 Tides", 2) == "000012 tides v002"',
    ),
    "import_rows": Subject(
        '''def import_rows(rows, convert, max_errors=3):
    """Converts the rows of a sheet whose first line is its header. Gives up after too many errors."""
    records, errors = [], []
    for line, row in enumerate(rows[1:], start=2):
        if not any(cell.strip() for cell in row):
            continue
        try:
            records.append(convert(dict(zip(rows[0], row))))
        except (KeyError, ValueError) as error:
            errors.append(f"line {line}: {error}")
            if len(errors) >= max_errors:
                break
    return records, errors''',
        ("not any(cell.strip() for cell in row)", "not any(row)"),
        ("not any(cell.strip() for cell in row)", 'not "".join(row).strip()'),
        'import_rows([["qty"], ["4"], [""]], lambda row: int(row["qty"])) == ([4], [])',
    ),
}

TYPESCRIPT = {
    "typingNotice": Subject(
        """type Typist = { id: string; name: string; lastKeyAt: number };

export function typingNotice(typists: Typist[], selfId: string, now: number): string {
  const names = typists
    .filter((typist) => typist.id !== selfId && now - typist.lastKeyAt < 5000)
    .map((typist) => typist.name.trim() || "Someone");
  if (names.length === 0) return "";
  if (names.length === 1) return `${names[0]} is typing`;
  if (names.length === 2) return `${names[0]} and ${names[1]} are typing`;
  return `${names.length} people are typing`;
}""",
        ('typist.name.trim() || "Someone"', 'typist.name?.trim() ?? "Someone"'),
        ("${names[0]} and ${names[1]} are", '${names.join(" and ")} are'),
        'typingNotice([{ id: "u2", name: "Mina", lastKeyAt: 900 }], "u1", 1000) === "Mina is typing"',
    ),
    "bufferedAhead": Subject(
        """/** Seconds that can play from the position. The player jumps gaps of up to half a second. */
export function bufferedAhead(ranges: [number, number][], position: number): number {
  const ordered = [...ranges].sort((a, b) => a[0] - b[0]);
  let reach = position;
  for (const [start, end] of ordered) {
    if (end <= reach) continue;
    if (start - reach > 0.5) break;
    reach = end;
  }
  return reach - position;
}""",
        ("[...ranges].sort((a, b) => a[0] - b[0])", "[...ranges].sort()"),
        ("[...ranges].sort((a, b) => a[0] - b[0])", "ranges.slice().sort(([a], [b]) => a - b)"),
        "bufferedAhead([[0, 30], [30.25, 45], [60, 90]], 10) === 35",
    ),
    "flagEnabled": Subject(
        """interface Flag {
  key: string;
  percent: number;
  countries?: string[];
  overrides?: Record<string, boolean>;
}

function bucket(text: string): number {
  let hash = 7;
  for (const char of text) hash = (hash * 31 + char.charCodeAt(0)) % 100003;
  return hash % 100;
}

export function flagEnabled(flag: Flag, user: { id: string; country: string }): boolean {
  const override = flag.overrides?.[user.id];
  if (typeof override === "boolean") return override;
  if (flag.countries && !flag.countries.includes(user.country)) return false;
  return bucket(`${flag.key}:${user.id}`) < flag.percent;
}""",
        ('if (typeof override === "boolean") return override;', "if (override) return true;"),
        (
            "flag.countries && !flag.countries.includes(user.country)",
            "flag.countries?.includes(user.country) === false",
        ),
        'flagEnabled({ key: "new-cart", percent: 100 }, { id: "u1", country: "NZ" })',
    ),
    "EditorTabs": Subject(
        """export class EditorTabs {
  private paths: string[] = [];
  private active: string | null = null;

  open(path: string): this {
    if (!this.paths.includes(path)) this.paths.push(path);
    this.active = path;
    return this;
  }

  close(path: string): this {
    const index = this.paths.indexOf(path);
    if (index === -1) return this;
    this.paths.splice(index, 1);
    if (this.active === path) this.active = this.paths[index] ?? this.paths[index - 1] ?? null;
    return this;
  }

  current(): string | null {
    return this.active;
  }
}""",
        ("this.paths[index] ?? this.paths[index - 1] ?? null", "this.paths.at(-1) ?? null"),
        ("this.paths.splice(index, 1);", "this.paths = this.paths.filter((each) => each !== path);"),
        'new EditorTabs().open("a.ts").open("b.ts").close("b.ts").current() === "a.ts"',
    ),
    "stackFrames": Subject(
        """export function stackFrames(stack, limit = 10) {
  const frames = [];
  for (const line of stack.split("\\n")) {
    const match = /^\\s*at (?:(.+) \\()?(.+?):(\\d+):(\\d+)\\)?$/.exec(line);
    if (!match) continue;
    const [, name, file, row] = match;
    if (file.startsWith("node:") || file.includes("/node_modules/")) continue;
    frames.push({ name: name ?? "<anonymous>", file, line: Number(row) });
  }
  return frames.slice(0, limit);
}""",
        ('file.startsWith("node:") || file.includes("/node_modules/")', 'file.includes("node")'),
        ("const [, name, file, row] = match;", "const [name, file, row] = match.slice(1);"),
        'stackFrames("Error: no\\n    at save (/app/cart.js:12:5)")[0].line === 12',
    ),
    "tileAt": Subject(
        """/** The map tile under a point. Longitudes wrap, since the user can pan around the world. */
export function tileAt(lat: number, lon: number, zoom: number): { x: number; y: number; z: number } {
  const z = Math.min(Math.max(Math.floor(zoom), 0), 20);
  const tiles = 2 ** z;
  const east = (((lon + 180) % 360) + 360) % 360;
  const radians = (Math.min(Math.max(lat, -85), 85) * Math.PI) / 180;
  const south = (1 - Math.asinh(Math.tan(radians)) / Math.PI) / 2;
  return { x: Math.floor((east / 360) * tiles), y: Math.floor(south * tiles), z };
}""",
        ("(((lon + 180) % 360) + 360) % 360", "(lon + 180) % 360"),
        ("Math.min(Math.max(lat, -85), 85)", "Math.max(-85, Math.min(85, lat))"),
        "tileAt(48.2, 16.4, 4).x === 8",
    ),
    "orderReducer": Subject(
        """type Order = { status: "placed" | "paid" | "shipped" | "cancelled"; total: number; paid: number };
type OrderEvent = { type: "payment"; amount: number } | { type: "ship" } | { type: "cancel" };

export function orderReducer(order: Order, event: OrderEvent): Order {
  switch (event.type) {
    case "payment": {
      if (order.status !== "placed") return order;
      const paid = order.paid + event.amount;
      return { ...order, paid, status: paid >= order.total ? "paid" : "placed" };
    }
    case "ship":
      return order.status === "paid" ? { ...order, status: "shipped" } : order;
    case "cancel":
      return order.status === "shipped" ? order : { ...order, status: "cancelled", paid: 0 };
    default:
      return order;
  }
}""",
        ("status: paid >= order.total", "status: event.amount >= order.total"),
        (
            'return order.status === "paid" ? { ...order, status: "shipped" } : order;',
            'if (order.status !== "paid") return order;\n      return { ...order, status: "shipped" };',
        ),
        'orderReducer({ status: "placed", total: 40, paid: 0 }, { type: "payment", amount: 40 }).paid === 40',
    ),
    "securityPolicy": Subject(
        """const KEYWORDS = new Set(["self", "none", "unsafe-inline", "strict-dynamic"]);

export function securityPolicy(directives: Record<string, string[] | boolean>, nonce?: string): string {
  const parts: string[] = [];
  for (const [key, value] of Object.entries(directives)) {
    const name = key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    if (typeof value === "boolean") {
      if (value) parts.push(name);
      continue;
    }
    const sources = value.map((source) => (KEYWORDS.has(source) ? `'${source}'` : source));
    if (nonce && name === "script-src") sources.push(`'nonce-${nonce}'`);
    parts.push(`${name} ${sources.length > 0 ? sources.join(" ") : "'none'"}`);
  }
  return parts.join("; ");
}""",
        ('nonce && name === "script-src"', 'nonce && key === "script-src"'),
        ("(letter) => `-${letter.toLowerCase()}`", '(letter) => "-" + letter.toLowerCase()'),
        'securityPolicy({ defaultSrc: ["self"] }) === "default-src \'self\'"',
    ),
    "swipeDirection": Subject(
        """export function swipeDirection(points, { minDistance = 40, maxMs = 600 } = {}) {
  if (points.length < 2) return null;
  const first = points[0];
  const last = points[points.length - 1];
  if (last.time - first.time > maxMs) return null;
  const dx = last.x - first.x;
  const dy = last.y - first.y;
  if (Math.max(Math.abs(dx), Math.abs(dy)) < minDistance) return null;
  if (Math.abs(dx) >= Math.abs(dy)) return dx > 0 ? "right" : "left";
  return dy > 0 ? "down" : "up";
}""",
        ("Math.max(Math.abs(dx), Math.abs(dy))", "Math.hypot(dx, dy)"),
        ("points[points.length - 1]", "points.at(-1)"),
        'swipeDirection([{ x: 200, y: 50, time: 0 }, { x: 80, y: 60, time: 150 }]) === "left"',
    ),
    "firstAvailable": Subject(
        """/** Asks each mirror in turn. A mirror that fails, or has no such file, is passed over. */
export async function firstAvailable(
  mirrors: string[],
  path: string,
  load: (url: string) => Promise<string | null>,
): Promise<{ body: string | null; failed: string[] }> {
  const failed: string[] = [];
  for (const mirror of mirrors) {
    const base = mirror.endsWith("/") ? mirror.slice(0, -1) : mirror;
    try {
      const body = await load(`${base}/${path}`);
      if (body !== null) return { body, failed };
    } catch {
      failed.push(mirror);
    }
  }
  return { body: null, failed };
}""",
        ("if (body !== null) return", "if (body) return"),
        ('mirror.endsWith("/") ? mirror.slice(0, -1) : mirror', 'mirror.replace(/\\/$/, "")'),
    ),
    "guessFeedback": Subject(
        """type Mark = "hit" | "near" | "miss";

/** Marks a guess in a word game. Each letter of the answer is matched once at most. */
export function guessFeedback(guess: string, answer: string): Mark[] {
  if (guess.length !== answer.length) throw new RangeError(`Guess a word of ${answer.length} letters`);
  const spare = answer.split("").filter((letter, i) => letter !== guess[i]);
  return guess.split("").map((letter, i) => {
    if (letter === answer[i]) return "hit";
    const at = spare.indexOf(letter);
    if (at < 0) return "miss";
    spare.splice(at, 1);
    return "near";
  });
}""",
        ("spare.splice(at, 1);", "spare.splice(at);"),
        ("const at = spare.indexOf(letter);", "const at = spare.findIndex((each) => each === letter);"),
        'guessFeedback("cart", "cast").join() === "hit,hit,miss,hit"',
    ),
    "Outbox": Subject(
        """/** Edits made offline, one entry for each record, sent in the order of their first change. */
export class Outbox {
  #edits = new Map<string, Record<string, string | number>>();

  edit(id: string, fields: Record<string, string | number>): number {
    const earlier = this.#edits.get(id) ?? {};
    this.#edits.set(id, { ...earlier, ...fields });
    return this.#edits.size;
  }

  discard(id: string): boolean {
    return this.#edits.delete(id);
  }

  take(count: number) {
    const batch = [...this.#edits].slice(0, count);
    for (const [id] of batch) this.#edits.delete(id);
    return batch.map(([id, fields]) => ({ id, fields }));
  }
}""",
        ("for (const [id] of batch) this.#edits.delete(id);", "this.#edits.clear();"),
        ("[...this.#edits].slice(0, count)", "Array.from(this.#edits.entries()).slice(0, count)"),
        'new Outbox().edit("note-1", { title: "Plans" }) === 1',
    ),
    "trialBanner": Subject(
        """const DAY_MS = 86_400_000;

type Account = { plan: "trial" | "team" | "free"; trialEndsAt: Date; dismissedAt?: Date };

export function trialBanner(account: Account, now: Date): string | null {
  if (account.plan !== "trial") return null;
  const days = Math.ceil((account.trialEndsAt.getTime() - now.getTime()) / DAY_MS);
  if (days <= 0) return "Your trial has ended";
  const snoozed = account.dismissedAt !== undefined && now.getTime() - account.dismissedAt.getTime() < DAY_MS;
  if (days > 7 || (snoozed && days > 1)) return null;
  return days === 1 ? "Last day of your trial" : `${days} days left in your trial`;
}""",
        ("days > 7 || (snoozed && days > 1)", "days > 7 || snoozed"),
        (
            "if (days > 7 || (snoozed && days > 1)) return null;",
            "if (days > (snoozed ? 1 : 7)) return null;",
        ),
        'trialBanner({ plan: "trial", trialEndsAt: new Date(0) }, new Date(1)) === "Your trial has ended"',
    ),
    "dedentBlock": Subject(
        """export function dedentBlock(code, tabWidth = 2) {
  const lines = code.replaceAll("\\t", " ".repeat(tabWidth)).split("\\n");
  while (lines.length > 0 && lines[0].trim() === "") lines.shift();
  while (lines.length > 0 && lines[lines.length - 1].trim() === "") lines.pop();
  let indent = Infinity;
  for (const line of lines) {
    if (line.trim() === "") continue;
    indent = Math.min(indent, line.length - line.trimStart().length);
  }
  return lines.map((line) => line.slice(indent)).join("\\n");
}""",
        ("line.length - line.trimStart().length", "line.length - line.trim().length"),
        ("line.length - line.trimStart().length", "line.search(/\\S/)"),
        'dedentBlock("\\n  if (a)\\n    b();\\n") === "if (a)\\n  b();"',
    ),
    "folderSizes": Subject(
        """type Entry = { name: string; bytes?: number; children?: Entry[] };

/** The total size of every folder, by path. Hidden folders count but are not listed. */
export function folderSizes(root: Entry): Map<string, number> {
  const sizes = new Map<string, number>();
  const visit = (entry: Entry, parent: string, hidden: boolean): number => {
    if (!entry.children) return entry.bytes ?? 0;
    const path = `${parent}/${entry.name}`;
    const skip = hidden || entry.name.startsWith(".");
    let total = 0;
    for (const child of entry.children) total += visit(child, path, skip);
    if (!skip) sizes.set(path, total);
    return total;
  };
  visit(root, "", false);
  return sizes;
}""",
        ("visit(child, path, skip)", "visit(child, path, hidden)"),
        (
            "let total = 0;\n    for (const child of entry.children) total += visit(child, path, skip);",
            "const total = entry.children.reduce((sum, child) => sum + visit(child, path, skip), 0);",
        ),
        'folderSizes({ name: "docs", children: [{ name: "a.md", bytes: 12 }] }).get("/docs") === 12',
    ),
}
