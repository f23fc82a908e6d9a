"""Lists, adds, drafts, lints and tries questions, with no labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import whole_number
from jevcal.drafting.adding import add_questions
from jevcal.drafting.asking import TrialLog, ask_batches, open_batches
from jevcal.drafting.gallery import from_gallery, gallery, title_notes
from jevcal.drafting.house_rules import read_house_rules
from jevcal.drafting.lint import lint
from jevcal.drafting.result import QuestionAdvice, QuestionsResult, TrialRun
from jevcal.drafting.samples import has_source_of_faults, samples_for
from jevcal.drafting.trial import side_by_side, try_wording, wordings_of
from jevcal.grader.endpoint import Endpoint
from jevcal.grader.runner import Runner, Tally
from jevcal.grader.simulator.standing_in import simulator_if_asked
from jevcal.grader.suite_run import RunOptions, chosen_grader
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.labelling.rounds import forecast
from jevcal.model.config import QuestionSettings, config_path, read_config
from jevcal.model.model_names import is_simulated
from jevcal.model.read_options import PathLike
from jevcal.report.presenter import PRESENTER
from jevcal.suite.sealing import seal_notes, sealed_list
from jevcal.suite.suite import Suite
from jevcal.suite.trial_cases import keep_off_the_list, trial_originals


def _advice(asked: Mapping[str, QuestionSettings]) -> dict[str, QuestionAdvice]:
    questions = {name: each.question(name, for_table=False) for name, each in asked.items()}
    return {
        name: QuestionAdvice(
            instructions=question.text,
            criteria=asked[name].criteria,
            advice=question.advice,
            in_gate=question.in_gate,
            warnings=lint(question, questions),
        )
        for name, question in questions.items()
    }


def _with_trials(result: QuestionsResult, suite: Suite, options: RunOptions) -> QuestionsResult:
    notes = list(result.notes)
    names = [name for name in suite.questions if has_source_of_faults(suite, name)]
    if untried := [name for name in suite.questions if name not in names]:
        message = (
            f"To try {listed(untried, 8)}, name a `planter` or a folder of `examples` for each."
        )
        notes.append(Reason.note(message))
    if not names:
        return replace(result, notes=tuple(notes))
    grader = chosen_grader(suite, options, notes)
    endpoint = None
    if not options.dry_run:
        endpoint = Endpoint.find(options.base_url, grader.service, sends_key=not options.simulate)
    suite, originals = trial_originals(suite.folder, options.seed)
    seed, limit = options.seed, options.limit
    samples = {name: samples_for(suite, name, originals, seed)[:limit] for name in names}
    if not any(samples.values()):
        originals = []
    elif not options.dry_run:
        keep_off_the_list(suite.folder, originals)
    if suite.config.gate.rule and not sealed_list(suite):
        # It warns if the changes that are left make too short a list.
        forecast(Suite(suite.folder), notes)
    wordings = {name: wordings_of(name, suite.config.questions[name]) for name in names}
    asked = [
        (number, question, [state for each in samples[name] for state in each.states.values()])
        for name in names
        for number, question in enumerate(wordings[name])
    ]
    batches = open_batches(log := TrialLog(suite.folder, grader.name), asked)
    tally = Tally(sum(len(batch.jobs) for batch in batches))
    if endpoint is None:
        for batch in batches:
            estimate = TokenEstimate(batch.questions.values(), grader.route)
            tally.tokens += sum(estimate.of(tokens_in(c.state), own) for c, _, own in batch.jobs)
        tally.done, tally.cost = tally.planned, grader.service.cost(tally.tokens)
    elif batches:
        runner = partial(Runner, endpoint=endpoint, grader=grader, max_cost=options.max_cost)
        ask_batches(log, batches, partial(runner, tally=tally))
        batches = open_batches(log := TrialLog(suite.folder, grader.name), asked)
    if tally.first_error:
        message = f"Some requests had errors. The first was {tally.first_error}."
        notes.append(Reason.note(message))
    questions = dict(result.questions)
    for name in () if options.dry_run else names:
        tried = [try_wording(each, samples[name], log.fault) for each in wordings[name]]
        questions[name] = replace(questions[name], trial=side_by_side(tried))
    run = TrialRun(
        model=grader.model,
        dry_run=options.dry_run,
        originals=len(originals),
        requests=tally.done,
        tokens=tally.tokens,
        cost=tally.cost,
        priced=grader.is_priced,
        remaining=sum(len(batch.jobs) for batch in batches),
        stopped=tally.stopped,
    )
    simulated = any(map(is_simulated, (grader.model, *log.models)))
    return replace(result, run=run, simulated=simulated, questions=questions, notes=tuple(notes))


def _without_suite(from_rules: PathLike | None) -> QuestionsResult:
    rules = [] if from_rules is None else read_house_rules(Path(from_rules), {})
    tables = {rule.question: rule.settings for rule in rules if rule.question}
    if from_rules is None:
        tables = {name: each.settings for name, each in gallery().items()}
    asked = {name: QuestionSettings(**table) for name, table in tables.items()}
    return QuestionsResult(
        source=None, house_rules=tuple(rules), questions=_advice(asked), _presenter=PRESENTER
    )


def questions(
    suite: PathLike | None = None,
    *,
    add: str | Sequence[str] = (),
    from_rules: PathLike | None = None,
    trial: bool = False,
    limit: int | None = None,
    model: str | None = None,
    base_url: str | None = None,
    simulate: bool = False,
    dry_run: bool = False,
    max_cost: float | None = None,
    requests_per_second: float | None = None,
    tokens_per_second: float | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    seed: int = 0,
) -> QuestionsResult:
    """Lints a suite's questions, and can add to them or try them. With no suite, gives the gallery.

    Parameters
    ----------
    suite : path
        The suite's folder.
    add : str or sequence of str
        Questions of the gallery to add, with their known-bad cases.
    from_rules : path
        A Markdown file of house rules, from which questions are drafted.
    trial : bool
        Plants each question's fault in the team's own changes, and grades them. It resumes.
    limit : int
        The most changes to plant for each question, if fewer than 60.
    model, base_url, simulate, dry_run, max_cost
        As for `run`.
    requests_per_second, tokens_per_second, concurrency, timeout, retries
        Replace the settings of these names under `[service]` in `jevcal.toml`.
    seed : int
        Seeds which changes are used, and what is planted in them.

    Returns
    -------
    QuestionsResult

    Examples
    --------
    >>> questions().questions["weakens_tests"].instructions
    'Does this change weaken an existing test?'
    """
    options = RunOptions.of(locals())
    if suite is None:
        if add or trial:
            raise InputError("--add and --try need a suite. Name its folder.")
        return _without_suite(from_rules)
    if dry_run and (add or from_rules):
        raise InputError("--dry-run writes nothing. Leave out the suite to preview house rules.")
    if limit is not None:
        whole_number(limit, "--limit", 1, 10**9)
    setup = read_config(config_path(folder := Path(suite)))
    chosen = from_gallery(add)
    texts = {name: question.text for name, question in setup.questions.items()}
    rules = [] if from_rules is None else read_house_rules(Path(from_rules), texts)
    tables = {each.name: each.settings for each in chosen}
    tables |= {rule.question: rule.settings for rule in rules if rule.question}
    notes = list(title_notes(chosen, setup.config.git))
    if tables:
        titled = setup.config.git.pull_requests
        known_bad = [case for each in chosen for case in each.known_bad_cases(with_titles=titled)]
        add_questions(folder, tables, known_bad)
        notes += seal_notes(Suite(folder))
    result = QuestionsResult(
        source=str(folder),
        added=tuple(tables),
        house_rules=tuple(rules),
        questions=_advice(read_config(setup.path).config.questions),
        notes=tuple(notes),
        _presenter=PRESENTER,
    )
    if not trial:
        return result
    with simulator_if_asked(options, setup.config) as options:
        return _with_trials(result, Suite(folder), options)
