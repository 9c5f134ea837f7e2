"""TOML's arrays of tables. `[a.b]` is part of the last `[[a]]` above it, though not its child."""

from tree_sitter import Node

from gitsem.settle.formats import naming


def owner(table: Node) -> Node | None:
    """The `[[a]]` of which this `[a.b]` or `[[a.b]]` is a part."""
    [name] = naming.names(table)
    above = table.prev_named_sibling if b"." in name else None
    while above:
        if above.type == "table_array_element" and name.startswith(naming.names(above)[0] + b"."):
            return above
        above = above.prev_named_sibling
    return None


def full_name(table: Node) -> bytes:
    """A name that tells it from every other table of the file."""
    [name] = naming.names(table)
    if table.type == "table_array_element":
        name += b" " + naming.of_list_item(table)
    above = owner(table)
    return full_name(above) + b" " + name if above else name


def ranks(document: Node) -> dict[int, bytes]:
    """By node, the names of the tables of each array that is sorted by name, as in a lock file."""
    arrays: dict[bytes, dict[int, bytes]] = {}
    for table in document.children:
        if table.type == "table_array_element":
            arrays.setdefault(naming.names(table)[0], {})[table.id] = naming.of_list_item(table)
    found: dict[int, bytes] = {}
    for array in arrays.values():
        if len(array) > 2 and list(array.values()) == sorted(array.values()):
            found |= array
    return found
