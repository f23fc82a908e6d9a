"""Adds questions to a suite's files, and leaves all that they hold as it is."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.json import json_line
from jevcal.base.files.storage import replace_file
from jevcal.base.text_files import parse_toml, read_settings, read_text
from jevcal.model.rule_names import RETIRED_RULE
from jevcal.suite.suite import Suite, editing


def question_table(name: str, settings: Mapping[str, Any]) -> str:
    return "\n" + tomlkit.dumps({"questions": {name: settings}})


def add_questions(
    folder: Path,
    tables: Mapping[str, Mapping[str, Any]],
    known_bad: Iterable[Mapping[str, Any]] = (),
) -> None:
    with editing(folder):
        suite = Suite(folder)
        path = suite.setup.path
        for name in tables.keys() & suite.questions.keys():
            raise InputError(
                f"{path}: already has a question {quoted(name)}, which was left alone."
            )
        # A new question follows the rule of the others, where they agree.
        rules = {each.rule for each in suite.config.questions.values()}
        shared = (
            {"rule": rules.pop()} if len(rules) == 1 and not rules & {None, RETIRED_RULE} else {}
        )
        text = read_settings(path).rstrip("\r\n") + "\n"
        text += "".join(question_table(name, {**own, **shared}) for name, own in tables.items())
        parse_toml(text, path)
        taken = {case.id for case in suite.cases}
        if lines := [json_line(case) for case in known_bad if case["id"] not in taken]:
            file = folder / "known-bad.jsonl"
            before = read_text(file).rstrip("\r\n") if file.exists() else ""
            replace_file(file, (before and before + "\n") + "".join(lines))
        replace_file(path, text)
