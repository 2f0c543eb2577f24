"""The calls into PDFium that are made for each character or point, at a third of their usual cost.

They check no argument: pass ctypes objects for handles, `byref` for results, and ints only for indexes.
"""

import ctypes
from typing import Any

import pypdfium2.raw as pdfium_c


def _unchecked(function: Any, result: Any = None) -> Any:
    address: Any = ctypes.cast(function, ctypes.c_void_p).value
    call: Any = ctypes.PYFUNCTYPE(result or function.restype)(address)
    call.argtypes = None
    return call


character_code = _unchecked(pdfium_c.FPDFText_GetUnicode)
character_box = _unchecked(pdfium_c.FPDFText_GetLooseCharBox)
character_origin = _unchecked(pdfium_c.FPDFText_GetCharOrigin)
character_matrix = _unchecked(pdfium_c.FPDFText_GetMatrix)
character_size = _unchecked(pdfium_c.FPDFText_GetFontSize)
text_object_address = _unchecked(pdfium_c.FPDFText_GetTextObject, ctypes.c_void_p)
page_object = _unchecked(pdfium_c.FPDFPage_GetObject)
object_type = _unchecked(pdfium_c.FPDFPageObj_GetType)
object_bounds = _unchecked(pdfium_c.FPDFPageObj_GetBounds)
fill_colour = _unchecked(pdfium_c.FPDFPageObj_GetFillColor)
segment = _unchecked(pdfium_c.FPDFPath_GetPathSegment)
segment_point = _unchecked(pdfium_c.FPDFPathSegment_GetPoint)
segment_type = _unchecked(pdfium_c.FPDFPathSegment_GetType)
