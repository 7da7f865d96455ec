"""What the methods that fit a survey of the target have in common: margins, size limits and scaled inputs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from qnetc.core.targets import Allowance
from qnetc.errors import InputError, UnmetError
from qnetc.synthesis.methods.candidate import Candidate, interval, sole_variable
from qnetc.synthesis.network import Linear, NetworkBuilder
from qnetc.synthesis.theorems.fitting.survey import Survey, TooLargeError, jumps_of, survey_of
from qnetc.targets import Target

MOST_VARIABLES = 5


def with_margins(
    target: Target, method: str, build: Callable[[Survey], Sequence[Candidate]], shares: Sequence[float], modest: float
) -> Iterator[Candidate]:
    """Fits that use ever smaller shares of the tolerance, to leave more for rounding and for the proof's slack.

    These methods converge too slowly for the default aim, so without a tolerance they aim at `modest` times the
    largest |f|, or at as much more as their size limit demands.
    """

    def fit(allowance: Allowance, share: float) -> Sequence[Candidate]:
        with np.errstate(all="ignore"):
            return build(survey_of(target, allowance, share))

    if target.spec.tolerance is None:
        aim = max(modest * float(target.largest.max()), target.allowance.absolute, _least_error(target) * 1.5)
        allowances = [(Allowance(aim * 4**k), 1.0) for k in range(8)]
    else:
        _require_continuous(target, method)
        allowances = [(target.allowance, share) for share in shares]
    for k, (allowance, share) in enumerate(allowances):
        try:
            found = fit(allowance, share)
        except TooLargeError as error:
            if k == (0 if target.spec.tolerance else len(allowances) - 1):
                raise _refusal(target, method, error) from None
            if target.spec.tolerance:
                return
        else:
            yield from found
            if target.spec.tolerance is None:
                return


def _refusal(target: Target, method: str, error: TooLargeError) -> InputError:
    size = f"{float(f'{error.predicted:.2g}'):,.0f}" if error.predicted < 1e9 else f"{error.predicted:.1e}"
    size = f"about {size}" if error.predicted > 1.1 * error.limit else f"over {error.limit:,}"
    cause = f"method {method} would need {size} {error.unit}, past the limit of {error.limit:,}"
    return InputError(cause, target.spec.place("tolerance"), "loosen the tolerance, or use method: auto")


def _least_error(target: Target) -> float:
    """No continuous function comes closer than half of a jump."""
    is_known = target.variables == 1 and target.spec.norm == "max"
    return float(jumps_of(target)[1].max(initial=0)) / 2 if is_known else 0.0


def _require_continuous(target: Target, method: str) -> None:
    if (least := _least_error(target)) > target.allowance.at(float(target.largest.max())):
        cause = f"method {method} is continuous and the target jumps, so its error is at least {least:.3g}"
        raise UnmetError(cause, target.spec.place("tolerance"), "use norm: l1")


def too_many_variables(target: Target) -> str | None:
    if target.variables <= MOST_VARIABLES:
        return None
    return f"its size is exponential in the {target.variables} variables, which are past the limit of {MOST_VARIABLES}"


def needs_one_variable(target: Target) -> str | None:
    return None if target.variables == 1 else "it needs one variable, or a radial target"


def needs_coordinates(target: Target) -> str | None:
    """The objection of the conventional methods to a radial target."""
    if target.is_radial:
        return "conventional neurons cannot form |x|^2, so write the target as a function: of its coordinates"
    return None


def scaled_inputs(net: NetworkBuilder, target: Target) -> list[Linear]:
    """The variables as a survey's `scaled` has them."""
    variables = [sole_variable(net, target), *map(net.input, range(1, target.variables))]
    ends = [interval(target, k) for k in range(target.variables)]
    return [(x - low) * (2 / (high - low)) - 1 for x, (low, high) in zip(variables, ends, strict=True)]


def weighted_sum(weights: Sequence[float] | np.ndarray, forms: Sequence[Linear], level: float = 0.0) -> Linear:
    """As `sum` would give it, in linear time."""
    total: dict[int, float] = {}
    for weight, form in zip(weights, forms, strict=True):
        level += weight * form.bias
        for signal, own in form.terms:
            total[signal] = total.get(signal, 0.0) + float(weight) * own
    return Linear(tuple(term for term in total.items() if term[1]), float(level))
