import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pagemill.blob import Blob
from pagemill.convert.images.pages import page_count
from pagemill.convert.images.prepare import prepare_image
from pagemill.convert.images.raster import fit
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from tests.support.scans import encoded, pdf, printed, text_at

PAGE = printed()


@pytest.fixture
def blob(tmp_path):
    def write(data):
        (tmp_path / "file").write_bytes(data)
        return Blob.of(tmp_path / "file")

    return write


def prepare(blob, page=None, **settings):
    return prepare_image(blob, page, ScanSettings(**settings))


def pixels(prepared):
    return Image.open(io.BytesIO(prepared.data))


def difference(image, expected=PAGE):
    assert image.size == expected.size
    return np.abs(np.asarray(image.convert("L"), float) - np.asarray(expected, float)).mean()


def ink_on_nothing(colour):
    image = Image.new("RGBA", PAGE.size, colour)
    image.putalpha(ImageOps.invert(PAGE))
    return image


@pytest.mark.parametrize(("kind", "mode"), [("PNG", "L"), ("PNG", "1"), ("PNG", "P"), ("JPEG", "L"), ("JPEG", "RGB")])
def test_a_sound_image_is_sent_as_its_own_bytes(blob, kind, mode):
    data = encoded(PAGE.convert(mode), kind)
    prepared = prepare(blob(data))
    assert (prepared.data, prepared.width, prepared.height) == (data, *PAGE.size)
    assert prepared.data_url.startswith(f"data:image/{kind.lower()};base64,")


@pytest.mark.parametrize(
    "data",
    [
        encoded(ink_on_nothing("black")),
        encoded(ink_on_nothing("black").convert("LA")),
        encoded(ink_on_nothing("black"), "WEBP", lossless=True),
        encoded(PAGE.convert("P"), transparency=255),
        encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 257), "TIFF"),
        encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 257)),
        encoded(Image.fromarray((np.asarray(PAGE) * 16.058).astype(np.uint16)), "TIFF"),
        encoded(Image.fromarray(np.asarray(PAGE).astype(np.float32) / 255), "TIFF"),
        encoded(PAGE.convert("CMYK"), "JPEG", quality=95),
        encoded(PAGE.convert("CMYK"), "TIFF"),
        encoded(PAGE, "BMP"),
    ],
    ids=["rgba", "la", "webp", "palette", "tiff16", "png16", "tiff12", "float", "cmyk", "cmyk-tiff", "bmp"],
)
def test_every_pixel_format_shows_the_same_page(blob, data):
    image = pixels(prepare(blob(data)))
    assert image.mode in ("L", "RGB")
    assert difference(image) < 1


def test_light_ink_is_laid_on_black(blob):
    assert difference(pixels(prepare(blob(encoded(ink_on_nothing("white"))))), ImageOps.invert(PAGE)) < 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(("orientation", "stored_turn"), [(3, 180), (6, 90), (8, 270)])
def test_exif_orientation_is_applied_once(blob, kind, orientation, stored_turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = pixels(prepare(blob(encoded(PAGE.rotate(stored_turn, expand=True), kind, exif=exif))))
    assert difference(image) < 2
    assert 0x0112 not in image.getexif()


def test_a_fax_gets_square_pixels(blob):
    assert prepare(blob(encoded(PAGE.resize((900, 210)), "TIFF", dpi=(200, 100)))).height == 420


@pytest.mark.parametrize("data", [encoded(PAGE), encoded(PAGE, "JPEG"), pdf(text_at(9, 9, "x"), size=(14400, 6720))])
def test_the_pixel_budget_holds_and_gives_the_same_bytes_each_time(blob, data):
    first, second = (prepare(blob(data), max_pixels=50_000, image_format="png") for _ in range(2))
    assert 49_000 < first.width * first.height <= 50_000
    assert (first.media_type, pixels(first).size) == ("image/png", (first.width, first.height))
    assert first.digest == second.digest


@given(st.floats(0.1, 1e6), st.floats(0.1, 1e6), st.integers(1, 10**8))
def test_a_fitted_size_is_within_the_budget(width, height, budget):
    across, down = fit(width, height, budget)
    assert 1 <= across * down <= budget
    assert max(across, down) <= 32_000


def test_pages_are_counted_and_chosen(blob):
    second = printed(["two"], size=(300, 200))
    tiff = blob(encoded(PAGE, "TIFF", save_all=True, append_images=[second], compression="tiff_lzw"))
    assert page_count(tiff) == 2
    assert difference(pixels(prepare(tiff, 2)), second) < 1
    with pytest.raises(ItemError, match="no page 3"):
        prepare(tiff, 3)
    assert page_count(blob(encoded(PAGE, "GIF", save_all=True, append_images=[second]))) == 1


@pytest.mark.parametrize("data", [encoded(PAGE), encoded(PAGE, "TIFF", compression="tiff_lzw"), pdf(("", PAGE))])
def test_a_file_inside_another_reads_as_it_does_alone(blob, data):
    alone = prepare(blob(data))
    assert prepare(Blob(blob(b"%PDF-before" + data + b"after").path, 11, len(data))) == alone


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = encoded(PAGE)
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a PDF"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a PDF"),
        (encoded(PAGE)[:5000], "broken"),
        (encoded(PAGE, "JPEG")[:5000], "broken"),
        (png_claiming(50_000, 50_000), "175 megapixels"),
        (png_claiming(13_300, 13_300), "175 megapixels"),
        (pdf(("", PAGE)).replace(b"/Width 900 /Height 420", b"/Width 30000/Height 9000"), "175 megapixels"),
        (pdf("")[:60], "PDF is broken"),
        (pdf("", password="secret"), "password-protected"),
    ],
    ids=["empty", "html", "eps", "cut-png", "cut-jpeg", "bomb", "near-bomb", "pdf-bomb", "cut-pdf", "locked"],
)
def test_a_bad_file_gives_its_cause(blob, data, cause):
    with pytest.raises(ItemError, match=cause):
        prepare(blob(data))


def test_a_missing_file_gives_its_cause(tmp_path):
    with pytest.raises(ItemError, match="No such file"):
        prepare(Blob.of(tmp_path / "gone.png"))


def test_a_password_does_not_lock_out_a_pdf_that_needs_none(blob):
    assert page_count(blob(pdf("", "", password="secret")), "secret") == 2
    assert page_count(blob(pdf("", password="")), "secret") == 1


@given(st.sampled_from(["PNG", "JPEG", "TIFF", "WEBP"]), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_damage_gives_an_image_or_a_cause(tmp_path_factory, kind, at, junk):
    data = encoded(PAGE.reduce(10), kind)
    file = tmp_path_factory.getbasetemp() / "damaged"
    file.write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        prepared = prepare(Blob.of(file))
    except ItemError as error:
        assert str(error).startswith(("the image is", "the file is"))
    else:
        assert pixels(prepared).size == (prepared.width, prepared.height)
