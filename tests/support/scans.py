"""Pages with known text: as pixels, and as PDFs written out object by object."""

import hashlib
import io
import struct

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

LINES = [
    "The harbour office opens at half past seven.",
    "Boats that leave before noon pay the lower fee,",
    "and those that stay the night should ask for a key.",
    "Fresh water is drawn behind the old lighthouse.",
    "Please keep the slipway clear for the lifeboat.",
]
TEXT = " ".join(LINES)


def printed(lines=LINES, size=(900, 420), ink=0, paper=255, mode="L", font_size=32, at=(50, 60)):
    image = Image.new(mode, size, paper)
    font = ImageFont.load_default(font_size)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((at[0], at[1] + 1.7 * font_size * row), line, ink, font)
    return image


def full_page(number, scale=1):
    """Letter paper at 100 dpi times `scale`, with a number in every line so that no two blocks are alike."""
    lines = [f"{number}.{row} {LINES[row % len(LINES)]}" for row in range(26)]
    return printed(lines, (850 * scale, 1100 * scale), font_size=23 * scale, at=(70 * scale, 40 * scale))


def show_through(depth, blur=1.5):
    back = printed(LINES * 3, (1000, 1100), ink=240 - depth, paper=240)
    return ImageOps.mirror(back).filter(ImageFilter.GaussianBlur(blur))


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def text_at(x, y, text, size=10):
    escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /F {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def column(x, y, lines, size=10):
    return [text_at(x, y - 1.2 * size * row, line, size) for row, line in enumerate(lines)]


def _stream(data, entries=""):
    return f"<< /Length {len(data)} {entries} >>\nstream\n".encode("latin-1") + data + b"\nendstream"


def pdf(*pages, size=(612, 792), page_entries="", catalog_entries="", extra_objects=(), password=None):
    """A page is its drawing commands, or those and a grey image that fills it. Extra objects are numbered from 4."""
    font = b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    objects = [f"<< /Type /Catalog /Pages 2 0 R {catalog_entries} >>".encode(), b"", font, *extra_objects]
    key, trailer = _encryption(password) if password is not None else (None, "")

    def add_stream(data, entries=""):
        if key:
            data = _rc4(_md5(key + struct.pack("<I", len(objects) + 1)[:3] + b"\0\0")[:10], data)
        objects.append(_stream(data, entries))
        return len(objects)

    kids = []
    for page in pages:
        commands, image = (page, None) if isinstance(page, str) else page
        images = ""
        if image:
            shape = f"/Subtype /Image /Width {image.width} /Height {image.height} /BitsPerComponent 8"
            number = add_stream(
                encoded(image, "JPEG", quality=90), f"{shape} /ColorSpace /DeviceGray /Filter /DCTDecode"
            )
            images, commands = (
                f"/XObject << /I {number} 0 R >>",
                f"q {size[0]} 0 0 {size[1]} 0 0 cm /I Do Q\n{commands}",
            )
        content = add_stream(commands.encode("cp1252"))
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size[0]} {size[1]}] /Contents {content} 0 R "
            f"/Resources << /Font << /F 3 0 R >> {images} >> {page_entries} >>".encode()
        )
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}] >>".encode()
    out, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(out))
        out += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(out)}\n%%EOF\n"
    return bytes(out) + f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{table}{end}".encode()


def long_pdf(pages):
    """Every other page is a 200 dpi scan: mostly blank leaves, which are rendered but need no OCR."""
    text = "".join(column(72, 720, LINES * 10))
    leaf = Image.effect_noise((1700, 2200), 2).point(lambda level: level + 110)
    scan = printed(size=leaf.size)
    return pdf(*(text if page % 2 else ("", leaf if page % 50 else scan) for page in range(pages)))


def _md5(data):
    return hashlib.md5(data).digest()


def _rc4(key, data):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    out, j = bytearray(), 0
    for at, byte in enumerate(data, 1):
        i = at % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        out.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(out)


def _encryption(password):
    """The key and the trailer's entries under revision 2 of the PDF standard's security handler."""
    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    padded = (password.encode() + padding)[:32]
    owner = _rc4(_md5((b"owner" + padding)[:32])[:5], padded)
    key = _md5(padded + owner + struct.pack("<i", -4) + b"id")[:5]
    user = _rc4(key, padding)
    return key, f"/ID [(id) (id)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{owner.hex()}> /U <{user.hex()}> >>"
