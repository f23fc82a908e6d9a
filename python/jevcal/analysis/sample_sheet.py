"""Draws a table's cases at random, as a sheet to label. The sheet shows no grade."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jevcal.analysis.populations import Population
from jevcal.base.errors import printable
from jevcal.base.files.csv import csv_text
from jevcal.model.dataset import Dataset
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.stats.arrays import Flags
from jevcal.stats.split import lottery

_LONGEST_CELL = 32_000


class SampleSheet(NamedTuple):
    csv: str
    # How many of its cases have a label to fill in.
    drawn: int


def _text_of(state: str) -> str:
    text = printable(mask_credentials(state), keep="\n\t")
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}\n[Cut to fit a cell.]"


def sample_sheet(
    dataset: Dataset,
    populations: Mapping[str, Population],
    in_label_file: Mapping[str, Flags],
    limit: int,
    seed: int,
) -> SampleSheet:
    """Draw up to `limit` cases that lack a label, in random order, so any first part is a sample.

    The labels of an earlier sheet follow them, since `--labels` reads only one file.
    """
    lacks = {name: np.zeros(len(dataset.cases), np.bool_) for name in populations}
    earlier = []
    for name, cases in populations.items():
        rows = dataset.by_question[name].rows[cases.rows]
        lacks[name][rows[~cases.labelled]] = True
        labels = dataset.labels.counted(name)
        kept = np.isin(labels["case"].to_numpy(), rows[cases.labelled & in_label_file[name]])
        given = labels.filter(kept).select("case", "verdict", "reason").iter_rows()
        earlier += [(case, name, verdict, reason) for case, verdict, reason in given]
    order = np.argsort(lottery(dataset.cases["id"], seed))
    drawn = order[np.any(list(lacks.values()), axis=0)[order]][:limit].tolist()
    blank = [(case, name, "", "") for case in drawn for name in populations if lacks[name][case]]
    header = ["case_id", "question", "label", "reason", *["text"] * bool(dataset.states)]
    lines = []
    for case, *cells in (*blank, *earlier):
        case_id = dataset.labels.ids[case]
        text = [_text_of(dataset.states.get(case_id, ""))] if dataset.states else []
        lines.append([case_id, *cells, *text])
    # The mark makes Excel read the file as UTF-8.
    return SampleSheet("\ufeff" + csv_text(header, lines), len(drawn))
