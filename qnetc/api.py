"""The functions that `import qnetc` offers."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from numbers import Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import onnx

from qnetc.artifact.files import PathLike, data_files, is_model_file, load_external_data, load_model
from qnetc.artifact.kernel import Kernel
from qnetc.artifact.model import Model
from qnetc.artifact.noted import noted
from qnetc.artifact.report import Report
from qnetc.artifact.writing import require_model_output, require_writable
from qnetc.commands.alarm import Alarm, alarm_after
from qnetc.core.notes import collecting_notes
from qnetc.core.numerics.precision import sole_use
from qnetc.core.progress import OutOfTimeError, require_time_left, within
from qnetc.display import QUIET_SECONDS, showing_steps
from qnetc.errors import OUT_OF_TIME, InputError, UndecidedError, UnmetError
from qnetc.readers import read_spec

SpecSource = PathLike | Mapping[Any, Any]
ModelSource = PathLike | Model | onnx.ModelProto
PieceSource = SpecSource | ModelSource
P = ParamSpec("P")
R = TypeVar("R")


def _with_notes(command: Callable[P, R]) -> Callable[P, R]:
    """The notes of a command join the message of its report, and its cautions are warnings too."""

    @wraps(command)
    def run(*arguments: P.args, **options: P.kwargs) -> R:
        with collecting_notes() as notes:
            result: Any = command(*arguments, **options)
        holder = result.compiled(result.dtypes[0]) if isinstance(result, Kernel) else result
        report = result if isinstance(result, Report) else holder.report
        report = noted(report, notes)
        if isinstance(result, Report):
            return report  # type: ignore[return-value]
        holder.report = report
        return result

    return run


@_with_notes
def build(
    spec: SpecSource, output: PathLike | None = None, *, lowering: str = "fast", time_limit: float | None = None
) -> Model:
    """Compile and prove a spec, given as a path or a dict, and save the model if `output` is given.

    Raises `QnetcError` for bad input, if no network meets the tolerance, or after `time_limit` seconds.
    """
    from qnetc.backends.machines import LOWERINGS
    from qnetc.commands.build import compile_spec  # so that `verify` does not load the compiler

    if lowering not in LOWERINGS:
        raise InputError(f"unknown lowering '{lowering}'", hint=f"use one of {', '.join(LOWERINGS)}")
    try:
        with showing_steps(QUIET_SECONDS), _turn(time_limit), alarm_after(time_limit):
            read = read_spec(spec)
            if output is not None:
                require_model_output(output, *read.files, is_built=False)
            try:
                built = compile_spec(read, lowering)
            except (UnmetError, UndecidedError):
                require_time_left()  # a proof that was cut short says nothing about the tolerance
                raise
            require_time_left()  # nor may the clock choose among the candidates
    except (OutOfTimeError, Alarm):
        raise UndecidedError(OUT_OF_TIME, hint="allow more time, or narrow the domain") from None
    model = Model(built.onnx, built.report, read.files)
    if output is not None:
        model.save(output)
    return model


@_with_notes
def verify(
    model: ModelSource,
    spec: SpecSource | None = None,
    *,
    provider: str = "cpu",
    runtime: str = "onnxruntime",
    exhaustive: bool = False,
    plot: PathLike | None = None,
    inputs: PathLike | Mapping[str, Any] | None = None,
    time_limit: float | None = None,
) -> Report:
    """Prove a model's bound again from its graph, and run it. With `spec`, judge any model against that spec.

    Of a host with embedded pieces, each piece is judged, and refuted if it leaves its domain when the host runs on
    `inputs`: an .npz file or a dict of arrays. The report's verdict is `proved`, `refuted` or `undecided`; or
    `measured`, if a step rests on samples. Raises `QnetcError` for bad input.
    """
    from qnetc.commands.verify import Options, verify_model
    from qnetc.embedding.inputs import read_feeds, with_inputs_checked
    from qnetc.embedding.records import read_pieces
    from qnetc.embedding.verification import verify_pieces
    from qnetc.runtime.others import require_runtime

    require_runtime(runtime, provider)
    if plot is not None:
        from qnetc.artifact.plotting import require_picture

        require_picture(plot)
    try:
        with _turn(time_limit):
            (graph, label), options = _opened(model), Options(provider, runtime, exhaustive, plot)
            if plot is not None:
                require_writable(plot, *_files(model, graph), *_paths(spec, inputs))
            pieces = read_pieces(graph, label) if spec is None else []
            if inputs is not None:
                if not pieces:
                    cause = "inputs are checked against a host's embedded pieces"
                    raise InputError(f"{cause}, but {f'{label} has none' if spec is None else 'a spec is given'}")
                feeds, report = read_feeds(inputs, graph), verify_pieces(graph, label, pieces, options)
                return with_inputs_checked(report, graph, label, _folder(model), pieces, feeds)
            if pieces:
                return verify_pieces(graph, label, pieces, options)
            if folder := _folder(model):
                load_external_data(graph, label, folder)
            return verify_model(graph, label, spec, options)
    except OutOfTimeError:
        return Report("undecided", message=OUT_OF_TIME)


@_with_notes
def embed(
    host: ModelSource,
    pieces: PieceSource | Sequence[PieceSource] = (),
    output: PathLike | None = None,
    *,
    replace: Mapping[str, PieceSource] | None = None,
    kernels: PathLike | None = None,
    provider: str = "cpu",
) -> Model:
    """Fill the host's placeholders with the pieces of their names, and the operators in `replace` with theirs.

    A piece is a spec or a built model. Each is proved in place before the result is returned, and saved if `output`
    is given. A host that is given as an object is not changed. With `kernels`, the pieces stay local functions, and a
    library is written there that runs them as machine code in onnxruntime: on the CPU and, with `provider="cuda"`, in
    the CUDA provider too. Raises `QnetcError` for bad input or a failed proof.
    """
    from qnetc.embedding.pipeline import embed_pieces

    listed: list[Any] = list(pieces) if isinstance(pieces, list | tuple) else [pieces]
    graph, label = _opened(host)
    folder = _folder(host)
    with _turn():
        model = embed_pieces(
            graph, label, folder, listed, replace or {}, _files(host, graph), output, kernels, provider
        )
    model._write(output, kernels)
    if folder:  # a later `save` may update the host in place
        model._sources = tuple(source for source in model._sources if source != Path(*_paths(host)).absolute())
    return model


@_with_notes
def load(path: PathLike) -> Model:
    """A model that qnetc built, or a host with embedded pieces, proved again.

    Raises `QnetcError` for bad input, or if the proof fails.
    """
    from qnetc.embedding.loading import load_proved

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes a path, not a value of type {type(path).__name__}")
    with _turn():
        return load_proved(path)


def piece_nodes(model: ModelSource) -> list[str]:
    """The names of the nodes of a host's pieces, for a converter's or a quantizer's list of exclusions."""
    from qnetc.embedding.edges import EdgeFinder
    from qnetc.embedding.records import read_pieces

    host, label = _opened(model)
    return [node.name for node in EdgeFinder(host, read_pieces(host, label)).nodes() if node.name]


