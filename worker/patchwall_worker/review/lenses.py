"""Asks every lens about each part of the diff, the lenses in parallel."""

import contextvars
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from patchwall_core.config_review import Lens
from patchwall_core.errors import ModelFailed
from patchwall_core.text import one_line
from patchwall_core.trace.review import LensRun, LensStatus
from patchwall_worker.context import StageContext
from patchwall_worker.model.messages import size
from patchwall_worker.model.wall import UNUSABLE, OutOfTokens, Wall
from patchwall_worker.review.packet import Part, parts_of
from patchwall_worker.review.pages import Page
from patchwall_worker.review.prompts import Briefing, messages
from patchwall_worker.review.replies import LensReply, UnparsedReply, parse_reply

_SMALLEST_PART = 600
_REMEDIES = {
    "truncated": " Raise review.output_tokens.",
    "context_overflow": " Lower budget.tokens_per_call.",
}


@dataclass(frozen=True)
class Opinion:
    run: LensRun
    reply: LensReply | None = None


class Panel:
    def __init__(self, context: StageContext, briefing: Briefing) -> None:
        wall, config, self._stop = Wall(context, "review"), context.trace.config.review, context.stop
        self._wall, self._config, self._schema = wall, config, briefing.schema
        self.lenses = config.all_lenses()
        self._rules = {lens.name: briefing.rules(lens, config) for lens in self.lenses}
        room = min(map(self._room, self.lenses)) - size(json.dumps(self._schema))
        self._briefing = briefing.text(max(room // 3, _SMALLEST_PART))
        self._part_room = max(room - size(self._briefing), _SMALLEST_PART)

    def parts(self, pages: Sequence[Page]) -> list[Part]:
        return parts_of(pages, self._part_room)

    def ask(self, parts: Sequence[Part]) -> list[Opinion]:
        """Parts go in order, so that the tokens buy votes on the first ones. A lens that is refused stops."""
        opinions: list[Opinion] = []
        lenses = self.lenses
        with ThreadPoolExecutor(len(lenses), thread_name_prefix="lens") as pool:
            for number, part in enumerate(parts, 1):
                asked = [
                    pool.submit(contextvars.copy_context().run, self._ask, lens, number, part)
                    for lens in lenses
                ]
                try:
                    opinions += (future.result() for future in asked)
                except KeyboardInterrupt:  # Leaving the pool would otherwise wait for every reply.
                    self._stop.set()
                    raise
                refused = {o.run.lens for o in opinions if o.run.status in ("failed", "not_asked")}
                lenses = [lens for lens in lenses if lens.name not in refused]
        return opinions

    def _room(self, lens: Lens) -> int:
        try:
            room = self._wall.room(self._config.output_tokens, lens.endpoint)
        except ModelFailed:  # This lens will fail when it is asked, and the others need not.
            room = self._wall.room(self._config.output_tokens)
        return room - size(self._rules[lens.name])

    def _ask(self, lens: Lens, number: int, part: Part) -> Opinion:
        def failure(status: LensStatus, detail: str, model: str = lens.model or "") -> Opinion:
            return Opinion(LensRun(lens=lens.name, part=number, model=model, status=status, detail=detail))

        try:
            reply = self._wall.ask(
                messages(self._rules[lens.name], self._briefing, part.text),
                label=f"{lens.name}, part {number}",
                endpoint=lens.endpoint,
                model=lens.model,
                output_tokens=self._config.output_tokens,
                json_schema=self._schema,
            )
        except OutOfTokens as refusal:
            return failure("not_asked", str(refusal))
        except ModelFailed as failed:  # Even a dead endpoint must not change the outcome.
            return failure("failed", str(failed))
        if reply.failure:
            status: LensStatus = "failed" if reply.failure == "context_overflow" else "unparsed"
            return failure(status, UNUSABLE[reply.failure] + _REMEDIES.get(reply.failure, ""), reply.model)
        try:
            parsed = parse_reply(reply.text)
        except UnparsedReply as unparsed:
            detail = f"The reply is not the JSON asked for ({unparsed}): {one_line(reply.text, 120)}"
            return failure("unparsed", detail, reply.model)
        run = LensRun(
            lens=lens.name, part=number, model=reply.model, status="ok", findings=len(parsed.findings)
        )
        return Opinion(run, parsed)
