"""A reader in one module: the words of a subtitle file, without their times."""

import re

from pagemill.convert.page_text import PageText
from pagemill.decoding import plain_newlines, to_text
from pagemill.status import Status


def read_subtitles(body, options):
    text = plain_newlines(to_text(body.blob.read(), body.charset))
    words = re.sub(r"(?m)^\d+\n.* --> .*\n", "", text).strip()
    return [PageText(1, Status.OK if words else Status.EMPTY, markdown=words, converter="subtitles")]
