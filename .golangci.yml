version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, lll, misspell, nilerr, revive, unconvert, usestdlibvars]
  settings:
    lll: {line-length: 140}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/krm-harness/krm-harness]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
