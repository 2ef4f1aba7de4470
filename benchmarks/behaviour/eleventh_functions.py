"""An eleventh set. A model wrote it without having seen how inputs are made."""

from benchmarks.behaviour.functions import Subject

PYTHON = {
    "tide_turns": Subject(
        '''def tide_turns(heights: list[float]) -> list[tuple[int, str]]:
    """The readings at which the water starts to fall or to rise again."""
    turns = []
    rising = None
    for index in range(1, len(heights)):
        change = heights[index] - heights[index - 1]
        if change == 0:
            continue
        up = change > 0
        if rising is not None and up != rising:
            turns.append((index - 1, "high" if rising else "low"))
        rising = up
    return turns''',
        ("        if change == 0:\n            continue\n", ""),
        ('"high" if rising else "low"', '"low" if up else "high"'),
        'tide_turns([1.0, 2.5, 1.5, 0.5, 1.0]) == [(1, "high"), (3, "low")]',
    ),
    "package_owner": Subject(
        '''def package_owner(module, owners, default="platform"):
    """The team for a dotted module name. The most specific package in owners decides."""
    parts = module.split(".")
    while parts:
        package = ".".join(parts)
        if package in owners:
            return owners[package]
        parts.pop()
    return default''',
        ("while parts:", "while len(parts) > 1:"),
        ("parts.pop()", "parts = parts[:-1]"),
        'package_owner("shop.billing.tax", {"shop.billing": "payments"}) == "payments"',
    ),
    "LeaveBalance": Subject(
        '''class LeaveBalance:
    """An employee's paid days off."""

    MAX_CARRIED = 5

    def __init__(self, allowance: int = 25) -> None:
        self.allowance = allowance
        self.carried = 0
        self.taken = 0

    def remaining(self) -> int:
        return self.allowance + self.carried - self.taken

    def book(self, days: int) -> bool:
        if days <= 0 or days > self.remaining():
            return False
        self.taken += days
        return True

    def start_new_year(self) -> None:
        unused = self.remaining()
        self.taken = 0
        self.carried = min(unused, self.MAX_CARRIED)''',
        (
            "unused = self.remaining()\n        self.taken = 0\n        self.carried = min(unused,",
            "self.taken = 0\n        self.carried = min(self.remaining(),",
        ),
        ("if days <= 0 or days > self.remaining():", "if not 0 < days <= self.remaining():"),
        "LeaveBalance(20).book(20)",
    ),
    "gps_sentence": Subject(
        '''def gps_sentence(talker: str, fields: list[str]) -> str:
    """Frames fields as an NMEA sentence with its checksum."""
    if any("," in field or "*" in field for field in fields):
        raise ValueError("a field holds a delimiter")
    body = ",".join([talker.upper(), *fields])
    checksum = 0
    for character in body:
        checksum ^= ord(character)
    return "$" + body + "*" + hex(checksum)[2:].upper().zfill(2)''',
        ('"$" + body + "*" + hex(checksum)[2:].upper().zfill(2)', 'f"${body}*{checksum:X}"'),
        ('"$" + body + "*" + hex(checksum)[2:].upper().zfill(2)', 'f"${body}*{checksum:02X}"'),
        'gps_sentence("gphdt", ["90", "T"]) == "$GPHDT,90,T*12"',
    ),
    "insurance_payout": Subject(
        '''@dataclass
class Policy:
    deductible: int
    covered_percent: int
    annual_limit: int | None = None


def insurance_payout(policy: Policy, claims: list[int]) -> list[int]:
    """What the insurer pays, in cents, for each of one year's claims."""
    deductible_left = policy.deductible
    payouts = []
    for claim in claims:
        own = min(claim, deductible_left)
        deductible_left -= own
        amount = (claim - own) * policy.covered_percent // 100
        if policy.annual_limit is not None:
            amount = min(amount, policy.annual_limit - sum(payouts))
        payouts.append(amount)
    return payouts''',
        (
            "(claim - own) * policy.covered_percent // 100",
            "int((claim - own) * (policy.covered_percent / 100))",
        ),
        ("own = min(claim, deductible_left)", "own = claim if claim < deductible_left else deductible_left"),
        "insurance_payout(Policy(200, 50), [100, 500]) == [0, 200]",
    ),
    "molar_mass": Subject(
        r'''ATOMIC_MASS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "Na": 22.99, "Cl": 35.45}


def molar_mass(formula: str) -> float:
    """Grams per mole for a formula without brackets, such as H2O or NaCl."""
    counts: dict[str, int] = {}
    for symbol, digits in re.findall(r"([A-Z][a-z]?)(\d*)", formula):
        if symbol not in ATOMIC_MASS:
            raise ValueError(f"unknown element {symbol}")
        counts[symbol] = counts.get(symbol, 0) + (int(digits) if digits else 1)
    return round(sum(ATOMIC_MASS[symbol] * count for symbol, count in counts.items()), 3)''',
        ("counts.get(symbol, 0) + (int(digits) if digits else 1)", "int(digits or 1)"),
        ("(int(digits) if digits else 1)", "int(digits or 1)"),
        'molar_mass("H2O") == 18.015',
    ),
    "flaky_tests": Subject(
        '''def flaky_tests(runs):
    """The tests that both passed and failed on one commit."""
    outcomes = {}
    for run in runs:
        if run["status"] == "skipped":
            continue
        key = (run["test"], run["commit"])
        outcomes.setdefault(key, set()).add(run["status"] == "passed")
    return sorted({test for (test, _), seen in outcomes.items() if len(seen) == 2})''',
        (
            "sorted({test for (test, _), seen in outcomes.items() if len(seen) == 2})",
            "sorted(test for (test, _), seen in outcomes.items() if len(seen) == 2)",
        ),
        ("if len(seen) == 2", "if seen == {True, False}"),
        'flaky_tests([{"test": "login", "commit": "a1", "status": "passed"}]) == []',
    ),
    "fiscal_period": Subject(
        '''def fiscal_period(day: date, first_month: int = 4) -> str:
    """A label such as FY2025-Q1. A fiscal year is named for the calendar year in which it ends."""
    if not 1 <= first_month <= 12:
        raise ValueError("no such month")
    quarter = (day.month - first_month) % 12 // 3 + 1
    year = day.year
    if first_month > 1 and day.month >= first_month:
        year += 1
    return f"FY{year}-Q{quarter}"''',
        ("if first_month > 1 and day.month >= first_month:", "if day.month >= first_month:"),
        ("if first_month > 1 and day.month >= first_month:", "if 1 < first_month <= day.month:"),
        'fiscal_period(date(2024, 5, 10)) == "FY2025-Q1"',
    ),
    "fit_context": Subject(
        '''def _cost(message: dict[str, str]) -> int:
    return 4 + len(message["content"].split())


def fit_context(messages: list[dict[str, str]], budget: int) -> list[dict[str, str]]:
    """The system messages, then as much of the end of the conversation as fits."""
    system = [message for message in messages if message["role"] == "system"]
    left = budget - sum(_cost(message) for message in system)
    recent = []
    for message in reversed(messages):
        if message["role"] == "system":
            continue
        if _cost(message) > left:
            break
        left -= _cost(message)
        recent.append(message)
    return system + recent[::-1]''',
        (
            '"system":\n            continue\n        if _cost(message) > left:\n            break',
            '"system" or _cost(message) > left:\n            continue',
        ),
        ("sum(_cost(message) for message in system)", "sum(map(_cost, system))"),
        'len(fit_context([{"role": "user", "content": "Hello there"}], 10)) == 1',
    ),
    "IdPool": Subject(
        '''class IdPool:
    """Hands out small integers, and reuses released ones in the order of their release."""

    def __init__(self, size):
        self._size = size
        self._next = 0
        self._released = []

    def acquire(self):
        if self._released:
            return self._released.pop(0)
        if self._next >= self._size:
            raise RuntimeError("the pool is exhausted")
        self._next += 1
        return self._next - 1

    def release(self, number):
        if 0 <= number < self._next and number not in self._released:
            self._released.append(number)

    def in_use(self):
        return self._next - len(self._released)''',
        ("0 <= number < self._next and", "0 <= number < self._size and"),
        (
            "self._next += 1\n        return self._next - 1",
            "number = self._next\n        self._next = number + 1\n        return number",
        ),
        "IdPool(4).acquire() == 0",
    ),
    "wheel_tags": Subject(
        '''def wheel_tags(filename: str) -> list[tuple[str, str, str]]:
    """Every combination of Python, ABI and platform that a wheel's name declares."""
    if not filename.endswith(".whl"):
        raise ValueError("not a wheel")
    parts = filename[: -len(".whl")].split("-")
    if len(parts) not in (5, 6):
        raise ValueError("malformed wheel name")
    pythons, abis, platforms = (part.split(".") for part in parts[-3:])
    return [(python, abi, platform) for python in pythons for abi in abis for platform in platforms]''',
        ("for part in parts[-3:]", "for part in parts[2:5]"),
        ('filename[: -len(".whl")]', 'filename.removesuffix(".whl")'),
        'wheel_tags("demo-1.0-py2.py3-none-any.whl") == [("py2", "none", "any"), ("py3", "none", "any")]',
    ),
    "desired_replicas": Subject(
        '''def desired_replicas(current: int, load: int, target: int, floor: int = 1, cap: int = 20) -> int:
    """How many replicas bring the mean load to its target. One step removes at most half of them."""
    if target <= 0:
        raise ValueError("the target must be positive")
    wanted = -(-current * load // target)
    if abs(load - target) * 10 <= target:
        wanted = current
    if wanted < current:
        wanted = max(wanted, (current + 1) // 2)
    return max(floor, min(cap, wanted))''',
        ("        wanted = current\n", "        return current\n"),
        ("-(-current * load // target)", "(current * load + target - 1) // target"),
        "desired_replicas(4, 90, 60) == 6",
    ),
    "erode_mask": Subject(
        '''def erode_mask(mask: list[list[int]]) -> list[list[int]]:
    """Clears each pixel that has a clear pixel directly above, below or beside it."""
    result = [row[:] for row in mask]
    for y, row in enumerate(mask):
        for x in range(len(row)):
            for ny, nx in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                inside = 0 <= ny < len(mask) and 0 <= nx < len(mask[ny])
                if inside and mask[ny][nx] == 0:
                    result[y][x] = 0
    return result''',
        ("[row[:] for row in mask]", "mask.copy()"),
        ("for x in range(len(row)):", "for x, _ in enumerate(row):"),
        "erode_mask([[1, 1], [1, 1]]) == [[1, 1], [1, 1]]",
    ),
    "read_lyrics": Subject(
        r'''STAMP = re.compile(r"\[(\d+):(\d\d)\]")


def read_lyrics(text):
    """Timed lines in playing order. A line that repeats has several [mm:ss] stamps."""
    lines = []
    for line in text.splitlines():
        words = STAMP.sub("", line).strip()
        for minutes, seconds in STAMP.findall(line):
            lines.append((int(minutes) * 60 + int(seconds), words))
    return sorted(lines, key=lambda entry: entry[0])''',
        ("sorted(lines, key=lambda entry: entry[0])", "sorted(lines)"),
        (
            "return sorted(lines, key=lambda entry: entry[0])",
            "lines.sort(key=lambda entry: entry[0])\n    return lines",
        ),
        'read_lyrics("[00:05][01:05]La\\n[00:30]Hum") == [(5, "La"), (30, "Hum"), (65, "La")]',
    ),
    "backup_argv": Subject(
        '''def backup_argv(source: str, options: dict[str, str | int | bool | list[str] | None]) -> list[str]:
    """The arguments for a backup tool. True is a bare flag, and a list repeats its flag."""
    argv = ["backup"]
    for name, value in options.items():
        if value is None or value is False:
            continue
        flag = "--" + name.replace("_", "-")
        if value is True:
            argv.append(flag)
        elif isinstance(value, list):
            for each in value:
                argv.append(f"{flag}={each}")
        else:
            argv.append(f"{flag}={value}")
    return [*argv, "--", source]''',
        ("if value is None or value is False:", "if value in (None, False):"),
        (
            'for each in value:\n                argv.append(f"{flag}={each}")',
            'argv.extend(f"{flag}={each}" for each in value)',
        ),
        'backup_argv("docs", {"dry_run": True, "keep": 3})[1:3] == ["--dry-run", "--keep=3"]',
    ),
}

