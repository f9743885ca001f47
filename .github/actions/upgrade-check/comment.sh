#!/usr/bin/env bash
# Edits the comment that this job made at an earlier push, or makes the first.
set -uo pipefail
issues="repos/$GITHUB_REPOSITORY/issues" body="$RUNNER_TEMP/upgrade-check-comment.md"
job=$(printf '%s\n' "${GITHUB_WORKFLOW:-}" "${GITHUB_JOB:-}" "${GITHUB_ACTION:-}" "${WHICH_CHECK:-}" | cksum | cut -d' ' -f1)
export MARK="<!-- upgrade-check:job $job -->"
{ cat "$RUNNER_TEMP/upgrade-check.md" && printf '\n%s\n' "$MARK"; } >"$body" || exit 1

# A person's token has a login. An app's, such as the job's own, has none.
LOGIN=$(gh api user --jq .login 2>/dev/null) || LOGIN=
export LOGIN
# Each of ours, after "own", or after "unclaimed" if it names no job.
ours='.[] | select(if env.LOGIN == "" then .user.type == "Bot" else .user.login == env.LOGIN end)
  | select(.body | startswith("<!-- upgrade-check:check -->"))
  | if (.body | contains(env.MARK)) then "own \(.id)"
    elif (.body | contains("<!-- upgrade-check:job ")) then empty else "unclaimed \(.id)" end'

post() {
  local found
  found=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours") || return
  found=$(grep '^own ' <<<"$found" || echo "$found")
  if [ -n "$found" ]; then
    gh api --silent --method PATCH "$issues/comments/${found##* }" --field "body=@$body"
  else
    gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
  fi
}

failure=$(post 2>&1) && exit 0
if [[ $failure == *"HTTP 403"* ]]; then
  echo "::warning title=upgrade-check::This token may not comment, as on a fork's or Dependabot's pull request. The report is in the job's summary."
else
  echo "$failure" >&2
  exit 1
fi
