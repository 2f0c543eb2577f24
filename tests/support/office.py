"""The smallest Office files and e-mails that hold a given text."""

import zlib
from email.message import EmailMessage
from pathlib import Path

from tests.support.sources import zipped

HEIC = (Path(__file__).parent / "note.heic").read_bytes()  # "Invoice 4711 is due", stored on its side as by a phone
MHTML = (Path(__file__).parent / "torch.mhtml").read_bytes()  # saved by Chromium
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_WORD = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"'
_SHEET = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATION}"'
_SLIDE = f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:r="{_RELATION}"'


def _relation(kind, target):
    relation = f'<Relationship Id="r1" Type="{_RELATION}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{relation}</Relationships>'


def _package(parts):
    types = f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"/>'
    return zipped(parts | {"_rels/.rels": _relation("officeDocument", next(iter(parts))), "[Content_Types].xml": types})


def docx(*paragraphs, footer=""):
    def body(texts):
        return "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in texts)

    return _package(
        {
            "word/document.xml": f"<w:document {_WORD}><w:body>{body(paragraphs)}</w:body></w:document>",
            "word/footer1.xml": f"<w:ftr {_WORD}>{body([footer, '1'])}</w:ftr>",
        }
    )


def xlsx(text):
    cell = f'<row r="1"><c r="A1" t="inlineStr"><is><t>{text}</t></is></c></row>'
    sheets = '<sheets><sheet name="A" sheetId="1" r:id="r1"/></sheets>'
    return _package(
        {
            "xl/workbook.xml": f"<workbook {_SHEET}>{sheets}</workbook>",
            "xl/_rels/workbook.xml.rels": _relation("worksheet", "sheet1.xml"),
            "xl/sheet1.xml": f"<worksheet {_SHEET}><sheetData>{cell}</sheetData></worksheet>",
        }
    )


def pptx(text):
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    slides = '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
    return _package(
        {
            "ppt/presentation.xml": f"<p:presentation {_SLIDE}>{slides}</p:presentation>",
            "ppt/_rels/presentation.xml.rels": _relation("slide", "slide1.xml"),
            "ppt/slide1.xml": f"<p:sld {_SLIDE}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
        }
    )


def odt(text):
    names = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text"))
    body = f"<office:body><office:text><text:p>{text}</text:p></office:text></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
            "META-INF/manifest.xml": "<manifest/>",
        }
    )


def rtf(text):
    return rb"{\rtf1\ansi " + text.encode("cp1252").replace(b"\xe9", rb"\'e9") + rb"\par}"


def message(text="Hello", files=()):
    made = EmailMessage()
    made["From"], made["To"], made["Subject"] = "Zoë <zoe@shop.example>", "ann@shop.example", "Your café order"
    made.set_content(text)
    for name, data in files.items() if isinstance(files, dict) else files:
        made.add_attachment(data, "application", "octet-stream", filename=name)
    if files:  # The default is random.
        made.set_boundary(f"={zlib.crc32(repr(files).encode())}=")
    return made


def mail(text="Hello", files=()):
    return message(text, files).as_bytes()
