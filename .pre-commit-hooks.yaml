- id: dsh-check
  name: check DSH session exports
  description: Fails on an export that is invalid or holds a secret.
  entry: git-dsh check --
  language: python
  files: (?i)(^|/)\.dsh-sessions(/|$)
  types: []
  types_or: [file, symlink]
  require_serial: true
- id: dsh-redact
  name: redact DSH session exports
  description: Removes secrets from exports, and fails so that you can stage the result.
  entry: git-dsh redact --fail-on-change --
  language: python
  files: (?i)(^|/)\.dsh-sessions(/|$)
  types: []
  types_or: [file, symlink]
  require_serial: true
