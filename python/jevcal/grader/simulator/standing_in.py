"""`--simulate`: the simulator stands in for a suite's model, for the length of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, replace
from typing import Any, ClassVar, Protocol, TypeVar

from jevcal.base.errors import InputError
from jevcal.grader.endpoint import default_model
from jevcal.model.config import Config, Service
from jevcal.model.model_names import STAND_IN, is_stand_in


class _AsksAGrader(Protocol):
    """A dataclass of options that say which grader to ask."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def simulate(self) -> bool: ...
    @property
    def model(self) -> str | None: ...
    @property
    def base_url(self) -> str | None: ...


Options = TypeVar("Options", bound=_AsksAGrader)

_FULL_PACE = Service(requests_per_second=5000, tokens_per_second=100_000_000, concurrency=4)


def service_to_ask(config: Config, *, simulate: bool) -> Service:
    """The suite's `[service]` describes its real server, so none of it applies to the simulator."""
    return _FULL_PACE if simulate else config.service


@contextmanager
def simulator_if_asked(options: Options, config: Config) -> Iterator[Options]:
    """With `simulate`, starts the simulator, and gives options that name it and its model.

    In place of `jev-1.14.0`, the model is `simulated/jev-1.14.0`. A suite that pins one of the
    simulator's own versions, as the demo does, gets that version itself.
    """
    if not options.simulate:
        yield options
        return
    from jevcal.grader.simulator.answers import VERSIONS
    from jevcal.grader.simulator.server import Simulator

    if options.base_url:
        raise InputError("--simulate starts its own server. Leave out --base-url.")
    model = options.model or config.model or default_model()
    if not (is_stand_in(model) or (config.model in VERSIONS and model in VERSIONS)):
        model = STAND_IN + model
    with Simulator() as simulator:
        yield replace(options, model=model, base_url=simulator.url)
