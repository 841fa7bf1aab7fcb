"""Arrow tables and WKB from a file that someone may have crafted.

Both formats can describe far more than they hold, so each is checked before a library unpacks it.
Malformed bytes raise what :meth:`Container.checked` reports.
"""

import struct

import pyarrow as pa

_DEEPEST = 16
_TEXT = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def is_plain(kind: pa.DataType, depth: int = 0) -> bool:
    """Whether every value of an Arrow type takes up room, so that few bytes hold few values."""
    types = pa.types
    if types.is_dictionary(kind):
        return not depth and is_plain(kind.value_type, 1)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_struct(kind):
        members = [kind.field(at).type for at in range(kind.num_fields)]
        return bool(members) and depth < _DEEPEST and all(is_plain(m, depth + 1) for m in members)
    sized = types.is_primitive(kind) or types.is_decimal(kind) or kind in _TEXT
    return sized and not types.is_null(kind)


def read_arrow(content: pa.Buffer) -> pa.Table:
    """An Arrow stream of plain types, with no compression and no columns that share their bytes."""
    for message in pa.ipc.MessageReader.open_stream(content):
        # The positions of the fields are those of Message.fbs in Arrow's specification.
        flat = message.metadata.to_pybytes()
        batch = _member(flat, struct.unpack_from("<I", flat)[0], 2)
        batch = _member(flat, batch, 1) if message.type == "dictionary" else batch
        if message.type != "schema" and _member(flat, batch, 3):
            raise ValueError("compressed")
    reader = pa.ipc.open_stream(content)
    if not all(map(is_plain, reader.schema.types)):
        raise ValueError("unknown type")
    table = reader.read_all()
    table.validate()
    if sum(column.get_total_buffer_size() for column in table.columns) > content.size:
        raise ValueError("shared buffers")
    table.validate(full=True)
    return table


def _member(flat: bytes, table: int, field: int) -> int:
    """Where a FlatBuffers table's member table starts; 0 if it has none."""
    layout, slot = table - struct.unpack_from("<i", flat, table)[0], 4 + 2 * field
    is_listed = slot < struct.unpack_from("<H", flat, layout)[0]
    offset = struct.unpack_from("<H", flat, layout + slot)[0] if is_listed else 0
    return offset and table + offset + struct.unpack_from("<I", flat, table + offset)[0]


def check_wkb(content: bytes, at: int = 0, depth: int = 0) -> int:
    """Refuse collections nested deeply enough to overflow the stack of GEOS. Return the end."""
    order, code = struct.unpack_from("<BI", content, at)
    kind, point_size = code & 0x3FFFFFFF, 16 + 8 * (code >> 30).bit_count()
    if order != 1 or not 1 <= kind <= 7 or depth > _DEEPEST:
        raise ValueError("malformed geometry")
    if kind == 1:
        return at + 5 + point_size
    (size,), at = struct.unpack_from("<I", content, at + 5), at + 9
    if kind == 2:
        return at + size * point_size
    for _ in range(size):
        if kind == 3:
            at += 4 + struct.unpack_from("<I", content, at)[0] * point_size
        else:
            at = check_wkb(content, at, depth + 1)
    return at
