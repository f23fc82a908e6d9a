"""Puts the result of `compare` into words."""

from collections.abc import Iterator

from jevcal.analysis.compared_questions import QuestionComparison
from jevcal.analysis.comparison import COMPARED, VERDICTS_WORST_FIRST, Change, Paired
from jevcal.analysis.comparison_advice import old_and_new
from jevcal.analysis.graded_pair import Movement
from jevcal.analysis.results.comparison import Comparison
from jevcal.base.errors import counted, listed, number, percent
from jevcal.base.result import SIMULATED
from jevcal.model.shown_lines import both_lines
from jevcal.report import phrases
from jevcal.report.blocks import Block, Fact, Facts, Grid, Heading, notes
from jevcal.report.digits import decimals_for
from jevcal.stats.lines import YesMeans

_FAULTS = {
    "missing_cases": "NEW lacks some cases.",
    "gone_blind": "NEW no longer tells bad cases from good.",
    "known_bad_not_failed": "NEW lets a known-bad case through.",
    "over_tolerance": "NEW's observed errors break a limit.",
}


def _change_row(name: str, change: Change) -> list[str]:
    times, unit = (100, " points") if COMPARED[name].is_rate else (1, "")
    moved = interval = "n/a"
    if change.change is not None:
        width = times * ((change.high or 0) - (change.low or 0))
        digits = decimals_for(width, 1 if unit else 3)
        moved = f"{times * change.change:+z.{digits}f}{unit}"
        if change.low is not None and change.high is not None:
            interval = f"{times * change.low:+z.{digits}f} to {times * change.high:+z.{digits}f}"
    remark = "worse" if change.worse else "better" if change.better else ""
    return [COMPARED[name].title, *old_and_new(name, change), moved, interval, remark]


def changes_table(paired: Paired, confidence: float, title: str = "") -> Grid:
    rows = [
        _change_row(name, change)
        for name, change in paired.measures.items()
        if name != "variance" or change.change is not None
    ]
    return Grid([title, "OLD", "NEW", "Change", f"{percent(confidence)} interval", ""], rows)


def _toward(move: float, yes_means: YesMeans) -> str:
    return "pass" if (move > 0) == (yes_means == "pass") else "fail"


def _movement(moved: Movement, yes_means: YesMeans) -> str:
    if not moved.distance:
        return "did not move"
    each = [
        f"{kind} cases {'rose' if move > 0 else 'fell'} by {number(abs(move), 2)}, "
        f"toward {_toward(move, yes_means)}"
        for kind, move in (("bad", moved.bad_cases), ("good", moved.good_cases))
        if move
    ]
    on_average = f"moved by {number(moved.distance, 2)} on average, on a scale of 0 to 1"
    return "; ".join([on_average, *each])


def comparison_facts(q: QuestionComparison) -> Iterator[Fact]:
    groups = f", in {counted(q.groups, 'group')}" if q.groups < q.cases else ""
    band = f", and {q.band.cases:,} from the band" if q.band else ""
    yield "Cases", f"{q.cases:,} labelled{groups}{band}"
    if (lines := q._pair.lines) is None:
        return
    if q.movement:
        yield "Sampled grades" if q.band else "Grades", _movement(q.movement, lines[0].yes_means)
    if q.band and q.band.movement:
        yield "Band grades", _movement(q.band.movement, lines[0].yes_means)
    old = both_lines(q.old_lines or lines[0], q._matched.old.question.scale)
    new = both_lines(q.new_lines or lines[1], q._matched.new.question.scale)
    shown = old if new == old else f"{old}; NEW: {new}"
    if q.old_lines is None:
        shown = f"none given, so errors are counted at {shown}"
    yield "Lines", f"{shown} (a veto: only the fail line acts)" if q.mode == "veto" else shown
    decided_otherwise = counted(len(q.changed_cases), "case")
    if q.changed_cases:
        decided_otherwise += f": {listed(q.changed_cases, 3)}"
    if q.changed_by_noise is not None:
        decided_otherwise += f"; asking OLD again changes about {q.changed_by_noise:,}"
    if band_cases := q.changed_band_cases:
        decided_otherwise += f"; and {len(band_cases):,} from the band: {listed(band_cases, 3)}"
    yield "Decided otherwise", decided_otherwise
    if q.variance_ratio is not None:
        yield "Variance", f"{number(q.variance_ratio, 2)} times OLD's"


