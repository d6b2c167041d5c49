version: "2"
run:
  build-tags: [claude, databases, soak]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # Closing what was only read, and cleaning up, can lose nothing. A write's Close is checked where it happens.
      exclude-functions: [(*os.File).Close, (io.Closer).Close, (io.ReadCloser).Close, (net.Conn).Close, os.Remove, os.RemoveAll, syscall.Close, golang.org/x/sys/unix.Close]
    gocritic:
      disabled-checks: [ifElseChain]
    misspell:
      ignore-rules: [mosquitto]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-strings
        - name: error-return
        - name: receiver-naming
        - name: unused-parameter
        - name: unreachable-code
        - name: var-naming
formatters:
  enable: [gofmt]
