"""The pieces that a user offers: specs, which are built in the host's dtype, and models that are built already."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import onnx

from qnetc.artifact.files import PathLike, is_model_file, load_model, require_self_contained
from qnetc.artifact.model import Model
from qnetc.artifact.record import Record, require_record
from qnetc.callables.points import trial_calls
from qnetc.commands.build import compile_spec
from qnetc.core.spec import Spec
from qnetc.core.spec.schema import Dtype
from qnetc.errors import InputError, Place
from qnetc.readers import read_spec
from qnetc.runtime.sessions import fed_inputs


class Source:
    def __init__(self, given: Any) -> None:
        self._given, self._model = given, given.onnx if isinstance(given, Model) else given
        self.label = os.fspath(given) if isinstance(given, str | os.PathLike) else "the piece"
        if not isinstance(given, Mapping | Spec) and is_model_file(given):
            self._model = load_model(given)
        if isinstance(self._model, onnx.ModelProto):
            require_self_contained(self._model, self.label)
            self._given = require_record(self._model, self.label).spec
            if len(fed_inputs(self._model)) != 1 or len(self._model.graph.output) != 1:
                raise InputError("a model to embed has one input and one output", Place(self.label))
        else:
            self._model = None
        self._specs: dict[Dtype, Spec] = {}
        self.name = self.spec().name
        self.files: list[PathLike] = [*self.spec().files, *(given._sources if isinstance(given, Model) else ())]
        self.files += [given] if isinstance(given, str | os.PathLike) else []

    def spec(self, dtype: Dtype = "float32") -> Spec:
        """In that dtype, unless the piece has its own."""
        if dtype not in self._specs:
            self._specs[dtype] = self._read(dtype)
        return self._specs[dtype]

    def _read(self, dtype: Dtype) -> Spec:
        spec = self._given if isinstance(self._given, Spec) else read_spec(self._given, dtype=dtype)
        return replace(spec, outputs=trial_calls(spec).outputs) if spec.callables else spec

    def built(self, dtype: Dtype, lowering: str = "fast") -> tuple[onnx.ModelProto, Record]:
        """A model that is built already stays as it is."""
        model = self._model or compile_spec(self.spec(dtype), lowering).onnx
        return model, require_record(model, self.label)
