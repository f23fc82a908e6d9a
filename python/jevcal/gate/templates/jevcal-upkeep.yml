# Opens the week's pull request, with the renewed suite and the audits to label.
name: jevcal upkeep
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
    inputs:
      model:
        description: Another model to try. Nothing is renewed.
permissions: {}
concurrency:
  group: jevcal-upkeep
  cancel-in-progress: false
jobs:
  upkeep:
    runs-on: ubuntu-latest
    environment: jevcal
    permissions: {contents: read, actions: read}
    steps:
      # A pull request that the workflow's own token opened would not start its checks.
      - id: app
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.JEVCAL_APP_CLIENT_ID }}
          private-key: ${{ secrets.JEVCAL_APP_KEY }}
          permission-contents: write
          permission-pull-requests: write
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          token: ${{ steps.app.outputs.token }}
          persist-credentials: true # to push the renewed suite to a branch
      - uses: OWNER/jevcal@COMMIT
        with:
          suite: grader
          model: ${{ inputs.model }}
          app-token: ${{ steps.app.outputs.token }}
        env:
          TYPESAFE_API_KEY: ${{ secrets.TYPESAFE_API_KEY }}
          TYPESAFE_BASE_URL: ${{ vars.TYPESAFE_BASE_URL }}
