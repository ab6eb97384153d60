"""Bytes as text, in the encodings that editors and spreadsheets save."""

import codecs
import re

MAX_TEXT_BYTES = 2**17  # a 26×26 table takes a twentieth of this
# UTF-32 comes first, as its little-endian mark begins with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}


def decode(content: bytes) -> str:
    """The text, with `\\n` ending its lines."""
    if len(content) > MAX_TEXT_BYTES:
        raise ValueError(f"it is over {MAX_TEXT_BYTES // 1024} kB, which is too large: save the table by itself")
    text = content.decode(_encoding(content), errors="replace").rstrip("\x1a\0")
    if re.search(r"[\0-\x08\x0e-\x1f]", text):
        raise ValueError("it is neither text nor an xlsx workbook: save the table as CSV or xlsx")
    return re.sub(r"\r\r?\n|[\r\u2028\u2029]", "\n", text)


def _encoding(content: bytes) -> str:
    for encoding, marks in _MARKS.items():
        if content.startswith(marks):
            return encoding
    for encoding, high_bytes in (("utf-16-le", content[1::2]), ("utf-16-be", content[::2])):
        if high_bytes.count(0) > 0.6 * len(high_bytes):
            return encoding
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"
