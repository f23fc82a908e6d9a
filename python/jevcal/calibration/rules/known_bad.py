"""Checks the known-bad cases, which a question must fail in every run."""

from dataclasses import dataclass

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.stats.lines import Lines
from jevcal.stats.sample import Sample


@dataclass(frozen=True)
class KnownBad:
    cases: int
    not_failed: tuple[str, ...]
    missing: tuple[str, ...]

    @classmethod
    def of(cls, sample: Sample, lines: Lines) -> "KnownBad":
        slipped = (sample.outcomes(lines).failed < sample.run_counts) | sample.refused
        return cls(len(sample), sample.names(slipped), sample.names(sample.incomplete))

    def slipped_reason(self) -> Reason:
        names = f"{counted(len(self.not_failed), 'known-bad case')}: {listed(self.not_failed)}"
        return Reason("known_bad_not_failed", f"It does not always fail {names}.")
