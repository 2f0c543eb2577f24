"""Task answer: a short answer to a question about a page's image."""

import math
import re
import statistics
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from pagemill.gateway.types import Reply, ServerInfo
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.sources.settings import Wanted
from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Messages, Outcome
from pagemill.tasks.prompt import fill
from pagemill.tasks.schema.text import storable
from pagemill.tasks.scoring import Differences, Label, Labelled, Match, Score, Scorer, interval, mistakes, share_right
from pagemill.tasks.values.similarity import anls, exact_match, wilson_interval

if TYPE_CHECKING:
    import pyarrow as pa

_ANSWER_TOKENS = 128
# Models end even a one-word answer as a sentence. That of "U.S.", "Jr." or "Inc." belongs to the answer.
_FULL_STOP = re.compile(r"(?:(?<=[^\W\d_]{3})|(?<=[\d%)]))(?<!\bInc)(?<!\bLtd)(?<!\bCorp)(?<!\betc)\.$")


class AnswerScorer(Scorer):
    measure = "ANLS"
    thresholds = {"min_anls": "ANLS", "min_exact_match": "Exact match"}
    naming_columns = ("file", "url", "page", "question_id", "question")
    aliases = {"answers": "answer", "image": "file"}
    capture_columns = ("question_id", "question", "question_types", "answers")

    def fields(self) -> list[str]:
        return ["answer"]

    def score(self, matches: list[Match]) -> list[Score]:
        return [self._score(label, items[0]) for label, items in matches]

    def _score(self, label: Label, item: Labelled) -> Score:
        references, answer = label.values["answer"], item["output"] if item["status"] == Status.VALID else None
        errors = 1 - int(exact_match(answer, references))
        values = () if answer is None else (("", not errors),)
        return Score(item, "answer", references, answer, errors, 1, anls(answer, references), answer is None, values)

    def headline(self, scores: list[Score]) -> dict[str, Any]:
        return {"anls": statistics.fmean(one.similarity for one in scores), "exact_match": share_right(scores)}

    def details(self, scores: list[Score]) -> dict[str, Any]:
        by_type = defaultdict(list)
        for one in scores:
            for kind in set(one.item["question_types"] or ()):
                by_type[kind].append(one)
        # ANLS lies between 0 and 1, so it varies no more than a share does, and a share's interval holds it.
        anls_interval = wilson_interval(math.fsum(one.similarity for one in scores), len(scores))
        return {
            "intervals": {"anls": list(anls_interval), "exact_match": interval(scores)},
            "by_type": {kind: self.headline(group) | {"labels": len(group)} for kind, group in sorted(by_type.items())},
            "mistakes": mistakes(scores),
        }

    @classmethod
    def distance(cls, before: str | None, after: str | None) -> tuple[float, Differences]:
        errors = 1 - anls(after or "", [before or ""])
        return errors, [("", before, after)] if errors else []


class AnswerTask(ModelTask):
    chain = ("captures", "extractions", "records")
    wanted = Wanted.QUESTIONS
    profile = "documents"
    text_slot = "question"
    value_name = "answer"
    shows_images = True
    scorer_type = AnswerScorer

    @property
    def max_output_tokens(self) -> int:
        return super().max_output_tokens if "max_output_tokens" in self.settings.model_fields_set else _ANSWER_TOKENS

    def messages(self, item: Item, text: str) -> Messages:
        settings = self.settings
        instruction = settings.instruction or "Answer with a single word or phrase from the document."
        question = fill(settings.prompt_template or "{question}\n{instruction}", question=text, instruction=instruction)
        image = [{"type": "image_url", "image_url": {"url": item.image.data_url}}] if item.image else []
        system = [{"role": "system", "content": settings.system_prompt}] if settings.system_prompt else []
        return [*system, {"role": "user", "content": [*image, {"type": "text", "text": question}]}]

    def own_options(self, server: ServerInfo) -> dict[str, Any]:
        return {"logprobs": True}

    async def judge(self, reply: Reply, server: ServerInfo) -> Outcome:
        answer = _FULL_STOP.sub("", storable(reply.content or "").strip())
        if not answer or "<think>" in answer or "</think>" in answer:
            return Outcome(Status.OFF_SCHEMA, "the reply is thinking text" if answer else "the reply holds no answer")
        confidence = min(1.0, math.exp(min(0.0, sum(reply.logprobs)))) if reply.logprobs else None
        return Outcome(Status.VALID, value=answer, output=answer, confidence=confidence)

    def record_columns(self) -> "list[pa.Field]":
        from pagemill.tasks.schema.fields import REAL, TEXT, column

        return [
            column("question_id", TEXT, "The question's id in its source."),
            column("question", TEXT, "The question."),
            column("answer", TEXT, "The model's answer."),
            column("confidence", REAL, "The probability of the answer's tokens."),
        ]

    def records(self, row: ExtractionRow, capture: CaptureRow) -> list[dict[str, Any]]:
        asked = {"question_id": capture.question_id, "question": capture.question}
        return [asked | {"answer": row.output, "confidence": row.confidence}]
