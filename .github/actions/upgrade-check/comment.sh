#!/usr/bin/env bash
# Edits the comment of an earlier run, or makes the first.
set -euo pipefail
issues="repos/$GITHUB_REPOSITORY/issues" body="body=@$RUNNER_TEMP/upgrade-check.md"
ours='.[] | select(.user.type == "Bot" and (.body | startswith("<!-- upgrade-check:check -->"))) | .id'
id=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours" | tail -n 1)
if [ -n "$id" ]; then
  gh api --silent --method PATCH "$issues/comments/$id" --field "$body"
else
  gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "$body"
fi
