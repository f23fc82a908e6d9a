# Only wakes jevcal-rerun.yml, since under this event a fork's token can't run the gate again.
name: jevcal review
on:
  pull_request_review:
    types: [submitted, dismissed]
permissions: {}
jobs:
  reviewed:
    if: github.event.review.state != 'commented'
    runs-on: ubuntu-latest
    steps:
      - run: echo "The workflow jevcal rerun takes it from here."
