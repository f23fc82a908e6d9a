"""Shows a run's plan, and its progress."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from jevcal.base.process import collect_as_usual
from jevcal.cli.output import printing
from jevcal.cli.progress import meter
from jevcal.grader.runner import Tally, Watcher, watcher
from jevcal.labelling.suite_results import RunPlan
from jevcal.report import phrases
from jevcal.report.suite import run_plan_blocks
from jevcal.report.terminal import show


@contextmanager
def _asking(title: str) -> Iterator[Callable[[Tally], None]]:
    collect_as_usual()
    with meter(title) as update:

        def report(tally: Tally) -> None:
            rate = tally.done / max(tally.seconds, 1e-3)
            left = max(tally.planned - tally.done, 0)
            pace = f"{rate:.2g}/s" if rate < 1 else f"{rate:.1f}/s"
            parts = [f"{tally.done:,} of {tally.planned:,}", pace, f"{tally.at_once} at once"]
            if tally.cost:
                parts.append(phrases.dollars(tally.cost))
            if rate:
                parts.append(f"{phrases.duration(left / rate)} left")
            if tally.retries:
                causes = (f"{n:,} {kind.replace('_', ' ')}" for kind, n in tally.retries.items())
                parts.append(f"sent again: {', '.join(causes)}")
            if tally.errors:
                parts.append(f"{tally.errors.total():,} failed")
            update(tally.done / max(tally.planned, 1), ", ".join(parts))

        yield report


@contextmanager
def watching(title: str, *, shows_plan: bool, stderr: bool = False) -> Iterator[None]:
    class Shown(Watcher):
        def planned(self, plan: RunPlan) -> None:
            if shows_plan:
                with printing():
                    show([*run_plan_blocks(plan), ""], stderr=stderr)

        def asking(self) -> AbstractContextManager[Callable[[Tally], None]]:
            return _asking(title)

    token = watcher.set(Shown())
    try:
        yield
    finally:
        watcher.reset(token)
