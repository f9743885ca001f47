#!/usr/bin/env bash
# Exits as the check does. The token is not in this step, since it runs the application's code.
set -uo pipefail
export HARVEST_VERIFY_CACHE="${HARVEST_VERIFY_CACHE:-$RUNNER_TEMP/upgrade-check-cache}"
report="$RUNNER_TEMP/upgrade-check.json" comment="$RUNNER_TEMP/upgrade-check.md"
arguments=(${APP:+"--app=$APP"} ${BASELINE_REF:+"--baseline-ref=$BASELINE_REF"} ${BASELINE_BUILD:+"--baseline-build=$BASELINE_BUILD"})
while IFS= read -r line; do
  [[ "$line" =~ ^(--[a-z-]+)\ +(.+)$ ]] && line="${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
  [ -z "$line" ] || arguments+=("$line")
done <<<"${ARGUMENTS:-}"
while IFS= read -r line; do
  [ -z "$line" ] || arguments+=("--worker=$line")
done <<<"${WORKER:-}"

rm -f "$report"
# An earlier push's comment must not stand if this check ends with no report.
printf '%s\n' '<!-- upgrade-check:check -->' '## upgrade-check: INCOMPLETE' '' 'The check could not run. See the log of the job.' >"$comment"
upgrade-check "${arguments[@]}" --format=json --output="$report"
code=$?
if [ -f "$report" ]; then
  echo "report=$report" >>"$GITHUB_OUTPUT"
  upgrade-check report "$report" --format=markdown --output="$comment"
  upgrade-check report "$report" --format=github
fi
exit "$code"
