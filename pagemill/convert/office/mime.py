"""The parts of an e-mail or of a page saved as MHTML."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email import errors, message_from_bytes
from email.message import EmailMessage
from email.policy import EmailPolicy
from typing import Any, cast

from pagemill.errors import ItemError

LARGEST_BYTES = 150_000_000
MOST_PARTS = 10_000
_MOST_MULTIPARTS = 200
_BOUNDARY = re.compile(rb"oundary=|OUNDARY=")
_LONGEST_HEADER = 8000  # the standard library's parser is quadratic in it
_PADDED_BREAK = re.compile(r"=[ \t]+(?=\r?\n)")  # allowed, but the standard library keeps it
_TEXTS = ("text/plain", "text/html")
_NO_BOUNDARY = (errors.StartBoundaryNotFoundDefect, errors.NoBoundaryInMultipartDefect)


@dataclass(frozen=True, slots=True)
class Part:
    media_type: str
    data: bytes
    name: str = ""  # of an attachment
    charset: str | None = None
    location: str | None = None
    embedded: bool = False  # shown by the HTML, like a logo


@dataclass(frozen=True, slots=True)
class Message:
    headers: dict[str, str]
    texts: list[Part]
    attachments: list[Part]
    is_cut: bool


class _Policy(EmailPolicy):
    def header_fetch_parse(self, name: str, value: Any) -> Any:
        is_parsed = hasattr(value, "name")
        return super().header_fetch_parse(name, value if is_parsed else value[:_LONGEST_HEADER].strip())


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ItemError("the message's parts are nested too deeply") from None
    except (errors.MessageError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise ItemError(f"the message is broken ({type(error).__name__})") from None


def _leaves(part: EmailMessage, embedded: bool = False) -> Iterator[tuple[EmailMessage, bool]]:
    media_type = part.get_content_type()
    if media_type == "multipart/encrypted" or media_type.endswith("pkcs7-mime"):
        raise ItemError("the message is encrypted or sealed with S/MIME or PGP, so save it decrypted")
    if any(isinstance(defect, _NO_BOUNDARY) for defect in part.defects):
        raise ItemError("the message is broken: the boundary of its parts is missing")
    if not media_type.startswith("multipart/"):
        yield part, embedded
        return
    children = cast(list[EmailMessage], list(part.iter_parts()))
    if media_type == "multipart/signed":
        children = children[:1]
    elif media_type == "multipart/alternative":  # The richest comes last, and keeps the tables.
        texts = [child for child in children if child.is_multipart() or child.get_content_type() in _TEXTS]
        richest = [child for child in texts if child.is_multipart() or str(child.get_payload()).strip()][-1:]
        children = richest + [child for child in children if child not in texts and child.get_filename()]
    for child in children:
        yield from _leaves(child, media_type == "multipart/related" and not child.is_attachment())


def _payload(part: EmailMessage) -> bytes:
    if not part.is_multipart():
        if part["Content-Transfer-Encoding"] == "quoted-printable" and _PADDED_BREAK.search(str(part.get_payload())):
            part.set_payload(_PADDED_BREAK.sub("=", str(part.get_payload())).encode(errors="replace"))
        return cast(bytes, part.get_payload(decode=True) or b"")
    if part["Content-Transfer-Encoding"] == "base64":  # not allowed for a forwarded message, but done
        inner = cast(EmailMessage, part.get_payload(0))
        inner["Content-Transfer-Encoding"] = "base64"
        return _payload(inner)
    return b"\n".join(cast(EmailMessage, inner).as_bytes() for inner in part.get_payload())


def parse_message(data: bytes) -> Message:
    """Raises `ItemError` for one that is encrypted, broken or past a limit."""
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    if len(data) > LARGEST_BYTES or data.count(b"\n--") > MOST_PARTS:
        raise ItemError(f"the message is past the limit of {LARGEST_BYTES:,} bytes or {MOST_PARTS:,} parts")
    if len(_BOUNDARY.findall(data)) > _MOST_MULTIPARTS:  # Each line is compared with every open boundary.
        raise ItemError(f"the message's parts are nested too deeply, in more than {_MOST_MULTIPARTS} groups")
    texts, attachments = [], []
    with _parsing():
        message = message_from_bytes(data.lstrip(b"\xef\xbb\xbf\r\n"), policy=_Policy(refold_source="none"))
        for leaf, embedded in _leaves(cast(EmailMessage, message)):
            media_type, name = leaf.get_content_type(), leaf.get_filename()
            if media_type in _TEXTS and not (name or leaf.is_attachment()):
                location = re.sub(r"\s", "", leaf.get("Content-Location", "")) or None
                texts.append(Part(media_type, _payload(leaf), "", leaf.get_content_charset(), location))
            else:
                name = name or f"attachment-{len(attachments) + 1}{mimetypes.guess_extension(media_type) or ''}"
                attachments.append(Part(media_type, _payload(leaf), name, embedded=embedded))
        shown = ("Subject", "From", "To", "Cc", "Date")
        headers = {name: " ".join(str(value).split()) for name in shown if (value := message[name])}
    is_cut = any(isinstance(defect, errors.CloseBoundaryNotFoundDefect) for defect in message.defects)
    return Message(headers, texts, attachments, is_cut)
