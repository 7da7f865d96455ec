"""The nodes of a host that are to be filled, each checked against its piece before anything is built."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import onnx

from qnetc import library
from qnetc.commands.verify import DTYPES, INTEGER_DTYPES
from qnetc.core.program.scopes import DOMAIN, Types, nested_nodes, scopes, tensor_types
from qnetc.core.spec.schema import Dtype, IntegerTypes
from qnetc.embedding.built_in import Catalogue, order_of, piece_name
from qnetc.embedding.last_rounding import HALVES
from qnetc.embedding.sources import Source
from qnetc.errors import InputError, Place


@dataclass(frozen=True, eq=False)
class Site:
    graph: onnx.GraphProto
    position: int
    source: Source
    dtype: Dtype  # of the piece
    half: int | None  # the node's 16-bit type, if it has one
    keeps_axis: bool  # the host declares that a radial piece gives [..., 1]

    @property
    def node(self) -> onnx.NodeProto:
        return self.graph.node[self.position]


def title(node: onnx.NodeProto) -> str:
    """Nodes need not have names."""
    which = f"'{node.name}'" if node.name else f"that gives '{next(iter(node.output), '')}'"
    return f"the {node.op_type} node {which}"


def find_sites(
    host: onnx.ModelProto,
    label: str,
    is_wanted: Callable[[onnx.NodeProto], bool],
    offer: Catalogue,
    replacing: Mapping[str, Source],
) -> list[Site]:
    _require_filled(list(filter(is_wanted, nested_nodes(host.graph.node))), offer, label)
    sites = []
    for scope, types in zip(scopes(host.graph), tensor_types(host), strict=True):
        for position, node in enumerate(scope.graph.node):
            if not is_wanted(node):
                continue
            try:
                source = node.domain == DOMAIN and offer.source(node) or replacing[node.op_type]
                _require_no_attribute(node)
                _require_counts(node, source)
                dtype: Dtype | None = _integer_types(node, source, types)
                kind = 0 if dtype else _kind(node, types, host.graph)
                dtype, half = dtype or _dtype(node, source, kind), kind if kind in HALVES else None
                sites.append(Site(scope.graph, position, source, dtype, half, _keeps_axis(node, source, types)))
            except InputError as error:
                error.place = error.place or Place(label)
                raise
    _require_same_attributes([site.node for site in sites if site.node.domain != DOMAIN], label)
    return sites


def _require_filled(nodes: list[onnx.NodeProto], offer: Catalogue, label: str) -> None:
    """Names all that are missing at once."""
    missing = {piece_name(node): node for node in nodes if node.domain == DOMAIN and offer.source(node) is None}
    if missing:
        first = next(iter(missing))
        given = f"; the pieces given are named {', '.join(offer.given)}" if offer.given else ""
        built_in = ", ".join(library.NAMES)
        hint = f"add a spec in {first}.yaml, or one with `name: {first}`{given}. Built in are: {built_in}"
        titles = (title(node) + f" ({name})" * (name != node.op_type) for name, node in missing.items())
        raise InputError(f"no piece fills {', nor '.join(titles)}", Place(label), hint)


def _require_no_attribute(node: onnx.NodeProto) -> None:
    if node.domain == DOMAIN and node.attribute and order_of(node) is None:
        cause = f"{title(node)} has the attribute {node.attribute[0].name}, but a piece takes none"
        raise InputError(cause, hint="make it a variable of the spec, or a constant in `let`")


def _require_counts(node: onnx.NodeProto, source: Source) -> None:
    spec = source.spec()
    for side, given, wanted in (("input", node.input, spec.inputs), ("output", node.output, spec.outputs)):
        count = len(given) if side == "output" else sum(map(bool, given))
        if not count == len(given) == len(wanted):
            names = f"[..., {spec.dimension}]" if side == "input" and spec.dimension else ", ".join(wanted)
            has = f"has {count} {side}{'s' * (count != 1)}"
            raise InputError(f"{title(node)} {has}, but the piece {spec.name} has {len(wanted)}: {names}")


def _integer_types(node: onnx.NodeProto, source: Source, types: Types) -> IntegerTypes | None:
    """None for a node in floats. A type that the host leaves out is the piece's, or else that of the other side."""
    taken, given = ({types[name].elem_type for name in side if name in types} for side in (node.input, node.output))
    own = source.spec().integers
    if not own and not ("dtype" not in source.spec().places and taken and taken | given <= INTEGER_DTYPES.keys()):
        return None
    names = [sorted(map(_type_name, kinds)) for kinds in (taken, given)]
    own = own or IntegerTypes(names[0][0], (names[1] or names[0])[0])
    for verb, found, wanted in zip(("takes", "gives"), names, own, strict=True):
        if found and found != [wanted]:
            cause = f"{title(node)} {verb} {' and '.join(found)}, but the piece {source.name} {verb} {wanted}"
            raise InputError(cause, hint="put a Cast beside it, or give the spec that `dtype`")
    return own


