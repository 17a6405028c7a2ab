"""Small images that any decoder accepts. Each name gives bytes of its own."""

import hashlib
import struct
import zlib

from turnspec.harness.errors import CannotTell

_SIDE = 32


def picture_called(name: str) -> bytes:
    if name.lower().endswith(".png"):
        return _png(name.encode())
    if name.lower().endswith((".jpg", ".jpeg")):
        return _jpeg(name.encode())
    raise CannotTell(f'The suite makes the image itself, so "{name}" must end in .png or .jpg.')


def _png(name: bytes) -> bytes:
    """Coloured noise, so that its base64 has every character that a careless encoding would change."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (b"\0" + hashlib.shake_128(b"%b %d" % (name, row)).digest(3 * _SIDE) for row in range(_SIDE))
    header = struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(b"".join(rows)), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks, chunks.values()))


def _jpeg(name: bytes) -> bytes:
    """A grey square, with its name in a comment."""
    only_zero = b"\x01" + bytes(16)  # a Huffman table with one code, one bit long
    segments = {
        0xE0: b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0",
        0xFE: name[:1000],
        0xDB: b"\0" + b"\x01" * 64,
        0xC0: struct.pack(">BHH", 8, _SIDE, _SIDE) + b"\x01\x01\x11\0",
        0xC4: b"\x00" + only_zero + b"\x10" + only_zero,
        0xDA: b"\x01\x01\0\0\x3f\0",
    }
    head = b"".join(struct.pack(">BBH", 0xFF, mark, len(data) + 2) + data for mark, data in segments.items())
    return b"\xff\xd8" + head + bytes((_SIDE // 8) ** 2 // 4) + b"\xff\xd9"  # two bits for each block
