"""Packs a suite's finished run logs and its journal, and unpacks them."""

from pathlib import Path

from jevcal.base.files.storage import locked
from jevcal.base.reasons import Reason
from jevcal.gate.collecting import pack_journal
from jevcal.labelling.suite_results import Packed
from jevcal.model.config import config_path
from jevcal.model.read_options import PathLike
from jevcal.suite.journal import Journal
from jevcal.suite.runs.files import files_of, lock_path, log_paths
from jevcal.suite.runs.packing import convert_log
from jevcal.suite.suite import Suite


def pack(suite: PathLike, *, unpack: bool = False) -> Packed:
    """Compresses the `suite`'s finished run logs and its journal, with nothing lost.

    With `unpack`, it restores them. Every command reads both forms, and `run` can add to either.
    """
    folder = Path(suite)
    config_path(folder)
    notes = []
    with locked(lock_path(folder), wait=0, busy="`jevcal run` is writing here"):
        # The drafts of a `pack` that was killed.
        for draft in (folder / "runs").rglob(".*.tmp"):
            draft.unlink()
        paths = log_paths(folder)
        is_open = paths and not unpack and any(file.exists() for file in files_of(paths[-1]))
        if is_open and not Suite(folder).logs.coverage(paths[-1]).complete:
            message = f"Run {paths.pop().stem} is unfinished, and stays as it is. Resume it first."
            notes.append(Reason.note(message))
        done = [convert_log(file, unpack=unpack) for path in paths for file in files_of(path)]
    if unpack:
        done += Journal(folder).unpack()
    else:
        done += pack_journal(folder)
    return Packed(
        source=str(folder),
        unpacked=unpack,
        files=tuple(filter(None, done)),
        notes=tuple(notes),
    )
