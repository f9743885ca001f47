name: upgrade-check
description: Check the runs in flight, write the job summary, and keep one pull request comment up to date.
inputs:
  worker:
    description: The command that starts the worker, one to a line if there are several. Default is [tool.upgrade-check].
  app:
    description: In place of worker, the application as a module or module:attribute.
  baseline-ref:
    description: The git ref that is deployed now.
  baseline-build:
    description: The build that its runs are assigned to.
  arguments:
    description: Further arguments, with one flag and its value to a line.
  working-directory:
    description: The folder that the application imports from.
    default: .
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: Needs the pull-requests write permission.
    default: ${{ github.token }}
outputs:
  report:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.report }}
runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/upgrade-check-cache
        key: upgrade-check-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
        restore-keys: upgrade-check-${{ github.job }}-${{ strategy.job-index }}-
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"
      env:
        WORKER: ${{ inputs.worker }}
        APP: ${{ inputs.app }}
        BASELINE_REF: ${{ inputs.baseline-ref }}
        BASELINE_BUILD: ${{ inputs.baseline-build }}
        ARGUMENTS: ${{ inputs.arguments }}
    - if: ${{ !cancelled() && steps.cache.outputs.cache-hit != 'true' }} # whatever the verdict
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/upgrade-check-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/comment.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        WHICH_CHECK: ${{ strategy.job-index }} ${{ inputs.app }}${{ inputs.worker }} ${{ inputs.working-directory }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
