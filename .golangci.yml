version: "2"
run:
  allow-parallel-runners: true
formatters:
  enable: [gofmt, goimports]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoglobals
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    depguard:
      rules:
        placeholder:
          deny:
            - pkg: io/ioutil
              desc: deprecated
  exclusions:
    presets: [std-error-handling]