@_with_notes
def kernel(source: SpecSource | ModelSource) -> Kernel:
    """Machine code for a spec or a model, for the arrays of NumPy, pandas, xarray, Dask, PyTorch, JAX and CuPy.

    A spec is built with the lowering `kernel`. A model is proved again, and compiled as it is. Raises `QnetcError` for
    bad input, a failed proof, or if there is no C compiler.
    """
    from qnetc.commands.kernel import kernel_of_model, kernel_of_spec

    with showing_steps(QUIET_SECONDS), _turn():
        if isinstance(source, Model | onnx.ModelProto) or is_model_file(source):
            return kernel_of_model(*_opened(source))  # type: ignore[arg-type]
        return kernel_of_spec(read_spec(source))


@contextmanager
def _turn(time_limit: float | None = None) -> Iterator[None]:
    """Commands in several threads take turns, and the wait counts as their time.

    FLINT's precision, the threads of BLAS and the filters of warnings are each one setting for the whole process.
    """
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"the time limit must be a number of seconds, not {time_limit!r}")
    with within(time_limit), sole_use(require_time_left):
        yield


def _files(model: ModelSource, graph: onnx.ModelProto) -> list[PathLike]:
    """Those that a model was read or made from."""
    if isinstance(model, str | os.PathLike):
        return [model, *data_files(graph, Path(model).parent)]
    return list(model._sources) if isinstance(model, Model) else []


def _folder(model: ModelSource) -> Path | None:
    """Where its external data lie."""
    return Path(model).parent if isinstance(model, str | os.PathLike) else None


def _paths(*sources: object) -> list[PathLike]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def _opened(model: ModelSource) -> tuple[onnx.ModelProto, str]:
    """The graph, and what to call it in messages."""
    if isinstance(model, Model | onnx.ModelProto):
        return (model.onnx if isinstance(model, Model) else model), "the model"
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"a model is a path or an onnx.ModelProto, not a value of type {type(model).__name__}")
    return load_model(model), os.fspath(model)
