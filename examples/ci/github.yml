# Save as .github/workflows/patchwall.yml, and put your copy of Patchwall in place of OWNER/patchwall.
name: Patchwall
on: pull_request

permissions:
  contents: read
  security-events: write # for the SARIF upload alone
  actions: read # for the SARIF upload in a private repository

jobs:
  verify:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: patchwall
        uses: OWNER/patchwall@main
        with:
          arguments: |
            --label=agent=${{ github.event.pull_request.user.login }}
      - if: ${{ !cancelled() && steps.patchwall.outputs.reports }}
        uses: actions/upload-artifact@v4
        with:
          name: patchwall
          path: ${{ steps.patchwall.outputs.reports }}
      - if: ${{ !cancelled() && steps.patchwall.outputs.reports }}
        continue-on-error: true # a private repository needs Code Security, and a fork's token cannot write
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.patchwall.outputs.reports }}/report.sarif
