"""Starts a suite, or adds to one: from examples, a folder of diffs, or git."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from jevcal.base.arguments import from_arguments
from jevcal.base.errors import InputError, listed
from jevcal.base.files.models import checked
from jevcal.base.files.storage import replace_file
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of
from jevcal.drafting.adding import question_table
from jevcal.drafting.gallery import GalleryQuestion, from_gallery, title_notes
from jevcal.drafting.survey import never_note, sensitive_patterns, suitable_questions
from jevcal.gate.workflows import WorkflowDraft
from jevcal.labelling.rounds import forecast
from jevcal.labelling.suite_results import NewSuite
from jevcal.model.config import ApproveSettings, Config, GateSettings, GitSettings, builds_alike
from jevcal.model.questions import DEFAULT_QUESTION, Question
from jevcal.model.read_options import PathLike, ReadOptions
from jevcal.suite import starter
from jevcal.suite.draft import Draft, GitSource, add_files, add_history, add_labels, progress_file
from jevcal.suite.suite import Suite
from jevcal.suite.writer import Writer

# Most changes are this short, and the few longer ones would be most of the reading.
_USUAL_MAX_LINES = 100


class _Asked(NamedTuple):
    """A new suite's questions, by their tables in `jevcal.toml`, and their known-bad cases."""

    tables: dict[str, str]
    known_bad: list[dict[str, Any]]
    is_written: bool = True


def _from_gallery(chosen: Sequence[GalleryQuestion], draft: Draft, git: GitSettings) -> _Asked:
    draft.notes += title_notes(chosen, git)
    return _Asked(
        {each.name: question_table(each.name, each.settings) for each in chosen},
        [case for each in chosen for case in each.known_bad_cases(with_titles=git.pull_requests)],
    )


def _starter_questions(
    folder: Path, draft: Draft, reading: ReadOptions, rule: str | None
) -> _Asked:
    questions = {}
    for name in draft.questions or [DEFAULT_QUESTION]:
        yes_means = reading.settle(Question(name), str(folder)).yes_means
        if name == DEFAULT_QUESTION and yes_means != "fail":
            text = starter.DEFAULT_INSTRUCTIONS if draft.states else starter.EXAMPLE_INSTRUCTIONS
            questions[name] = text, "pass"
        else:
            questions[name] = "", yes_means or ""
    if unwritten := [name for name, (text, _) in questions.items() if not text]:
        message = f"Fill in what is empty for {listed(unwritten)} in jevcal.toml."
        draft.notes.append(Reason.note(message))
    known_bad = []
    if DEFAULT_QUESTION in questions:
        known_bad = [
            starter.known_bad_case(name, DEFAULT_QUESTION, as_text=True)
            for name in starter.KNOWN_BAD_EXAMPLES
        ]
    else:
        message = "known-bad.jsonl is empty: add changes that your questions must always fail."
        draft.notes.append(Reason.note(message))
    tables = {name: starter.starter_question(name, *own, rule) for name, own in questions.items()}
    return _Asked(tables, known_bad, is_written=not unwritten)


def _with_usual_limits(config: Config, draft: Draft) -> Config:
    """Keeps long changes, and those to the repository's sensitive files, from being approved."""
    patterns = sensitive_patterns(draft.files)
    draft.notes.append(never_note(patterns))
    if (max_lines := config.gate.approve.max_lines) is None:
        max_lines = _USUAL_MAX_LINES
        draft.notes.append(Reason.note(f"It approves no change of over {max_lines} lines."))
    never = [pattern for own in patterns.values() for pattern in own]
    approve = ApproveSettings(max_lines=max_lines, never=never)
    return Config(git=config.git, gate=GateSettings(rule="budget", approve=approve))


