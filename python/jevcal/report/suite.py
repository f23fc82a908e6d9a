"""Puts the results of `init`, `import`, `groups`, `run` and `pack` into words."""

from collections.abc import Iterator

from jevcal.base.errors import counted, listed, number
from jevcal.base.result import SIMULATED
from jevcal.labelling.suite_results import Groups, NewSuite, Packed, RunPlan, RunResult
from jevcal.model.questions import DEFAULT_QUESTION
from jevcal.report import phrases
from jevcal.report.blocks import Block, Facts, Grid, Heading, notes
from jevcal.report.budget import round_blocks
from jevcal.tables.importers.conversion import Imported

_GROUPS_SHOWN = 50


def new_suite_blocks(result: NewSuite) -> Iterator[Block]:
    if result.done != "kept":
        yield from _new_cases_blocks(result)
    if result.workflows:
        yield f"The workflows for {result.folder} are written. Commit them with the suite:"
        yield Facts([("", file) for file in result.workflows.files])
        yield "They need these settings on GitHub:"
        yield Facts([(str(n), text) for n, text in enumerate(result.workflows.settings, 1)])


def _new_cases_blocks(result: NewSuite) -> Iterator[Block]:
    folder = result.folder
    cases = counted(result.cases, "case")
    yield {
        "started": (
            f"Wrote a suite in {folder}: {cases}, {result.labelled:,} labelled, for "
            f"{listed(result.questions)}."
        ),
        "added": f"Added {cases} to {folder}.",
    }[result.done]
    if result.done == "started" and result.questions == (DEFAULT_QUESTION,):
        yield (
            "Graders do best on questions about one visible fault. `jevcal questions` lists ready "
            "ones, and `init --questions a,b,c` starts with them."
        )
    yield from notes(result.notes)
    if result.round:
        yield from round_blocks(result.round)
    if result.rule == "budget" and result.done == "started" and not result.cases:
        yield (
            "It has no changes yet. Start again with --from-git, or collect them with "
            f"`jevcal grade {folder} --shadow`, and label its audits with `jevcal review {folder}`."
        )
    elif result.rule == "budget":
        yield (
            f"Next: see that the questions work with `jevcal questions {folder} --try`, then "
            f"`jevcal run {folder}`. With no key, add --simulate to both."
            if result.done == "started"
            else f"Next: `jevcal run {folder}`."
        )
    elif result.done == "added" and result.cases:
        yield f"Next: label them with `jevcal review {folder} --web`."
    elif result.done == "started" and result.labelled < result.cases:
        yield (
            f"Next: write your questions in {folder}/jevcal.toml, "
            f"then label with `jevcal review {folder} --web`."
        )
    elif result.done == "started":
        yield (
            "Next: edit its jevcal.toml and cases.jsonl, "
            f"then see the cost with `jevcal run {folder} --dry-run`."
        )


def groups_blocks(result: Groups) -> Iterator[Block]:
    yield f"{counted(result.total, 'group')}, of which {len(result.groups):,} hold several cases."
    if shown := result.groups[:_GROUPS_SHOWN]:
        kinds = {True: "near-duplicates", False: "your group"}
        rows = [[g.side, kinds[g.joined], f"{len(g.cases):,}", listed(g.cases, 8)] for g in shown]
        yield Grid(["Side", "Joined as", "Size", "Cases"], rows)
        yield (
            "--json lists them all. To split up near-duplicates, put a case in keep_apart or "
            "raise similarity, under [grouping] in jevcal.toml."
        )
    yield from notes(result.notes)


def _cost(dollars: float, plan: RunPlan) -> str:
    return phrases.dollars(dollars) if plan.priced or dollars else "no price set"


def run_plan_blocks(plan: RunPlan) -> Iterator[Block]:
    made_of = plan.composition
    yield Heading(
        f"{'Resuming' if plan.resumed else 'New'} run {plan.run} of {plan.source}, asking "
        f"{plan.requested_model}"
    )
    labels = (
        f"{name}: {n['pass']:,} pass, {n['fail']:,} fail" for name, n in made_of.labels.items()
    )
    facts = {
        "Suite": f"{counted(made_of.cases, 'case')} in {counted(made_of.groups, 'group')}, and "
        f"{made_of.known_bad:,} known-bad",
        "Tagged": f"{counted(made_of.production_failures, 'production failure')}, "
        f"{counted(made_of.escalations, 'earlier escalation')}",
        "Labels": "; ".join(labels),
        "To ask": f"{counted(plan.requests, 'request')} ({counted(plan.cases, 'case')}, "
        f"{counted(plan.repeats, 'repeat')})",
        "Estimate": f"{plan.tokens:,} tokens, {_cost(plan.cost, plan)}, "
        f"{phrases.duration(plan.seconds)}",
    }
    yield Facts(list(facts.items()))
    yield from notes(plan.notes)


def run_blocks(result: RunResult) -> Iterator[Block]:
    if result.dry_run:
        yield "A dry run: nothing was sent or written."
        return
    sent = (
        f"Sent {counted(result.requests, 'request')} in {phrases.duration(result.seconds)}: "
        f"{result.tokens:,} tokens, {_cost(result.cost, result.plan)}."
    )
    yield sent + (f" {SIMULATED}" if result.simulated else "")
    yield from notes(result.notes)
    source = result.plan.source
    if result.stopped and result.stopped.code == "all_blocked":
        yield result.stopped.message
    elif result.remaining:
        why = f"{result.stopped.message} " if result.stopped else ""
        yield (
            f"{why}The run is incomplete, with {counted(result.remaining, 'request')} to go. Run "
            "the same command again, without --new, to resume."
        )
    elif len(result.models) > 1:
        yield "Several models answered, and none answered it all. Start another run with --new."
    elif result.complete and result.plan.composition.awaits_round:
        yield f"Run {result.plan.run} is complete. Next: `jevcal review {source} --web`."
    elif result.complete and result.plan.composition.rule == "budget":
        yield f"Run {result.plan.run} is complete. Next: `jevcal calibrate {source}`."
    elif result.complete:
        yield (
            f"Run {result.plan.run} is complete. Next: `jevcal calibrate {source}`. "
            "If you may still reword a question, add --tuning-only: "
            "rewording after a full calibration takes new labels."
        )
    else:
        yield (
            "The pilot is done. "
            f"Look at it with `jevcal sweep {source}`, then run again without --limit."
        )


def imported_blocks(result: Imported) -> Iterator[Block]:
    yield (
        f"Wrote {result.out}: {counted(result.rows, 'row')} on {counted(result.cases, 'case')}, "
        f"{result.labelled_cases:,} labelled, for {listed(result.questions)}."
    )
    if result.skipped:
        yield Facts([("Skipped", f"{what}: {count:,}") for what, count in result.skipped.items()])
    yield from notes(result.notes)
    yield f"Next: `jevcal {'calibrate' if result.labelled_cases else 'diagnose'} {result.out}`."


def packed_blocks(result: Packed) -> Iterator[Block]:
    before = sum(file.bytes_before for file in result.files)
    after = sum(file.bytes_after for file in result.files)
    if result.files:
        yield (
            f"{'Unpacked' if result.unpacked else 'Packed'} {counted(len(result.files), 'file')} "
            f"in {result.source}, from {number(before / 1e6)} MB to {number(after / 1e6)} MB."
        )
    else:
        yield f"{result.source} has nothing to {'unpack' if result.unpacked else 'pack'}."
    yield from notes(result.notes)
