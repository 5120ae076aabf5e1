version: "2"
linters:
  default: standard
  exclusions:
    rules:
      # A failed print to a terminal or a buffer leaves nothing to do.
      - linters: [errcheck]
        text: "fmt.Fprint"
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
