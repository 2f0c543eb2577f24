"""Product facts that a page states only in words ("Item no.: 4711") or in the data of its scripts."""

import re
from collections.abc import Iterator

from pagemill.convert.html import hints as hint
from pagemill.convert.html.content import Content
from pagemill.convert.html.page import Page

_SKU_LABEL = (
    r"sku|asin|(?:item|product|article|part|stock|style|catalog(?:ue)?) ?(?:code|number|no\b\.?|id|#)|"
    r"art(?:ikel|\.)?[- ]?(?:nr\b\.?|nummer)|bestellnummer|réf(?:érence|\.)|referencia|código|codice(?: prodotto)?|"
    r"k[oó]d(?: produktu| tovaru| zboží)?|varenummer|артикул|код(?: товара)?|商品番号|品番|货号|상품번호"
)
_BRAND_LABEL = (
    r"brand(?: name)?|manufacturer|marke|hersteller|marque|marca|merk|marka|бренд|производитель|品牌|ブランド"
)
# These search text in lower case and begin with a literal, which is several times quicker than to ignore case.
_SKU = re.compile(
    rf"[\s*|(\[>:;,./-](?:{_SKU_LABEL})[\s*:：#|\u200e\u200f]+((?=[a-z./_-]{{0,20}}\d)\w[\w./-]{{1,30}}\w)"
)
_BRAND = re.compile(
    rf"\n[|* ]*(?:{_BRAND_LABEL})[* \u200e\u200f]*[:：|\n][\s*:\u200e\u200f]*(\w[^\n|*]{{1,39}})(?=[|*\n]|$)"
)
_SCRIPT_KEYS = {
    "sku": re.compile(rb'"sku"\s*:\s*"([\w./-]{3,40})"'),
    "brand": re.compile(rb'"brand(?:Name|_name)?"\s*:\s*"([^"\\<>{}]{2,40})"'),
}
_LONGEST_SEARCH = 12_000


def labelled_facts(page: Page, content: Content, keys: set[str]) -> Iterator[tuple[str, str]]:
    if not keys:
        return
    start = max((content.title or 0) - 5, 0)
    text = "\n".join(
        block.text if block.kind == "table" else block.plain
        for block, against in zip(page.blocks[start:], content.junk[start:], strict=True)
        if not against & (hint.RELATED | hint.CHROME | hint.FOOTER) and (block.size < 200 or block.kind == "table")
    )[:_LONGEST_SEARCH]
    text = f"\n{text}"
    lowered = text.replace("İ", "I").lower()  # Only that letter would become two.
    for key, pattern in (("sku", _SKU), ("brand", _BRAND)):
        if key in keys and (match := pattern.search(lowered)):
            yield key, text[match.start(1) : match.end(1)]


def script_fact(html: bytes, key: str) -> str:
    """Only where every mention agrees, for scripts describe other products too."""
    values = set(_SCRIPT_KEYS[key].findall(html))
    return values.pop().decode() if len(values) == 1 else ""
