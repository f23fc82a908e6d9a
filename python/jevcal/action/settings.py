"""The Action's inputs, and what GitHub says about the run."""

import os
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator

from jevcal.base.files.json import parse_json
from jevcal.base.files.models import checked
from jevcal.base.hashing import content_hash
from jevcal.base.text_files import decode, read_bytes

PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")


class ActionSettings(BaseModel):
    suite: str = Field(alias="JEVCAL_SUITE")
    escalation: Literal["fail", "flag"] = Field(alias="JEVCAL_ESCALATION")
    reveal: bool = Field(alias="JEVCAL_REVEAL")
    comment: bool = Field(alias="JEVCAL_COMMENT")
    max_age_days: float = Field(alias="JEVCAL_MAX_AGE_DAYS", gt=0)
    max_cost: float | None = Field(None, alias="JEVCAL_MAX_COST", ge=0)
    model: str | None = Field(None, alias="JEVCAL_MODEL")
    base_branches: list[str] = Field([], alias="JEVCAL_BASE_BRANCHES")
    self_override: bool = Field(False, alias="JEVCAL_SELF_OVERRIDE")
    gate_workflow: str = Field("", alias="JEVCAL_GATE_WORKFLOW")
    token: str = Field("", alias="JEVCAL_GITHUB_TOKEN", repr=False)
    on_approval: Literal["approve", "squash", "merge", "rebase"] | None = Field(
        None, alias="JEVCAL_ON_APPROVAL"
    )
    app_token: str = Field("", alias="JEVCAL_APP_TOKEN", repr=False)
    # Set for the step that `on_approval` switches on.
    is_approved: bool = Field(False, alias="JEVCAL_APPROVED")
    scratch: Path = Field(alias="JEVCAL_SCRATCH")
    # Set for the step that takes an approval back, where its entry could not be uploaded.
    upload_failed: bool = Field(False, alias="JEVCAL_UPLOAD_FAILED")

    attempt: int = Field(1, alias="GITHUB_RUN_ATTEMPT")
    event_name: str = Field(alias="GITHUB_EVENT_NAME")
    event_path: Path = Field(alias="GITHUB_EVENT_PATH")
    repository: str = Field(alias="GITHUB_REPOSITORY")
    commit: str = Field(alias="GITHUB_SHA")
    branch: str = Field("", alias="GITHUB_REF_NAME")
    workflow: str = Field("", alias="GITHUB_WORKFLOW_REF")
    api_url: str = Field(alias="GITHUB_API_URL")
    workspace: Path = Field(alias="GITHUB_WORKSPACE")
    output: Path = Field(alias="GITHUB_OUTPUT")
    summary: Path = Field(alias="GITHUB_STEP_SUMMARY")

    @field_validator("suite")
    @classmethod
    def _inside_the_repository(cls, given: str) -> str:
        path = PurePosixPath(given.strip())
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError("must be a folder inside the repository, such as grader")
        return str(path)

    @field_validator("base_branches", mode="before")
    @classmethod
    def _names(cls, given: str) -> list[str]:
        return given.replace(",", " ").split()

    @classmethod
    def from_environment(cls) -> Self:
        """An input or a secret that isn't set arrives empty."""
        given = {name: value for name, value in os.environ.items() if value.strip()}
        return checked(cls, given, "the Action's inputs")

    @property
    def suite_tag(self) -> str:
        """Tells apart the comments and artifacts of a repository's suites."""
        return f"jevcal-{content_hash(self.suite)[:8]}"

    @property
    def journal(self) -> Path:
        """The file with this job's journal entry, which becomes its artifact."""
        return self.scratch / "journal.jsonl"

    @property
    def gate_workflow_path(self) -> str:
        """The file of the workflow that grades, which is this job's own unless another is named."""
        if self.gate_workflow:
            return f".github/workflows/{PurePosixPath(self.gate_workflow).name}"
        return self.workflow.removeprefix(f"{self.repository}/").partition("@")[0]

    def event(self) -> Any:
        name = str(self.event_path)
        return parse_json(decode(read_bytes(self.event_path), name), name)
