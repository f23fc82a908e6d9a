"""Starts a suite, or adds to one: from examples, a folder of diffs, or git."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.data.config import GitSettings
from jevcal.data.questions import Question
from jevcal.data.read_options import PathLike, ReadOptions
from jevcal.files.models import checked
from jevcal.files.storage import replace_file
from jevcal.readers.draft import Draft, add_commits, add_files, add_labels
from jevcal.results.suite import NewSuite
from jevcal.suites import starter
from jevcal.suites.audit.ledger import HintsEvent, LayoutEvent
from jevcal.suites.suite import Suite, editing
from jevcal.suites.writer import writer_for


def _save_hints(suite: Suite, draft: Draft) -> int:
    states = {case.id: case.state_hash for case in suite.cases} | draft.state_hashes()
    new = {
        states[name]: hints
        for name, hints in draft.hints.items()
        if name in states and not set(hints) <= set(suite.ledger.hints.get(states[name], ()))
    }
    with editing(suite.folder):
        suite.ledger.add([HintsEvent(hints=new)] if new else [])
    return len(new)


def _start(folder: Path, draft: Draft, reading: ReadOptions, git: GitSettings) -> NewSuite:
    questions = {}
    for name in draft.questions or [starter.DEFAULT_QUESTION]:
        yes_means = reading.settle(Question(name), str(folder)).yes_means
        if name == starter.DEFAULT_QUESTION and yes_means != "fail":
            questions[name] = starter.DEFAULT_INSTRUCTIONS, "pass"
        else:
            questions[name] = "", yes_means or ""
    if unwritten := [name for name, (text, _) in questions.items() if not text]:
        draft.notes.append(
            Reason(
                "write_questions",
                f"Fill in what is empty for {listed(unwritten)} in jevcal.toml.",
            )
        )
    known_bad = []
    if starter.DEFAULT_QUESTION in questions:
        known_bad = [
            starter.known_bad_case(name, starter.DEFAULT_QUESTION, as_text=True)
            for name in starter.KNOWN_BAD
        ]
    else:
        draft.notes.append(
            Reason(
                "no_known_bad",
                "known-bad.jsonl is empty: add changes that your questions must always fail.",
            )
        )
    if reading.labels and (
        unlabelled := [name for name, case in draft.cases.items() if not case["labels"]]
    ):
        draft.notes.append(
            Reason("unlabelled", f"These files have no label: {listed(unlabelled)}.")
        )
    starter.write_suite(
        folder,
        starter.starter_config(questions, git),
        draft.cases.values(),
        known_bad,
        draft.states,
    )
    labelled = sum(bool(case["labels"]) for case in draft.cases.values())
    return NewSuite(
        schema=JSON_SCHEMA,
        folder=str(folder),
        cases=len(draft.cases),
        labelled=labelled,
        hinted=_save_hints(Suite(folder), draft) if draft.hints else 0,
        questions=tuple(questions),
        notes=tuple(draft.notes),
    )


def _extend(folder: Path, repository: Path, revisions: str, given: GitSettings) -> NewSuite:
    suite = Suite(folder)
    if given not in (GitSettings(), suite.config.git):
        raise InputError(
            "--add builds states as [git] in jevcal.toml says, so that all are alike. Leave out "
            "--pull-requests, --include and --exclude."
        )
    add_commits(draft := Draft(), repository, revisions, suite.config.git)
    states = {case.state_hash for case in suite.cases}
    ids = {case.id for case in suite.cases}
    new = {
        state: draft.cases[name]
        for name, state in draft.state_hashes().items()
        if name not in ids and state not in states
    }
    for case in new.values():
        replace_file(folder / case["state_file"], draft.states[case["state_file"]])
    writer_for(suite).add_cases(list(new.values()))
    return NewSuite(
        schema=JSON_SCHEMA,
        folder=str(folder),
        cases=len(new),
        labelled=0,
        hinted=_save_hints(suite, draft),
        questions=tuple(suite.questions),
        notes=tuple(draft.notes),
        done="added",
    )


def _convert(folder: Path) -> NewSuite:
    """Nothing moves: what the suite holds is read as before, and only new things go elsewhere."""
    with editing(folder):
        suite = Suite(folder)
        suite.ledger.add([] if suite.ledger.in_parts else [LayoutEvent()])
    cases = [case for case in suite.cases if case.origin != "known_bad"]
    return NewSuite(
        schema=JSON_SCHEMA,
        folder=str(folder),
        cases=len(cases),
        labelled=sum(bool(case.labels) for case in cases),
        hinted=0,
        questions=tuple(suite.questions),
        notes=(),
        done="converted",
    )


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
    convert: bool = False,
    yes_means: str | Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    label_words: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> NewSuite:
    """Starts a suite, adds new commits to one, or converts one. The options are `jevcal init`'s."""
    git = checked(
        GitSettings,
        {"pull_requests": pull_requests, "include": include, "exclude": exclude},
        "the options",
    )
    if sum((bool(from_dir), from_git is not None, convert)) > 1 or (labels and not from_dir):
        raise InputError(
            "give --from-dir (with or without --labels), --from-git or --convert, not a mix of "
            "them."
        )
    if from_git is None and (add or git != GitSettings()):
        raise InputError("--add, --pull-requests, --include and --exclude need --from-git.")
    if convert:
        return _convert(Path(folder))
    if add and from_git is not None:
        return _extend(Path(folder), Path(repo), from_git, git)
    sheet_path = None if labels is None else Path(labels)
    reading = ReadOptions(
        yes_means=yes_means,
        columns=columns,
        label_words=label_words,
        labels=sheet_path,
        encoding=encoding,
        sheet=sheet,
        needs_yes_means=False,
    )
    draft = Draft()
    if from_dir:
        names = add_files(draft, Path(from_dir), sheet_path)
        if labels:
            add_labels(draft, names, reading)
    elif from_git is not None:
        add_commits(draft, Path(repo), from_git, git)
    else:
        draft.cases = {str(case["id"]): dict(case) for case in starter.SAMPLE_CASES}
    return _start(Path(folder), draft, reading, git)
