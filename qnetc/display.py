"""Progress, for whoever watches: a spinner on a terminal, or a line that changes in a notebook."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from qnetc.core.progress import Listener, heard_by, is_heard

QUIET_SECONDS = 1.5  # a command that ends sooner shows nothing
_LINE_SECONDS, _NOTEBOOK_SECONDS = 10.0, 0.2  # between two texts


def plain(text: str) -> str:
    """Users' text cannot steer the terminal: control characters are shown escaped."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


@contextmanager
def showing_steps(after_seconds: float = 0.0, unwatched: Listener | None = None) -> Iterator[None]:
    """Where nobody watches, as in a pipe, `unwatched` gets a step now and then. An outer listener keeps its place."""
    if _is_notebook():
        display, pause = _in_notebook(), _NOTEBOOK_SECONDS
    elif _is_terminal():
        display, pause = _on_terminal(), 0.0
    else:
        display, pause = nullcontext(unwatched or (lambda text: None)), _LINE_SECONDS  # type: ignore[assignment]
    with ExitStack() as stack:
        due, update = time.monotonic() + after_seconds, None

        def show(text: str) -> None:
            nonlocal due, update
            if time.monotonic() >= due:
                due, update = time.monotonic() + pause, update or stack.enter_context(display)
                update(plain(text))

        if not is_heard():
            stack.enter_context(heard_by(show))
        yield


def _is_notebook() -> bool:
    """Only there does IPython's shell have a kernel."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is none, or it is closed
        return False


@contextmanager
def _on_terminal() -> Iterator[Listener]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    # What other threads print must still go to stdout.
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=12):
        yield lambda text: spinner.update(text=Text(text))


@contextmanager
def _in_notebook() -> Iterator[Listener]:
    from IPython.display import display

    line = display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield lambda text: line.update({"text/plain": text}, raw=True)
    finally:
        line.update({"text/plain": ""}, raw=True)
