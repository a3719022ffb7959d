"""Clang's offload bundles, which hold one code object for each GPU of a build."""

import io
import re
import struct
import zlib
from collections.abc import Iterator

from wavesched.errors import InputError
from wavesched.files import MAX_FILE_BYTES
from wavesched.formats.code_object import ELF_MAGIC, is_for_gpu, section_named

_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
BUNDLE_MAGICS = (_PLAIN, _COMPRESSED)
_FAT_BINARY = ".hip_fatbin"
_ENTRY_ALIGNMENT = 4096  # as clang lays out the bundles of HIP
_START = re.compile(b"|".join(BUNDLE_MAGICS))
# By version: the magic, the version, the method, the whole size, the size unpacked, and a hash.
_COMPRESSED_HEADERS = {1: "<4sHH0sI8x", 2: "<4sHHII8x", 3: "<4sHHQQ8x"}


def code_objects_in(content: bytes, cpu: str | None) -> list[bytes]:
    """The file itself, or its objects for one CPU if it is a bundle or a HIP program."""
    if is_for_gpu(content):
        return [content]
    if content.startswith(ELF_MAGIC):
        content = section_named(content, _FAT_BINARY) or b""
        if not content:
            raise InputError("this object is not for an AMD GPU, and has no HIP kernels inside")
    try:
        entries = [entry for entry in _entries(content, nested=False) if is_for_gpu(entry[1])]
    except (struct.error, KeyError, zlib.error):
        raise InputError("the offload bundle is damaged or cut short") from None
    targets = sorted({target for target, _ in entries})
    if not targets:
        raise InputError("the offload bundle holds no finished code for an AMD GPU")
    wanted = set(cpu.strip().lower().split(":")) if cpu else set()
    fitting = [target for target in targets if _fits(target, wanted)]
    if len(fitting) != 1:
        raise InputError(
            f"the offload bundle has code for {', '.join(targets)}; "
            f"choose one, as with --cpu {(fitting or targets)[0]}"
        )
    return [code for target, code in entries if target == fitting[0]]


def holds_gpu_code(content: bytes) -> bool:
    """False only for a host's object with no HIP kernels inside."""
    is_for_host = content.startswith(ELF_MAGIC) and not is_for_gpu(content)
    return not is_for_host or bool(section_named(content, _FAT_BINARY))


def with_code_object(bundle: bytes, old: bytes, new: bytes) -> bytes:
    """One bundle with `new` in place of its entry `old`. The result is not compressed."""
    if bundle.startswith(_COMPRESSED):
        bundle = _unpacked(bundle, 0)[0]
    entries = [(name, bundle[at : at + size]) for name, at, size in _table(bundle, 0)]
    header = _PLAIN + struct.pack("<Q", len(entries))
    start = len(header) + sum(24 + len(name) for name, _ in entries)
    body = b""
    for name, code in entries:
        body += bytes(-(start + len(body)) % _ENTRY_ALIGNMENT)
        code = new if code == old else code
        header += struct.pack("<QQQ", start + len(body), len(code), len(name)) + name
        body += code
    return header + body


def _fits(target: str, wanted: set[str]) -> bool:
    cpu, *settings = target.split(":")
    opposites = {setting[:-1] + "+-"[setting.endswith("+")] for setting in settings}
    return not wanted or (cpu in wanted and not opposites & wanted)


def _entries(content: bytes, nested: bool) -> Iterator[tuple[str, bytes]]:
    """Each target id and its code. A linked program has one bundle for each source file."""
    end = 0
    while found := _START.search(content, end):
        start, end = found.span()
        if found[0] == _COMPRESSED and not nested:
            unpacked, size = _unpacked(content, start)
            yield from _entries(unpacked, nested=True)
            end = max(end, start + size)
        elif found[0] == _PLAIN:
            for name, offset, size in _table(content, start):
                end = max(end, start + offset + size)
                target = re.search(r"gfx.*", name.decode(errors="replace"))
                if target:
                    yield target[0], content[start + offset : start + offset + size]


def _table(content: bytes, start: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, offset and size of each entry of the plain bundle at `start`."""
    [count] = struct.unpack_from("<Q", content, start + len(_PLAIN))
    cursor = start + len(_PLAIN) + 8
    for _ in range(count):
        offset, size, length = struct.unpack_from("<QQQ", content, cursor)
        [name] = struct.unpack_from(f"{length}s", content, cursor + 24)
        cursor += 24 + length
        yield name, offset, size


def _unpacked(content: bytes, start: int) -> tuple[bytes, int]:
    """A compressed bundle's content, and how many bytes it took."""
    import zstandard  # only compressed bundles pay for the import

    header = struct.Struct(_COMPRESSED_HEADERS[struct.unpack_from("<H", content, start + 4)[0]])
    _, _, method, size, unpacked_size = header.unpack_from(content, start)
    if unpacked_size > MAX_FILE_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB")
    size = size or len(content) - start
    packed = content[start + header.size : start + size]
    if method == 0:
        return zlib.decompressobj().decompress(packed, unpacked_size or 1), size
    try:
        reader = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(io.BytesIO(packed))
        return reader.read(unpacked_size), size
    except zstandard.ZstdError as error:
        raise InputError(f"the offload bundle is damaged: {error}") from None
