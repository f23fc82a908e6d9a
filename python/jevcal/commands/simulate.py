"""The simulated grader, on loopback."""

from collections.abc import Mapping

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.validation import share
from jevcal.grader.simulator.server import FAULTS, Behaviour, Simulator


def simulate(
    *, port: int = 0, faults: Mapping[str, float] | None = None, delay: float = 0, seed: int = 0
) -> Simulator:
    """Gives a simulated grader, which serves at its `url` inside a `with` block.

    Parameters
    ----------
    port : int
        The port on 127.0.0.1. With 0, a free one is picked.
    faults : mapping
        The chance of each kind of failure, such as `{"429": 0.1}`.
    delay : float
        How many seconds to wait before each reply.
    seed : int
        Seeds the noise between repeats, and the faults.
    """
    chances = {name: share(chance, name) for name, chance in (faults or {}).items()}
    if unknown := [name for name in chances if name not in FAULTS]:
        raise InputError(f"--fault {quoted(unknown[0])}: give one of {listed(FAULTS, 10)}.")
    return Simulator(Behaviour(chances, delay, seed=seed), port)
