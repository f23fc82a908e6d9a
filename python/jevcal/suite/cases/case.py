"""`cases.jsonl`, `known-bad.jsonl`, and the cases that jevcal added in `cases/`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator

from jevcal.base.errors import InputError, listed, near_miss, quoted
from jevcal.base.files.json import read_records
from jevcal.base.files.models import Name, Record, checked
from jevcal.base.files.storage import parts_in, read_log
from jevcal.base.reasons import Reason
from jevcal.base.text_files import read_text
from jevcal.model.questions import Label, Question, plain_word
from jevcal.model.states import check_state, state_text
from jevcal.suite.cases.label_files import LabelFiles
from jevcal.suite.cases.opinions import Opinion, standing

# The tag of a case that was labelled because it was suspected to be bad.
SOUGHT = "sought"


@lru_cache(maxsize=4096)
def _bare(word: str) -> Opinion:
    """Most labels are one of a few words."""
    return Opinion(verdict=word)


def _opinions(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [_bare(given)]
    each = given if isinstance(given, list) else [given]
    return [item if isinstance(item, dict) else {"verdict": item} for item in each]


def _all_opinions(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: _opinions(each) for name, each in given.items()}


def _word(given: Any) -> Any:
    return given.strip().lower() or None if isinstance(given, str) else given


class CaseLine(Record):
    id: Name
    state: Any = None
    state_file: str | None = None
    labels: Annotated[dict[str, list[Opinion]] | None, BeforeValidator(_all_opinions)] = None
    group: Name | None = None
    # Any other value may be a key of the user's own, and is no link.
    url: Any = None
    tags: Annotated[
        list[Name] | None, BeforeValidator(lambda t: [t] if isinstance(t, str) else t)
    ] = None
    split: Annotated[Literal["tuning", "validation"] | None, BeforeValidator(_word)] = None
    origin: Annotated[Literal["sampled", "band", "known_bad"] | None, BeforeValidator(_word)] = None


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    state: Any
    state_hash: str
    origin: str
    group: str | None = None
    split: str | None = None
    own_tags: tuple[str, ...] = ()
    # The opinions in the case's own line.
    written: Mapping[str, Sequence[Opinion]] = field(default_factory=dict)
    # Keys that are ignored, and the known ones that they are close to.
    slips: tuple[tuple[str, str], ...] = ()
    url: str | None = None
    # The rest is set by `labelled`. Per question: every opinion, and those that stand.
    history: Mapping[str, Sequence[Opinion]] = field(default_factory=dict)
    opinions: Mapping[str, Sequence[Opinion]] = field(default_factory=dict)
    labels: Mapping[str, Label] = field(default_factory=dict)
    disputed: tuple[str, ...] = ()
    # Labels for questions that the suite doesn't ask.
    unasked: tuple[str, ...] = ()

    def labelled(
        self, questions: Mapping[str, Question], added: Mapping[str, Sequence[Opinion]]
    ) -> Self:
        """With the labels that its own opinions and these later ones come to."""
        history = {**self.written}
        for name, later in added.items():
            history[name] = [*history.get(name, ()), *later]
        opinions: dict[str, list[Opinion]] = {}
        labels: dict[str, Label] = {}
        disputed = []
        for name, everything in history.items():
            if (question := questions.get(name)) is None:
                continue
            # An added opinion may name an option that a rewording has since removed.
            said = [(o, label) for o in standing(everything) if (label := question.label(o.word))]
            if len(said) > 1 and any(e.verdict == "fail" and not e.other for _, e in said):
                # Both reviewers would stop the change, and one of them says which question does.
                said = [pair for pair in said if not pair[1].other]
            opinions[name] = [opinion for opinion, _ in said]
            if len(said) > 1 and len({label for _, label in said}) > 1:
                disputed.append(name)
            elif said:
                labels[name] = said[0][1]
        unasked = tuple(name for name in history if name not in questions)
        return replace(
            self,
            history=history,
            opinions=opinions,
            labels=labels,
            disputed=tuple(disputed),
            unasked=unasked,
        )

    @property
    def is_known_bad(self) -> bool:
        return self.origin == "known_bad"

    def typed(self, question: str) -> str:
        """Its label as written, which a change of `yes_means` leaves alone."""
        return plain_word(self.opinions[question][0].word)

    def reason(self, question: str) -> str:
        given = [said for said in self.opinions[question] if said.reason]
        each = (f"{o.reason} ({o.reviewer})" if o.reviewer else f"{o.reason}" for o in given)
        return "; ".join(each) if given else ""

    @property
    def tags(self) -> tuple[str, ...]:
        is_sought = any(said.sought for history in self.history.values() for said in history)
        lacks_tag = is_sought and SOUGHT not in self.own_tags
        return (*self.own_tags, SOUGHT) if lacks_tag else self.own_tags

    def set_apart_if_sought(self) -> "Case":
        """Treats a case that was picked as a likely bad one as a band case: as no evidence."""
        is_biased = self.origin == "sampled" and SOUGHT in self.tags
        return replace(self, origin="band") if is_biased else self


@cache
def _slips_among(keys: tuple[str, ...], model: type[Record]) -> list[tuple[str, str]]:
    """Most lines have the same keys."""
    unknown = (key for key in keys if key not in (*model.model_fields, "state_hash"))
    meant = ((key, near_miss(key, model.model_fields)) for key in unknown)
    return [(key, known) for key, known in meant if known and known not in keys]


def _slips(raw: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    labels = (given for given in (raw.get("labels") or {}).values() if not isinstance(given, str))
    opinions = (each for given in labels for each in _opinions(given))
    of_opinions = (slip for each in opinions for slip in _slips_among(tuple(each), Opinion))
    return (*_slips_among(tuple(raw), CaseLine), *of_opinions)


def _state(line: CaseLine, folder: Path, where: str) -> Any:
    if (line.state is None) == (line.state_file is None):
        raise InputError(f"{where}: give a state or a state_file, and only one of them.")
    if line.state_file is None:
        return line.state
    path = folder / line.state_file.replace("\\", "/").replace("\0", "")
    # A case from a pull request must not be able to send any file on the machine to the service.
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{where}: {quoted(line.state_file)} is outside the suite. Move it in.")
    try:
        return state_text(read_text(path))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _require_labels(
    line: CaseLine, questions: Mapping[str, Question], where: str, *, known_bad: bool
) -> None:
    for name, opinions in (line.labels or {}).items():
        for said in opinions if name in questions else ():
            if not (word := said.word):
                continue
            if (label := questions[name].label(word)) is None:
                raise InputError(
                    f"{where}: {quoted(word)} is not a label for {quoted(name)}. Use one of "
                    f"{questions[name].label_choices}."
                )
            if known_bad and (label.verdict != "fail" or label.other):
                raise InputError(
                    f"{where}: a known-bad case must be labelled fail, and {quoted(word)} is not. "
                    "Move it to cases.jsonl."
                )


def case_of(
    raw: dict[str, Any],
    folder: Path,
    where: str,
    questions: Mapping[str, Question],
    *,
    known_bad: bool = False,
) -> Case:
    """Not yet `labelled`."""
    line = checked(CaseLine, raw, where)
    if not line.id:
        raise InputError(f"{where}: the id is empty. Give each case its own.")
    near = [key for key in raw if key.strip().lower() in ("label", "labels")]
    if near and "labels" not in raw:
        raise InputError(
            f'{where}: {quoted(near[0])} is not read. Write "labels": {{"<question>": "fail"}}.'
        )
    state = _state(line, folder, where)
    known_bad = known_bad or line.origin == "known_bad"
    _require_labels(line, questions, where, known_bad=known_bad)
    is_link = isinstance(line.url, str) and line.url.startswith(("https://", "http://"))
    return Case(
        id=line.id,
        state=state,
        state_hash=check_state(state, where),
        group=line.group or None,
        split=line.split,
        origin="known_bad" if known_bad else line.origin or "sampled",
        own_tags=tuple(line.tags or ()),
        written=line.labels or {},
        slips=_slips(raw),
        url=line.url if is_link else None,
    )


def _is_repeat(first: Case, second: Case) -> bool:
    return first.state_hash == second.state_hash and first.is_known_bad == second.is_known_bad


def _merged(first: Case, second: Case) -> Case:
    """Joins two lines of one case, as git's union merge leaves them. Neither loses a label."""
    written = {
        name: [
            *(own := first.written.get(name, ())),
            *(o for o in second.written.get(name, ()) if o not in own),
        ]
        for name in {**first.written, **second.written}
    }
    return replace(
        first,
        group=first.group or second.group,
        split=min(filter(None, (first.split, second.split)), default=None),
        origin=min(first.origin, second.origin),
        own_tags=tuple(dict.fromkeys((*first.own_tags, *second.own_tags))),
        written=written,
    )


