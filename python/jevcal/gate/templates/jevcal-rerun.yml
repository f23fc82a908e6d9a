# Runs the gate again after a review or an override. The gate then looks either up for itself.
name: jevcal rerun
on:
  # Nothing of the other run is used but the id of its commit.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [jevcal review]
    types: [completed]
  issue_comment:
    types: [created]
permissions: {}
jobs:
  rerun:
    if: >-
      github.event.workflow_run.conclusion == 'success' ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/jevcal override'))
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: read, actions: write}
    steps:
      - uses: OWNER/jevcal@COMMIT
        with:
          suite: grader
          gate-workflow: jevcal-gate.yml
