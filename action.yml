name: jevcal
description: Gates a pull request with a calibrated grader, and keeps the calibration current.

inputs:
  suite:
    description: The suite's folder in the repository.
    default: grader
  escalation:
    description: Where the gate can't decide, "fail" the job or only "flag" it.
    default: fail
  reveal:
    description: Show the grades of questions in shadow mode. Labels given after that are not blind.
    default: "false"
  comment:
    description: Keep one comment on the pull request. It also keeps the grades, without which no rerun is approved.
    default: "true"
  base-branches:
    description: Branches, beside the default one, against which a change may be approved.
    default: ""
  max-age-days:
    description: How old the calibration may be.
    default: "31"
  max-cost:
    description: The most dollars that a scheduled run may spend. Empty for no limit.
    default: "5"
  model:
    description: For a scheduled or manual run, another model to try. Nothing is renewed.
    default: ""
  self-override:
    description: Let authors with write access override the block on their own pull requests.
    default: "false"
  on-approval:
    description: >-
      What to do with a commit that the gate approves. Empty for nothing, "approve" for an approving
      review, or "squash", "merge" or "rebase" to switch on auto-merge as well.
    default: ""
  app-token:
    description: A GitHub App's token, for on-approval and for upkeep's pull request.
    default: ""
  gate-workflow:
    description: For a review or an override, the file of the workflow to run again. Empty for this one.
    default: ""
  wheel:
    description: The path or URL of a jevcal wheel to install, in place of this Action's release.
    default: ""
  wheel-sha256:
    description: That wheel's checksum. A URL, or a file in the workspace, needs one.
    default: ""
  github-token:
    description: For the comment, reviews, overrides, and collecting the journal.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail, escalate or shadow.
    value: ${{ steps.gate.outputs.verdict }}
  approved:
    description: Is "true" only if the change may merge unseen.
    # A change whose entry never reaches the journal can't be audited.
    value: ${{ steps.gate.outputs.approved == 'true' && steps.journal.outcome == 'success' }}
  mode:
    description: The strongest mode of any question on the base branch.
    value: ${{ steps.gate.outputs.mode }}
  commit:
    description: The commit that the verdict is about. Merge that commit, and no later one.
    value: ${{ steps.gate.outputs.commit }}
  reason:
    description: A reason code, where the verdict is not simply the grader's.
    value: ${{ steps.gate.outputs.reason }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false

    - id: source
      name: Install jevcal
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        WHEEL: ${{ inputs.wheel }}
        WHEEL_SHA256: ${{ inputs.wheel-sha256 }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ inputs.github-token }}
      run: |
        # This Python finds its own library unaided only in the tool cache of a hosted runner.
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/.ci/install-action"
        echo "scratch=$(mktemp -d "$RUNNER_TEMP/jevcal-XXXXXX")" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Run jevcal
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.source.outputs.libraries }}
        JEVCAL_SUITE: ${{ inputs.suite }}
        JEVCAL_ESCALATION: ${{ inputs.escalation }}
        JEVCAL_REVEAL: ${{ inputs.reveal }}
        JEVCAL_COMMENT: ${{ inputs.comment }}
        JEVCAL_BASE_BRANCHES: ${{ inputs.base-branches }}
        JEVCAL_MAX_AGE_DAYS: ${{ inputs.max-age-days }}
        JEVCAL_MAX_COST: ${{ inputs.max-cost }}
        JEVCAL_SELF_OVERRIDE: ${{ inputs.self-override }}
        JEVCAL_GATE_WORKFLOW: ${{ inputs.gate-workflow }}
        JEVCAL_APP_TOKEN: ${{ inputs.app-token }}
        JEVCAL_MODEL: ${{ inputs.model }}
        JEVCAL_GITHUB_TOKEN: ${{ inputs.github-token }}
        JEVCAL_SCRATCH: ${{ steps.source.outputs.scratch }}
      # With -I, no file of the pull request can be imported in jevcal's place.
      run: '"$RUNNER_TEMP/jevcal-env/bin/python" -I -m jevcal.action'

    - id: journal
      if: always() && steps.gate.outputs.journal != ''
      # A full quota, or Enterprise Server, costs the approval and not the verdict.
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        # Upkeep asks for the artifacts by this name.
        name: ${{ steps.gate.outputs.tag }}-journal
        path: ${{ steps.gate.outputs.journal }}
        if-no-files-found: error

    - name: Take the approval back
      if: steps.gate.outputs.approved == 'true' && steps.journal.outcome != 'success'
      # This only corrects the comment and the summary. The output `approved` is false already.
      continue-on-error: true
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.source.outputs.libraries }}
        JEVCAL_SUITE: ${{ inputs.suite }}
        JEVCAL_ESCALATION: ${{ inputs.escalation }}
        JEVCAL_REVEAL: ${{ inputs.reveal }}
        JEVCAL_COMMENT: ${{ inputs.comment }}
        JEVCAL_BASE_BRANCHES: ${{ inputs.base-branches }}
        JEVCAL_MAX_AGE_DAYS: ${{ inputs.max-age-days }}
        JEVCAL_SELF_OVERRIDE: ${{ inputs.self-override }}
        JEVCAL_GITHUB_TOKEN: ${{ inputs.github-token }}
        JEVCAL_SCRATCH: ${{ steps.source.outputs.scratch }}/again
        JEVCAL_UPLOAD_FAILED: "true"
      run: '"$RUNNER_TEMP/jevcal-env/bin/python" -I -m jevcal.action'

    - name: Approve the graded commit, or withdraw an earlier approval
      if: always() && inputs.on-approval != ''
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.source.outputs.libraries }}
        JEVCAL_SUITE: ${{ inputs.suite }}
        JEVCAL_ON_APPROVAL: ${{ inputs.on-approval }}
        JEVCAL_APPROVED: ${{ steps.gate.outputs.approved == 'true' && steps.journal.outcome == 'success' }}
        JEVCAL_APP_TOKEN: ${{ inputs.app-token }}
        JEVCAL_ESCALATION: ${{ inputs.escalation }}
        JEVCAL_REVEAL: ${{ inputs.reveal }}
        JEVCAL_COMMENT: ${{ inputs.comment }}
        JEVCAL_MAX_AGE_DAYS: ${{ inputs.max-age-days }}
        JEVCAL_GITHUB_TOKEN: ${{ inputs.github-token }}
        JEVCAL_SCRATCH: ${{ steps.source.outputs.scratch }}
      run: '"$RUNNER_TEMP/jevcal-env/bin/python" -I -m jevcal.action'

    - if: always() && steps.gate.outputs.renewed != ''
      # A full quota, or Enterprise Server, must not fail a job that passed.
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.gate.outputs.tag }}-renewed-${{ github.run_attempt }}
        path: ${{ steps.gate.outputs.renewed }}