def _type_name(kind: int) -> str:
    return DTYPES.get(kind) or {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}.get(
        kind, "?"
    )


def _kind(node: onnx.NodeProto, types: Types, main: onnx.GraphProto) -> int:
    kinds = {types[name].elem_type for name in (*node.input, *node.output) if name in types}
    if not kinds:  # behind an operator that ONNX does not know
        kinds = {value.type.tensor_type.elem_type for value in (*main.input, *main.output)}
        kinds &= {*DTYPES, *HALVES}
        if len(kinds) != 1:
            raise InputError(f"the dtype of {title(node)} is unknown", hint="declare it in the host's value_info")
    if len(kinds) > 1 or not kinds <= {*DTYPES, *HALVES}:
        cause = f"{title(node)} works in {' and '.join(sorted(map(_type_name, kinds)))}"
        raise InputError(
            f"{cause}, but its piece works in one floating-point type", hint="put a Cast on each side of it"
        )
    return kinds.pop()


def _dtype(node: onnx.NodeProto, source: Source, kind: int) -> str:
    """A 16-bit node gets a float32 piece, between Casts."""
    dtype = DTYPES.get(kind, "float32")
    if (own := source.spec(dtype).edge_dtype) != dtype:
        works = f"{HALVES[kind]}, which takes a float32 piece" if kind in HALVES else dtype
        cause = f"{title(node)} works in {works}, but the piece {source.name} is {own}"
        raise InputError(cause, hint="give a spec without `dtype`: it then suits the host")
    return dtype


def _keeps_axis(node: onnx.NodeProto, source: Source, types: Types) -> bool:
    if not (dimension := source.spec().dimension):
        return False
    x, y = (_shape(name, types) for name in (node.input[0], node.output[0]))
    if x is not None and (not x or x[-1] > 0 and x[-1] != dimension):
        found = f"a last axis of {x[-1]}" if x else "no axes"
        raise InputError(f"the input of {title(node)} has {found}, but {source.name} takes [..., {dimension}]")
    return x is not None and y is not None and len(x) == len(y) and y[-1] == 1


def _shape(name: str, types: Types) -> list[int] | None:
    is_known = name in types and types[name].HasField("shape")
    return [dim.dim_value for dim in types[name].shape.dim] if is_known else None


def _require_same_attributes(nodes: list[onnx.NodeProto], label: str) -> None:
    """One spec is one function, but an operator's attributes choose among several."""
    forms = {(n.domain, n.op_type, *sorted(a.SerializeToString() for a in n.attribute)): n for n in nodes}
    counts = Counter(form[:2] for form in forms)
    if clashing := [node for form, node in forms.items() if counts[form[:2]] > 1]:
        cause = f"{title(clashing[0])} differs in its attributes from others of its kind, so no one spec fits all"
        raise InputError(cause, Place(label), f"turn them into placeholders of the domain {DOMAIN}, with a name each")