def _written_cases(
    folder: Path, questions: Mapping[str, Question], notes: list[Reason]
) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    places: dict[str, str] = {}
    for path in (folder / "cases.jsonl", folder / "known-bad.jsonl"):
        is_known_bad = path.name != "cases.jsonl"
        for number, raw in read_records(path) if path.exists() or not is_known_bad else ():
            where = f"{path}, line {number}"
            case = case_of(raw, folder, where, questions, known_bad=is_known_bad)
            if (twin := cases.get(case.id)) and _is_repeat(twin, case):
                message = (
                    f"{where} repeats {quoted(case.id)}, "
                    "so both lines are read as one case. Keep one."
                )
                notes.append(Reason("duplicate_rows", message))
                case = _merged(twin, case)
            elif twin:
                raise InputError(
                    f"{where}: the id {quoted(case.id)} is also at {places[case.id]}. Rename one."
                )
            own = case.labelled(questions, {}) if case.is_known_bad else None
            if own and not (own.labels or own.unasked):
                raise InputError(
                    f"{where}: a known-bad case needs a fail label for one of {listed(questions)}."
                )
            cases[case.id] = case
            places[case.id] = where
    return cases


def read_cases(
    folder: Path, questions: Mapping[str, Question], labels: LabelFiles, notes: list[Reason]
) -> list[Case]:
    """Sorted by id. A change that two branches both added is one case."""
    cases = _written_cases(folder, questions, notes)
    states = {case.state_hash for case in cases.values()}
    for where, raw in (line for path in parts_in(folder / "cases") for line in read_log(path, [])):
        if (case := case_of(raw, folder, where, questions)).state_hash not in states:
            if (name := free_id(case.id, case.state_hash, cases)) != case.id:
                case = replace(case, id=name)
            cases[case.id] = case
            states.add(case.state_hash)
    return [
        case.labelled(questions, {} if case.is_known_bad else labels.of(case.state_hash))
        for _, case in sorted(cases.items())
    ]


def free_id(wanted: str, state_hash: str, taken: Collection[str]) -> str:
    name = wanted.strip()
    return name if name and name not in taken else f"{name}-{state_hash[:8]}"
