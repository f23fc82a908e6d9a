"""A file that changes its ending or becomes executable is approved only if it is shown whole."""

import pytest

import jevcal
from support import Git

LONG = "".join(f"run step {number}\n" for number in range(30))
SHORT = "run the first step\nrun the second step\nrun the third step\n"


@pytest.mark.parametrize(
    ("content", "name", "edit", "is_executable", "is_approved"),
    [
        (LONG, "job.sh", "", False, False),
        (LONG, "job.sh", "set -e\n", False, False),
        (LONG, "job.md", "", False, False),
        (LONG, "job.txt", "", True, False),
        (LONG, "job.txt", "set -e\n", True, False),
        (LONG, "other.txt", "set -e\n", False, True),
        (SHORT, "job.sh", "set -e\n", True, True),
        (SHORT.rstrip(), "job.sh", "set -e\n", False, True),
        (SHORT + "run one more\n", "job.sh", "set -e\n", False, False),
    ],
)
def test_a_file_of_a_new_kind(
    certified, server, tmp_path, content, name, edit, is_executable, is_approved
):
    git = Git(tmp_path / "repository")
    git.commit("Start", {"job.txt": content})
    (git.path / "job.txt").unlink()
    (git.path / name).write_text(edit + content)
    (git.path / name).chmod(0o755 if is_executable else 0o644)
    git.commit("Change its kind")
    change = "good idea\n\n" + git("diff", "--find-renames", "HEAD~", "HEAD") + "\n"
    assert "new file mode" not in change
    found = jevcal.grade(certified, change, base_url=server.url)
    assert (found.verdict, found.approved) == ("pass", is_approved)
    assert any("did not see all of it" in note.message for note in found.notes) != is_approved
