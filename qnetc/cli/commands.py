"""The subcommands. Each imports its work only when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Any

import click

import qnetc
from qnetc.artifact.report import Report, exit_status
from qnetc.cli.interrupts import INTERRUPTED
from qnetc.cli.output import say, say_json, say_report, showing_progress
from qnetc.commands.alarm import Alarm, alarm_after
from qnetc.errors import OUT_OF_TIME, QnetcError

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, on failure too.")
time_limit_option = click.option(
    "--time-limit", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long, as undecided."
)
lowering_option = click.option(
    "--lowering",
    type=click.Choice(["fast", "kernel", "cuda", "layers"]),
    default="fast",
    show_default=True,
    help="Arranged for an ONNX runtime, for a compiled kernel on the CPU or on a GPU, or as dense layers of neurons.",
)


def provider_option(meaning: str) -> Any:
    return click.option("--provider", type=click.Choice(["cpu", "cuda"]), default="cpu", help=meaning)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qnetc")
def commands() -> None:
    """Compile a formula or a table to an ONNX model or C, with a proved error bound.

    \b
      qnetc build --function "lgamma(x)" --domain x=0.5:100 -o lgamma.onnx
      qnetc run lgamma.onnx 0.5 10

    Exit status: 0 proved or measured; 1 refuted or unmet; 2 bad input; 3 undecided.
    """


def finish(report: Report, headline: str, as_json: bool) -> int:
    if as_json:
        say_json(report.to_json())
    else:
        say_report(report, headline)
    return exit_status(report)


@commands.command(short_help="Compile a spec or a formula, and prove its bound.")
@click.argument("spec", required=False)
@click.option("-o", "--output", metavar="MODEL", help="Where to write.  [default: SPEC's stem, or model, + .onnx]")
@click.option("--function", metavar="FORMULA", help="Build this formula, with no spec.")
@click.option("--domain", "domains", metavar="X=LOW:HIGH", multiple=True, help="Once for each variable of --function.")
@click.option("--tolerance", metavar="T", help="Of --function: an absolute error, or abs=1e-6,rel=1e-6.")
@lowering_option
@time_limit_option
@json_option
def build(
    spec: str | None, output: str | None, lowering: str, time_limit: float | None, as_json: bool, **typed: Any
) -> int:
    """Compile SPEC, prove its bound, and only then write the model.

    SPEC is a YAML or JSON file, or - for standard input. For example:

    \b
      function: lgamma(x)
      domain: {x: [0.5, 100]}
      tolerance: {abs: 1e-6, rel: 1e-6}
    """
    from qnetc.readers.from_command_line import from_options, from_stream

    if spec is not None and any(value not in (None, ()) for value in typed.values()):
        raise click.UsageError("--function, --domain and --tolerance take the place of SPEC: give one or the other")
    if spec is None and typed["function"] is None:
        raise click.UsageError("give a SPEC, or --function and --domain")
    output = output or f"{'model' if spec in (None, '-') else Path(str(spec)).stem}.onnx"
    source: Any = spec
    if spec is None:
        source = from_options(**typed, name=Path(output).stem)
    elif spec == "-":
        source = from_stream(click.open_file("-", "rb"), Path(output).stem)
    with showing_progress():
        model = qnetc.build(source, output, lowering=lowering, time_limit=time_limit)
    return finish(model.report, f"wrote {output}", as_json)


@commands.command(short_help="Prove a model's bound again from its graph, and run it.")
@click.argument("model")
@click.option("--spec", metavar="SPEC", help="Prove it against this spec, whoever made the model.")
@provider_option("Where onnxruntime or the native kernel runs.")
@click.option(
    "--runtime",
    type=click.Choice(["onnxruntime", "native", "reference", "openvino", "tract"]),
    default="onnxruntime",
    show_default=True,
    help="What runs the model; native is its compiled kernel, and reference is onnx.reference.",
)
@click.option("--exhaustive", is_flag=True, help="Also run every 16- or 32-bit float of a one-variable domain.")
@click.option("--inputs", metavar="DATA.npz", help="Also run a host on these arrays: no piece may leave its domain.")
@click.option("--plot", metavar="FILE", help="Draw the target and the error, as PNG or SVG.")
@time_limit_option
@json_option
def verify(model: str, spec: str | None, time_limit: float | None, as_json: bool, **options: Any) -> int:
    """Prove the bound of MODEL again from its graph, and run it. In a host, do so for each embedded piece."""
    try:
        with showing_progress(), alarm_after(time_limit):
            report = qnetc.verify(model, spec, time_limit=time_limit, **options)
    except Alarm:
        report = Report("undecided", message=OUT_OF_TIME)
    return finish(report, model, as_json)


@commands.command(short_help="Put compiled functions into another model.")
@click.argument("host")
@click.argument("pieces", nargs=-1, metavar="[SPEC_OR_MODEL]...")
@click.option("-o", "--output", metavar="OUT", required=True, help="Where to write.")
@click.option("--replace", metavar="OP=SPEC", multiple=True, help="Also replace each node of a standard operator.")
@click.option("--kernels", metavar="LIB", help="Also write a library that runs the pieces as kernels in onnxruntime.")
@provider_option("With cuda, that library also serves onnxruntime's CUDA provider.")
@json_option
def embed(
    host: str,
    pieces: tuple[str, ...],
    output: str,
    replace: tuple[str, ...],
    kernels: str | None,
    provider: str,
    as_json: bool,
) -> int:
    """Put compiled functions, called pieces, into the ONNX model HOST, and prove them in place.

    Each node of the ONNX domain qnetc is filled with the spec or model of its name, or else from the built-in library.
    """
    replaced: dict[str, str] = {}
    for operator, _, source in (pair.partition("=") for pair in replace):
        if not operator or not source or operator in replaced:
            raise click.BadParameter("write it as Erf=erf.yaml, once for each operator", param_hint="--replace")
        replaced[operator] = source
    with showing_progress():
        model = qnetc.embed(host, pieces, output, replace=replaced, kernels=kernels, provider=provider)
    return finish(model.report, f"wrote {output}" + f" and {kernels}" * (kernels is not None), as_json)


@commands.command(short_help="Write a model as C that needs no library.")
@click.argument("model")
@click.option("-o", "--output", metavar="FILE.c", help="Where to write.  [default: the model's stem + .c]")
@json_option
def export(model: str, output: str | None, as_json: bool) -> int:
    """Prove the bound of MODEL again, and only then write it as C99, with a header of the same stem."""
    from qnetc.cli.export import head_rows
    from qnetc.commands.export import export_model, header_beside

    output = output or Path(model).stem + ".c"
    with showing_progress():
        report = export_model(model, output, head_rows)
    written = f"wrote {output} and {header_beside(output)}"
    return finish(report, model if exit_status(report) else written, as_json)


@commands.command(context_settings={"ignore_unknown_options": True})
@click.argument("model")
@click.argument("points", nargs=-1)
@click.option("--table", metavar="FILE", help="Read the points from a table, one to a row.")
@json_option
def run(model: str, points: tuple[str, ...], table: str | None, as_json: bool) -> int:
    """Evaluate MODEL at POINTS. The coordinates of one point are joined by commas: 1.5,-2."""
    from qnetc.cli.run import run_model

    run_model(model, points, table, as_json)
    return 0


@commands.command(short_help="Show what a model holds and how it was built.")
@click.argument("model")
@json_option
def inspect(model: str, as_json: bool) -> int:
    """Show the target, the decomposition, the layers and the stored certificate of MODEL."""
    from qnetc.cli.inspect import inspect_model

    inspect_model(model, as_json)
    return 0


@commands.command(short_help="Show every method that applies, side by side.")
@click.argument("spec")
@lowering_option
@click.option("--plot", metavar="FILE", help="Draw each method's bound, size and time, as PNG or SVG.")
@json_option
def compare(spec: str, lowering: str, plot: str | None, as_json: bool) -> int:
    """Build SPEC by every method that applies, and show them side by side."""
    from qnetc.cli.compare import compare_spec

    return compare_spec(spec, lowering, plot, as_json)


def status_of(arguments: list[str]) -> int:
    try:
        return commands(arguments, "qnetc", standalone_mode=False)
    except QnetcError as error:
        say(f"{error.verdict}: {error}", error=True)
        figures: dict[str, Any] = {key: error.figures.get(key) for key in ("bound", "tolerance_used", "witness")}
        failure, status = Report(error.verdict, message=str(error), **figures), error.status
    except click.ClickException as error:
        error.show()
        failure, status = Report("error", message=error.format_message()), 2
    except OSError as error:  # such as a full disk under a temporary file
        say(f"error: {error}", error=True)
        failure, status = Report("error", message=str(error)), 2
    except MemoryError as error:
        message = ": ".join(filter(None, ["out of memory", str(error)]))
        say(f"undecided: {message}", error=True)
        failure, status = Report("undecided", message=message), 3
    except (click.Abort, KeyboardInterrupt):
        say("interrupted", error=True)
        failure, status = Report("undecided", message="interrupted"), INTERRUPTED
    if "--json" in arguments:
        say_json(failure.to_json())
    return status