TYPESCRIPT = {
    "bowlingScore": Subject(
        """export function bowlingScore(rolls: number[]): number {
  const pins = (index: number) => rolls[index] ?? 0;
  let total = 0;
  let at = 0;
  for (let frame = 0; frame < 10 && at < rolls.length; frame++) {
    const strike = pins(at) === 10;
    const pair = pins(at) + pins(at + 1);
    total += strike || pair === 10 ? pair + pins(at + 2) : pair;
    at += strike ? 1 : 2;
  }
  return total;
}""",
        ("for (let frame = 0; frame < 10 && at < rolls.length; frame++) {", "while (at < rolls.length) {"),
        ("at += strike ? 1 : 2;", "if (strike) at += 1;\n    else at += 2;"),
        "bowlingScore([10, 3, 4]) === 24",
    ),
    "replyRecipients": Subject(
        """interface Mail {
  from: string;
  replyTo?: string;
  to: string[];
  cc?: string[];
}

export function replyRecipients(mail: Mail, me: string): { to: string; cc: string[] } {
  const to = mail.replyTo || mail.from;
  const seen = new Set([me.toLowerCase(), to.toLowerCase()]);
  const cc: string[] = [];
  for (const address of [...mail.to, ...(mail.cc ?? [])]) {
    const key = address.toLowerCase();
    if (seen.has(key)) continue;
    seen.add(key);
    cc.push(address);
  }
  return { to, cc };
}""",
        ("[me.toLowerCase(), to.toLowerCase()]", "[me, mail.from].map((each) => each.toLowerCase())"),
        ("[...mail.to, ...(mail.cc ?? [])]", "mail.to.concat(mail.cc ?? [])"),
        'replyRecipients({ from: "ana@a.test", to: ["me@a.test", "bo@a.test"] }, "me@a.test").cc.length < 2',
    ),
    "CodeInput": Subject(
        r"""export class CodeInput {
  private boxes: string[];
  private focus = 0;

  constructor(length = 6) {
    this.boxes = Array.from({ length }, () => "");
  }

  type(text: string): void {
    for (const digit of text.replace(/\D/g, "")) {
      if (this.focus >= this.boxes.length) return;
      this.boxes[this.focus++] = digit;
    }
  }

  backspace(): void {
    if (this.focus > 0) this.boxes[--this.focus] = "";
  }

  value(): string | null {
    return this.boxes.every((box) => box !== "") ? this.boxes.join("") : null;
  }
}""",
        ('this.boxes[--this.focus] = ""', 'this.boxes[this.focus--] = ""'),
        ('this.boxes.every((box) => box !== "")', '!this.boxes.includes("")'),
        "new CodeInput(4).value() === null",
    ),
    "retryAfterMs": Subject(
        r"""const LONGEST_WAIT = 120_000;

export function retryAfterMs(header: string | null, now: number, fallback = 1000): number {
  if (header === null) return fallback;
  const value = header.trim();
  if (/^\d+$/.test(value)) return Math.min(Number(value) * 1000, LONGEST_WAIT);
  const moment = value.endsWith("GMT") ? Date.parse(value) : NaN;
  if (Number.isNaN(moment)) return fallback;
  return Math.min(Math.max(moment - now, 0), LONGEST_WAIT);
}""",
        ("Math.max(moment - now, 0)", "moment - now"),
        ("if (header === null) return fallback;", "if (!header) return fallback;"),
        'retryAfterMs("30", 0) === 30000',
    ),
    "sparklinePath": Subject(
        """export function sparklinePath(values: (number | null)[], step: number, height: number): string {
  const known = values.filter((value): value is number => value !== null);
  const top = Math.max(1, ...known);
  const commands: string[] = [];
  let drawing = false;
  values.forEach((value, index) => {
    if (value === null) {
      drawing = false;
      return;
    }
    const y = Math.round(height - (value / top) * height);
    commands.push(`${drawing ? "L" : "M"}${index * step},${y}`);
    drawing = true;
  });
  return commands.join(" ");
}""",
        ("if (value === null) {", "if (!value) {"),
        ('`${drawing ? "L" : "M"}${index * step},${y}`', '(drawing ? "L" : "M") + index * step + "," + y'),
        'sparklinePath([1, 2], 10, 20) === "M0,10 L10,0"',
    ),
    "feetAndInches": Subject(
        """export function feetAndInches(centimetres) {
  if (!(centimetres > 0)) return "";
  const total = Math.round(centimetres / 2.54);
  const feet = Math.floor(total / 12);
  const inches = total % 12;
  if (feet === 0) return `${inches} in`;
  return inches === 0 ? `${feet} ft` : `${feet} ft ${inches} in`;
}""",
        (
            "Math.round(centimetres / 2.54);\n  const feet = Math.floor(total / 12);\n"
            "  const inches = total % 12;",
            "centimetres / 2.54;\n  const feet = Math.floor(total / 12);\n"
            "  const inches = Math.round(total % 12);",
        ),
        ("if (feet === 0) return", "if (total < 12) return"),
        'feetAndInches(178) === "5 ft 10 in"',
    ),
    "missingTranslations": Subject(
        """type Messages = { [key: string]: string | Messages };

export function missingTranslations(source: Messages, target: Messages, prefix = ""): string[] {
  const missing: string[] = [];
  for (const [key, value] of Object.entries(source)) {
    const path = prefix ? `${prefix}.${key}` : key;
    const other = target[key];
    if (typeof value !== "string") {
      missing.push(...missingTranslations(value, typeof other === "object" ? other : {}, path));
    } else if (typeof other !== "string" || other.trim() === "") {
      missing.push(path);
    }
  }
  return missing;
}""",
        ("other : {}, path));", "other : {}, key));"),
        ('other.trim() === ""', "!other.trim()"),
        'missingTranslations({ menu: { open: "Open" } }, {}).join() === "menu.open"',
    ),
    "connectingFlights": Subject(
        """type Leg = { code: string; from: string; to: string; departs: number; arrives: number };

const MINIMUM_LAYOVER = 45;
const MAXIMUM_LAYOVER = 6 * 60;

/** Times are in minutes. The flight that arrives first comes first. */
export function connectingFlights(inbound: Leg, timetable: Leg[]): string[] {
  return timetable
    .filter((leg) => leg.from === inbound.to && leg.to !== inbound.from)
    .filter((leg) => {
      const layover = leg.departs - inbound.arrives;
      return layover >= MINIMUM_LAYOVER && layover <= MAXIMUM_LAYOVER;
    })
    .sort((a, b) => a.arrives - b.arrives)
    .map((leg) => leg.code);
}""",
        ("layover >= MINIMUM_LAYOVER", "layover > MINIMUM_LAYOVER"),
        (".map((leg) => leg.code)", ".map(({ code }) => code)"),
        'connectingFlights({ code: "X1", from: "OSL", to: "AMS", departs: 0, arrives: 90 }, []).length === 0',
    ),
    "ScrollLock": Subject(
        """export class ScrollLock {
  private holders = new Set<string>();
  private savedOffset = 0;

  lock(owner: string, offset: number): void {
    if (this.holders.size === 0) this.savedOffset = offset;
    this.holders.add(owner);
  }

  /** The offset to restore, once the last dialog has closed. */
  unlock(owner: string): number | undefined {
    if (!this.holders.delete(owner)) return undefined;
    return this.holders.size === 0 ? this.savedOffset : undefined;
  }

  isLocked(): boolean {
    return this.holders.size > 0;
  }
}""",
        ("if (this.holders.size === 0) this.savedOffset", "if (!this.holders.has(owner)) this.savedOffset"),
        ("if (this.holders.size === 0) this.savedOffset", "if (!this.isLocked()) this.savedOffset"),
        "!new ScrollLock().isLocked()",
    ),
    "acceptsFile": Subject(
        """export function acceptsFile(file, accept) {
  const rules = accept
    .split(",")
    .map((rule) => rule.trim().toLowerCase())
    .filter(Boolean);
  if (rules.length === 0) return true;
  const name = file.name.toLowerCase();
  return rules.some((rule) => {
    if (rule.startsWith(".")) return name.endsWith(rule);
    if (rule.endsWith("/*")) return file.type.startsWith(rule.slice(0, -1));
    return file.type === rule;
  });
}""",
        ("return name.endsWith(rule);", 'return name.slice(name.lastIndexOf(".")) === rule;'),
        (".filter(Boolean)", '.filter((rule) => rule !== "")'),
        'acceptsFile({ name: "Report.PDF", type: "application/pdf" }, "image/*, .pdf")',
    ),
    "loadWidgets": Subject(
        """type Loaded = { ready: Record<string, string>; failed: string[] };

export async function loadWidgets(ids: string[], load: (id: string) => Promise<string>): Promise<Loaded> {
  const unique = [...new Set(ids)];
  const results = await Promise.allSettled(unique.map((id) => load(id)));
  const loaded: Loaded = { ready: {}, failed: [] };
  results.forEach((result, index) => {
    const id = unique[index];
    if (result.status === "fulfilled") loaded.ready[id] = result.value;
    else loaded.failed.push(id);
  });
  return loaded;
}""",
        ("const id = unique[index];", "const id = ids[index];"),
        ("[...new Set(ids)]", "Array.from(new Set(ids))"),
        'loadWidgets(["news"], async (id) => id) instanceof Promise',
    ),
    "readChunkHeader": Subject(
        """export function readChunkHeader(bytes: Uint8Array, offset = 0) {
  if (offset < 0 || offset + 8 > bytes.length) return null;
  const id = String.fromCharCode(...bytes.subarray(offset, offset + 4));
  let size = 0;
  for (let index = 3; index >= 0; index--) {
    size = size * 256 + bytes[offset + 4 + index];
  }
  const padding = size % 2;
  return { id, size, next: offset + 8 + size + padding };
}""",
        ("size * 256 + bytes[offset + 4 + index]", "(size << 8) | bytes[offset + 4 + index]"),
        ("for (let index = 3; index >= 0; index--) {", "for (const index of [3, 2, 1, 0]) {"),
        "readChunkHeader(new Uint8Array([100, 97, 116, 97, 3, 0, 0, 0]))?.next === 12",
    ),
    "toggleReaction": Subject(
        """type Reaction = { emoji: string; users: string[] };

export function toggleReaction(reactions: Reaction[], emoji: string, user: string): Reaction[] {
  if (!reactions.some((each) => each.emoji === emoji)) return [...reactions, { emoji, users: [user] }];
  return reactions
    .map((each) => {
      if (each.emoji !== emoji) return each;
      const had = each.users.includes(user);
      return { emoji, users: had ? each.users.filter((name) => name !== user) : [...each.users, user] };
    })
    .filter((each) => each.users.length > 0);
}""",
        (".filter((each) => each.users.length > 0)", ".filter((each) => each.users)"),
        ("!reactions.some((each) => each.emoji === emoji)", "reactions.every((one) => one.emoji !== emoji)"),
        'toggleReaction([], "wave", "ana")[0].users[0] === "ana"',
    ),
    "consentedScripts": Subject(
        """type Purpose = "necessary" | "analytics" | "marketing";
type Script = { src: string; purposes: Purpose[] };
type Consent = { version: number; granted: Partial<Record<Purpose, boolean>> };

const POLICY_VERSION = 3;

export function consentedScripts(scripts: Script[], consent?: Consent, optedOut = false): string[] {
  const granted = consent && consent.version >= POLICY_VERSION ? consent.granted : {};
  const allowed = (purpose: Purpose) => {
    if (purpose === "necessary") return true;
    if (purpose === "marketing" && optedOut) return false;
    return granted[purpose] === true;
  };
  return scripts.filter((script) => script.purposes.every(allowed)).map((script) => script.src);
}""",
        (
            'if (purpose === "marketing" && optedOut) return false;\n    return granted[purpose] === true;',
            "return !optedOut && granted[purpose] === true;",
        ),
        ("granted[purpose] === true", "granted[purpose] ?? false"),
        'consentedScripts([{ src: "app.js", purposes: ["necessary"] }]).join() === "app.js"',
    ),
    "snapToGuides": Subject(
        """export function snapToGuides(box, guides, tolerance = 6) {
  const anchors = [box.left, box.left + box.width / 2, box.left + box.width];
  let best = null;
  for (const guide of guides) {
    for (const anchor of anchors) {
      const shift = guide - anchor;
      if (Math.abs(shift) > tolerance) continue;
      if (best === null || Math.abs(shift) < Math.abs(best.shift)) best = { guide, shift };
    }
  }
  if (best === null) return { left: box.left, guide: null };
  return { left: box.left + best.shift, guide: best.guide };
}""",
        ("Math.abs(shift) < Math.abs(best.shift)", "Math.abs(shift) < best.shift"),
        ("if (best === null) return", "if (!best) return"),
        "snapToGuides({ left: 97, width: 40 }, [100]).left === 100",
    ),
}
