"""Small images that any decoder accepts. Each name gives pixels of its own."""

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
    """Coloured squares. Noise gives its base64 every character that a careless encoding would change."""
    colours, noise = (hashlib.shake_128(name + use).digest(3 * _SIDE**2) for use in (b"colours", b"noise"))

    def level(row: int, place: int) -> int:
        return colours[row // 8 * 12 + place // 24 * 3 + place % 3] ^ noise[row * 3 * _SIDE + place] % 16

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (b"\0" + bytes(level(row, place) for place in range(3 * _SIDE)) for row in range(_SIDE))
    header = struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(b"".join(rows)), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks, chunks.values()))


def _jpeg(name: bytes) -> bytes:
    """Grey squares, with its name in a comment. Each is one byte: a step of 32 to 63 from the one before."""
    one_code = b"\x01" + bytes(15)  # a Huffman table with one code, one bit long
    squares, level = bytearray(), 0
    for chance in hashlib.shake_128(name).digest((_SIDE // 8) ** 2):
        step = (32 + chance % 32) * (1 if (level < 0 if abs(level) > 60 else chance > 127) else -1)
        squares.append((step if step > 0 else step + 63) << 1)
        level += step
    segments = {
        0xE0: b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0",
        0xFE: name[:1000],
        0xDB: b"\0" + b"\x08" * 64,
        0xC0: struct.pack(">BHH", 8, _SIDE, _SIDE) + b"\x01\x01\x11\0",
        0xC4: b"\x00" + one_code + b"\x06\x10" + one_code + b"\0",
        0xDA: b"\x01\x01\0\0\x3f\0",
    }
    head = b"".join(struct.pack(">BBH", 0xFF, mark, len(data) + 2) + data for mark, data in segments.items())
    return b"\xff\xd8" + head + squares + b"\xff\xd9"