def _start(folder: Path, draft: Draft, asked: _Asked, config: Config) -> NewSuite:
    git, gate = config.git, config.gate
    starter.write_suite(
        folder,
        starter.starter_config(asked.tables.values(), git, gate),
        draft.cases.values(),
        asked.known_bad,
        draft.states,
        git=git if draft.is_from_git else None,
    )
    progress_file(folder).unlink(missing_ok=True)
    labelled = sum(bool(case["labels"]) for case in draft.cases.values())
    is_written = gate.rule and asked.is_written and not labelled
    first_round = forecast(Suite(folder), draft.notes) if is_written else None
    return NewSuite(
        folder=str(folder),
        rule=gate.rule,
        round=first_round,
        cases=len(draft.cases),
        labelled=labelled,
        questions=tuple(asked.tables),
        notes=tuple(draft.notes),
    )


def _extend(folder: Path, source: GitSource, given: GitSettings) -> NewSuite:
    suite = Suite(folder)
    if source.from_github and not suite.config.git.pull_requests:
        raise InputError(f"{folder}: its cases are commits, with no titles. Start another suite.")
    if given not in (GitSettings(), suite.config.git):
        raise InputError(
            "--add builds states as [git] in jevcal.toml says, so that all are alike. Leave out "
            "--pull-requests, --include, --exclude and --skip-author."
        )
    if not builds_alike(suite.git_settings, suite.config.git.in_words):
        raise InputError(
            f"{folder}: [git] is not what built its cases. Restore it before adding more."
        )
    states = {case.state_hash for case in suite.cases}
    ids = {case.id for case in suite.cases}
    add_history(draft := Draft(), folder, source, suite.config, ids)
    new = {
        state: draft.cases[name]
        for name, state in draft.state_hashes().items()
        if name not in ids and state not in states
    }
    for case in new.values():
        replace_file(folder / case["state_file"], draft.states[case["state_file"]])
    Writer(suite).add_cases(list(new.values()))
    progress_file(folder).unlink(missing_ok=True)
    return NewSuite(
        folder=str(folder),
        cases=len(new),
        questions=tuple(suite.questions),
        notes=tuple(draft.notes),
        done="added",
        rule=suite.config.gate.rule,
    )


def _with_workflows(folder: Path, action: str, given: Mapping[str, Any]) -> NewSuite:
    """Writes the workflows, after whatever else `init` was `given` to do with the suite."""
    defaults = init.__kwdefaults__ or {}
    options = {name: given[name] for name in defaults if name != "workflows"}
    suite = Suite(folder) if (folder / "jevcal.toml").exists() else None
    draft = WorkflowDraft(folder, action, suite.config if suite else Config())
    is_only_option = not any(value for name, value in options.items() if name != "repo")
    if suite and is_only_option:
        result = NewSuite(
            folder=str(folder),
            cases=len(suite.cases),
            questions=tuple(suite.questions),
            done="kept",
        )
    else:
        result = init(folder, **options)
    return replace(result, workflows=draft.write())


