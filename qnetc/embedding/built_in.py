"""Which piece fills a placeholder: the one that is given, or else the library's, which comes from the cache."""

import os
from collections.abc import Mapping
from functools import cache

import onnx

from qnetc import library
from qnetc.artifact.record import Record, require_record
from qnetc.artifact.report import Report
from qnetc.commands.verify import Options, judge
from qnetc.core.notes import note
from qnetc.core.progress import on_behalf_of
from qnetc.core.spec import Spec
from qnetc.core.spec.schema import Dtype
from qnetc.display import showing_steps
from qnetc.embedding.sources import Source
from qnetc.library.kept import kept
from qnetc.readers import read_spec


def order_of(node: onnx.NodeProto) -> int | None:
    """Of a polygamma whose one attribute is the integer n."""
    form = node.op_type, [(attribute.name, attribute.type) for attribute in node.attribute]
    return node.attribute[0].i if form == (library.ORDERED, [("n", onnx.AttributeProto.INT)]) else None


def piece_name(node: onnx.NodeProto) -> str:
    return node.op_type if (n := order_of(node)) is None else library.name_of_order(n)


class BuiltIn(Source):
    def __init__(self, function: str, n: int) -> None:
        self._function, self._n = function, n
        super().__init__(spec := library.spec_of(function, n=n))
        self.domain = "[{}, {}]".format(*spec["domain"]["x"])

    def _read(self, dtype: Dtype) -> Spec:
        return read_spec(library.spec_of(self._function, str(dtype), self._n))

    def built(self, dtype: Dtype, lowering: str = "fast") -> tuple[onnx.ModelProto, Record]:
        def build() -> bytes:
            with showing_steps(), on_behalf_of(f"first use of {self.name} in {dtype}"):
                return Source.built(self, dtype, lowering)[0].SerializeToString()

        model = onnx.load_model_from_string(kept(("graph", self.spec(dtype).document, lowering), build))
        return model, require_record(model, self.label)


def is_built_in(spec: Spec) -> bool:
    function = library.function_named(spec.name)
    return function is not None and spec.document == _document(*function, spec.dtype)


@cache
def _document(function: str, n: int, dtype: str) -> object:
    return read_spec(library.spec_of(function, dtype, n)).document


def judge_once(model: onnx.ModelProto, label: str, spec: Spec, record: Record | None, options: Options) -> Report:
    """`judge`, but a built-in piece is not proved again if the very same graph has been.

    The graph is what was cut out of the host, so the host's own nodes and tables are still what is held to the proof.
    """
    if record is None or not is_built_in(spec):
        return judge(model, label, spec, record, options)

    def prove() -> Report:
        with showing_steps(), on_behalf_of(f"first use of {spec.name} in {spec.dtype}"):
            return judge(model, label, spec, record, options)

    question = "proof", model.SerializeToString(), spec.document, record.to_json(), options
    return kept(question, prove, is_final=lambda report: report.verdict == "proved")


def source_of(given: object) -> Source:
    """The name of a built-in piece stands for its spec, unless a file has that name."""
    if isinstance(given, str) and not os.path.isfile(given) and (function := library.function_named(given)):
        return BuiltIn(*function)
    return Source(given)


class Catalogue:
    def __init__(self, given: Mapping[str, Source]) -> None:
        self.given, self._taken = given, dict[str, BuiltIn]()

    def source(self, node: onnx.NodeProto) -> Source | None:
        name, n = piece_name(node), order_of(node)
        if name in self.given:
            return self.given[name]
        if node.op_type not in library.NAMES or node.op_type == library.ORDERED and n not in library.ORDERS:
            return None
        if name not in self._taken:
            self._taken[name] = BuiltIn(node.op_type, n or 0)
        return self._taken[name]

    def note_taken(self) -> None:
        if self._taken:
            listed = (f"{name} on {source.domain}" for name, source in self._taken.items())
            note(f"took the built-in {', '.join(listed)}; beyond its domain, each answers NaN")