def comparison_headline(result: Comparison) -> str:
    each = result.questions.values()
    # Where the verdict leaves doubt, a bare "passes" would read as "NEW is no worse".
    is_open = result.passed and result.verdict != "no_worse"
    said = [] if is_open else [f"The comparison {'passes' if result.passed else 'fails'}."]
    if len(each) > 1:
        tally = phrases.tally([q.verdict for q in each], VERDICTS_WORST_FIRST)
        tally = tally.replace("cannot_tell", "can't tell").replace("_", " ")
        said.append(f"Of {len(each)} questions: {tally}.")
    codes = {reason.code for q in each if not q.passed for reason in (*q.reasons, *q.advice)}
    said += [text for code, text in _FAULTS.items() if code in codes]
    found = {
        "worse": [name for name, q in result.questions.items() if q.verdict == "worse"],
        "better in one way and worse in another": [
            name for name, q in result.questions.items() if q.verdict == "mixed"
        ],
        "better": [name for name, q in result.questions.items() if q.better],
    }
    said += [
        f"NEW is {how} at {listed(names)}." if len(each) > 1 else f"NEW is {how}."
        for how, names in found.items()
        if names
    ]
    if result.passed and result.verdict == "cannot_tell":
        said.append("These labels can't tell whether NEW is worse, so it is not shown to be safe.")
    if is_open:
        said.append(
            "Only a clear loss fails the comparison, so the exit code is 0. To fail on this "
            "verdict too, add --strict."
        )
    return " ".join(said)


def decisions_in_words(result: Comparison) -> str:
    """Says which decisions would change, or gives "" where no lines are in use."""
    if (found := result.decisions) is None:
        return ""
    # Only a suite's grades have a run, and only a suite has a gate that approves and blocks.
    noun, allow, allowing, stop, stopping = (
        ("change", "approve", "approving", "block", "blocking")
        if result.old.run
        else ("case", "pass", "passing", "fail", "failing")
    )
    total = counted(found.changes, noun)
    in_band = {case for q in result.questions.values() for case in q.changed_band_cases}
    band = f" From the band, it would decide {len(in_band):,} otherwise." if in_band else ""
    if not found.differ:
        return f"NEW would {allow} and {stop} the same of these {total} as OLD.{band}"
    return (
        f"Of {total}, NEW would {allow} {found.newly_approved:,} more "
        f"({found.bad_newly_approved:,} labelled bad) and stop {allowing} "
        f"{found.no_longer_approved:,}. It would {stop} {found.newly_blocked:,} more "
        f"({found.good_newly_blocked:,} labelled good) and stop {stopping} "
        f"{found.no_longer_blocked:,}.{band}"
    )


def comparison_legend(result: Comparison) -> str:
    said = [f"The lines are from {result.lines_from}."] if result.lines_from else []
    if any("auc" in question.measures for question in result.questions.values()):
        said.append(
            "AUC is how often a good case is graded better than a bad one: a coin scores 0.5. "
            "The Brier score is the grades' squared error: lower is better. "
            "To judge at your own lines instead, give --pass-line and --fail-line."
        )
    return " ".join(said)


def _needs_attention(q: QuestionComparison) -> bool:
    routine = ("within_margin", "too_little_evidence")
    return bool(q.advice or not q.passed or any(each.code not in routine for each in q.reasons))


def _overview(result: Comparison) -> Grid:
    def moved(q: QuestionComparison, move: float | None) -> str:
        if move is None or q._pair.lines is None:
            return ""
        return (
            f"{number(abs(move), 2)} toward {_toward(move, q._pair.lines[0].yes_means)}"
            if move
            else "0"
        )

    rows = [
        [
            name,
            q.verdict,
            f"{q.cases:,}",
            moved(q, q.movement.bad_cases if q.movement else None),
            moved(q, q.movement.good_cases if q.movement else None),
            "" if q.labels_needed is None else f"about {q.cases + q.labels_needed:,}",
        ]
        for name, q in result.questions.items()
    ]
    moves = ["Bad cases' grades moved", "Good cases' grades moved"]
    return Grid(["Question", "Verdict", "Cases", *moves, "Cases that would tell"], rows)


def comparison_blocks(result: Comparison) -> Iterator[Block]:
    yield Heading("jevcal compare", result.verdict)
    graders = {"OLD": result.old, "NEW": result.new}.items()
    yield Facts([(n, f"{g.source} ({phrases.grades_from(g.model, g.run)})") for n, g in graders])
    yield (f"{SIMULATED} " if result.simulated else "") + comparison_headline(result)
    if decisions := decisions_in_words(result):
        yield decisions
    has_several = len(result.questions) > 1
    if has_several:
        yield _overview(result)
    for name, question in result.questions.items():
        if has_several and not _needs_attention(question):
            continue
        yield Heading(name, question.verdict)
        yield " ".join(reason.message for reason in question.reasons)
        if question.measures:
            yield changes_table(question, result.confidence)
        if band := question.band:
            yield changes_table(band, result.confidence, f"From the band ({band.cases:,})")
        yield Facts(list(comparison_facts(question)))
        yield from (f"Next: {advice.message}" for advice in question.advice)
    yield from notes(result.notes)
    if legend := comparison_legend(result):
        yield legend