def init(
    folder: PathLike = ".",
    *,
    from_dir: PathLike | None = None,
    labels: PathLike | None = None,
    from_git: str | None = None,
    repo: PathLike = ".",
    pull_requests: bool = False,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    add: bool = False,
    yes_means: str | Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    label_words: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rule: str | None = None,
    max_lines: int | None = None,
    skip_authors: Sequence[str] = (),
    questions: str | Sequence[str] = (),
    from_github: str | None = None,
    github_url: str | None = None,
    limit: int | None = None,
    workflows: str | None = None,
) -> NewSuite:
    """Starts a suite, or adds new commits to one.

    Parameters
    ----------
    folder : path
        Where the suite is written.
    from_dir, labels : path
        A folder with one change in each file, and a table of their labels.
    from_git, repo : str, path
        A range of commits, such as `main~400..main`, and their repository.
    from_github, github_url, limit : str, str, int
        `OWNER/REPO`, whose pull requests become cases as they were first reviewed; the API's
        address on Enterprise; and how many of the newest to take (1,000). `repo` is a clone of it.
    pull_requests : bool
        Makes a case of each step of the main line, with its title, instead of each commit.
    include, exclude : sequence of str
        Patterns, as in `.gitignore`, for the files that a case holds.
    skip_authors : sequence of str
        Patterns for authors, such as bots, whose changes are left out and never approved.
    rule : "budget" or "anytime"
        Proves the gate as a whole, from few labels, or each question by itself. The default is
        `budget` for a history or for `questions`, and else `anytime`.
    questions : str or sequence of str
        Questions of the gallery to ask. For a history under `budget`, the default is those that
        suit the repository.
    max_lines : int
        The most changed lines that an approved change may have: 100, for a history under `budget`.
    add : bool
        Adds the range's new commits to an existing suite.
    workflows : str
        `OWNER/jevcal@COMMIT`, the Action to pin. Writes the gate's workflows under
        `.github/workflows`. Given alone, it leaves an existing suite as it is.
    yes_means, columns, label_words, encoding, sheet
        Say how to read the table of labels, as in `calibrate`.

    Returns
    -------
    NewSuite

    Examples
    --------
    >>> init("grader", from_git="main~400..main", pull_requests=True).cases  # doctest: +SKIP
    400
    """
    given = dict(locals())
    if workflows is not None:
        return _with_workflows(Path(folder), workflows, given)
    source = from_arguments(GitSource, given)
    has_history = from_git is not None or from_github is not None
    if from_github is None and (github_url or limit is not None):
        raise InputError("--github-url and --limit need --from-github.")
    given["pull_requests"] |= from_github is not None and not add
    git_options = {name: given[name] for name in GitSettings.model_fields}
    git = checked(GitSettings, git_options, "the options")
    chosen = from_gallery(questions)
    one_of(rule or "budget", "rule", ("budget", "anytime"))
    is_budget = rule == "budget" if rule else bool(chosen or has_history)
    settings = {"rule": "budget" if is_budget else None, "approve": {"max_lines": max_lines}}
    gate = checked(GateSettings, settings, "the options")
    config = Config(git=git, gate=gate)
    if add and (rule or chosen or max_lines):
        raise InputError(
            "--rule, --questions and --max-lines are for a new suite. Edit its jevcal.toml instead."
        )
    ways_to_start = (bool(from_dir), from_git is not None, from_github is not None)
    if sum(ways_to_start) > 1 or (labels and not from_dir):
        raise InputError(
            "give --from-dir (with or without --labels), --from-git "
            "or --from-github, not a mix of them."
        )
    if not has_history and (add or git != GitSettings()):
        raise InputError(
            "--add, --pull-requests, --include, "
            "--exclude and --skip-author need --from-git or --from-github."
        )
    if add:
        return _extend(Path(folder), source, git)
    sheet_path = None if labels is None else Path(labels)
    reading = from_arguments(ReadOptions, given, labels=sheet_path)
    draft = Draft()
    if from_dir:
        names = add_files(draft, Path(from_dir), sheet_path)
        if labels:
            add_labels(draft, names, reading)
    elif has_history:
        if from_github and (taken := Path(folder, "jevcal.toml")).exists():
            raise InputError(f"{taken}: already exists, and was left alone. Add to it with --add.")
        add_history(draft, Path(folder), source, config)
        if is_budget:
            config = _with_usual_limits(config, draft)
            suitable = suitable_questions(draft.files, has_titles=git.pull_requests)
            chosen = chosen or from_gallery(suitable)
    elif not chosen:
        draft.cases = {str(case["id"]): dict(case) for case in starter.SAMPLE_CASES}
    unlabelled = [name for name, case in draft.cases.items() if not case["labels"]]
    if reading.labels and unlabelled:
        message = f"These files have no label: {listed(unlabelled)}."
        draft.notes.append(Reason.note(message))
    if chosen:
        asked = _from_gallery(chosen, draft, git)
    else:
        asked = _starter_questions(Path(folder), draft, reading, gate.rule)
    return _start(Path(folder), draft, asked, config)
