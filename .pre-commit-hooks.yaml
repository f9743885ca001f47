- id: workflow-compatibility
  name: Open workflow runs still replay
  description: Stops a commit that adds, removes or moves a DBOS or Temporal command with no patch.
  language: python
  entry: harvest-verify diff
  args: [HEAD, --fail-on, breaking]
  pass_filenames: false
  always_run: true
