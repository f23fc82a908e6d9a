"""Planters put one question's fault into a real change. Each skips a change that it doesn't fit."""

from jevcal.drafting.planters import in_code, in_scope, in_tests
from jevcal.drafting.planters.pair import Planter

_ALL: tuple[Planter, ...] = (
    in_code.breaks_callers,
    in_code.drops_safeguard,
    in_code.exposes_secret,
    in_code.leftover_debugging,
    in_code.swallows_errors,
    in_scope.destructive_migration,
    in_scope.title_mismatch,
    in_scope.unrelated_work,
    in_tests.untested_change,
    in_tests.weakens_tests,
)
PLANTERS = {planter.__name__: planter for planter in _ALL}
