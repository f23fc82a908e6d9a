# Grades each pull request. Make the job `grade` a required check.
name: jevcal gate
on:
  # This event gives a fork's pull request the key too. That is safe only while no step checks
  # out or runs the pull request's files: jevcal reads its commits as text.
  pull_request_target: # zizmor: ignore[dangerous-triggers]
    types: [opened, synchronize, reopened, edited, ready_for_review]
  merge_group:
permissions: {}
concurrency:
  group: jevcal-gate-${{ github.event.number || github.ref }}
  cancel-in-progress: false
jobs:
  # Give this job no `if`: a skipped job satisfies a required check.
  grade:
    runs-on: ubuntu-latest
    environment: ${{ github.event.number && vars.JEVCAL_ON_APPROVAL && 'jevcal' || '' }}
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true # to fetch the pull request's commits
      - id: app
        if: github.event.number && vars.JEVCAL_ON_APPROVAL
        continue-on-error: true # with no token, the change is still graded
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.JEVCAL_APP_CLIENT_ID }}
          private-key: ${{ secrets.JEVCAL_APP_KEY }}
          permission-contents: write
          permission-pull-requests: write
      - uses: OWNER/jevcal@COMMIT
        with:
          suite: grader
          # Off until you set this variable: to approve, or to squash, merge or rebase.
          on-approval: ${{ vars.JEVCAL_ON_APPROVAL }}
          app-token: ${{ steps.app.outputs.token }}
        env:
          TYPESAFE_API_KEY: ${{ secrets.TYPESAFE_API_KEY }}
          TYPESAFE_BASE_URL: ${{ vars.TYPESAFE_BASE_URL }}
