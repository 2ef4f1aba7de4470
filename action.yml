name: Patchwall
description: Verify a pull request in a sandbox, and report the verdict with its evidence.
branding: {icon: shield, color: green}

inputs:
  base:
    description: The commit that the change is made on. On a pull request's merge commit, its first parent.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  head:
    description: The commit to verify.
    default: HEAD
  repo:
    description: The folder of the checkout, or of a project inside it.
    default: .
  claim:
    description: What the change does. Without one, its commit messages.
    default: ${{ github.event.pull_request.title }}
  arguments:
    description: Further arguments of `patchwall verify`, one on each line.
    default: ""
  allow-unproven:
    description: With `true`, no unproven change fails the step. To allow only some reasons, set gate.allow in patchwall.toml.
    default: "false"

outputs:
  outcome:
    description: verified, unproven, rejected, error or cancelled.
    value: ${{ steps.verify.outputs.outcome }}
  reason:
    description: The verdict's reason, such as regression.
    value: ${{ steps.verify.outputs.reason }}
  id:
    description: The id of the trace.
    value: ${{ steps.verify.outputs.id }}
  reports:
    description: A folder with report.md, report.html, report.sarif and report.xml.
    value: ${{ steps.verify.outputs.reports }}

runs:
  using: composite
  steps:
    - id: verify
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_CLAIM: ${{ inputs.claim }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_ALLOW_UNPROVEN: ${{ inputs.allow-unproven }}
