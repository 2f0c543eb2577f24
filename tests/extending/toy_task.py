"""A task in one module: it files each page under a topic."""

from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Outcome
from pagemill.tasks.schema.fields import TEXT, column
from pagemill.tasks.scoring import Score, Scorer


class TopicScorer(Scorer):
    measure = "topics"

    def fields(self):
        return ["topic"]

    def score(self, matches):
        wanted = ((label.values["topic"], items[0]) for label, items in matches)
        return [Score(item, "topic", topics, item["output"], item["output"] not in topics) for topics, item in wanted]


class TopicTask(ModelTask):
    scorer_type = TopicScorer

    def messages(self, item, text):
        return [{"role": "user", "content": f"Name the topic in one word.\n{text}"}]

    async def judge(self, reply, server):
        if len(words := (reply.content or "").lower().split()) != 1:
            return Outcome(Status.OFF_SCHEMA, "the reply is not one word")
        return Outcome(Status.VALID, value=words[0], output=words[0])

    def record_columns(self):
        return [column("topic", TEXT, "What the page is about.")]

    def records(self, row, capture):
        return [{"topic": row.output}]
