version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 120
      shorten-comments: false
      reformat-tags: false

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert, unparam, usetesting]
  settings:
    # Imports run one way: cmd -> the fronts -> render -> host -> config, and all of those -> the top-level packages.
    # Each rule lists what a package may import of snail.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${base-path}/addon/**", "${base-path}/bridge/**", "!$test"]
          deny: [{ pkg: snail/, desc: "addon and bridge import no other snail package" }]
        transfer:
          list-mode: lax
          files: ["${base-path}/transfer/**", "${base-path}/tunnel/**", "!$test"]
          allow: [snail/bridge]
          deny: [{ pkg: snail/, desc: "transfer and tunnel import only bridge" }]
        no-ssh:
          files: ["${base-path}/bridge/**", "${base-path}/transfer/**"]
          deny:
            - { pkg: golang.org/x/crypto/ssh, desc: "bridge and transfer are handed a stream, and know nothing of SSH" }
            - { pkg: github.com/pkg/sftp, desc: "bridge and transfer are handed a stream, and know nothing of SSH" }
        top-level-tests:
          files: ["${base-path}/addon/**", "${base-path}/bridge/**", "${base-path}/transfer/**", "${base-path}/tunnel/**"]
          deny: [{ pkg: snail/internal, desc: "top-level packages do not import internal, even in tests" }]
        internal-leaves:
          list-mode: lax
          files: ["${base-path}/internal/blend/**", "${base-path}/internal/config/**", "${base-path}/internal/version/**", "!$test"]
          allow: [snail/addon, snail/bridge]
          deny: [{ pkg: snail/, desc: "blend, config and version import nothing of internal" }]
        settings:
          list-mode: lax
          files: ["${base-path}/internal/environment/**", "${base-path}/internal/install/**", "${base-path}/internal/keys/**", "!$test"]
          allow: [snail/bridge, snail/internal/config]
          deny: [{ pkg: snail/, desc: "environment, install and keys reach no host" }]
        host:
          list-mode: lax
          files: ["${base-path}/internal/host/**", "!$test"]
          allow: [snail/addon, snail/bridge, snail/transfer, snail/tunnel, snail/internal/config, snail/internal/ledger, snail/internal/version]
          deny: [{ pkg: snail/, desc: "host knows nothing of render or the fronts" }]
        render:
          list-mode: lax
          files: ["${base-path}/internal/render/**", "!$test"]
          allow: [snail/addon, snail/bridge, snail/transfer, snail/tunnel, snail/internal/blend, snail/internal/config, snail/internal/host, snail/internal/ledger, snail/internal/render, snail/internal/version]
          deny: [{ pkg: snail/, desc: "render knows nothing of the fronts" }]
        decisions:
          files: ["${base-path}/internal/render/plan/**", "${base-path}/internal/render/schedule/**", "!$test"]
          deny:
            - { pkg: os, desc: "the planner and the scheduler do no I/O" }
            - { pkg: time, desc: "the planner and the scheduler read no clock" }
            - { pkg: snail/internal/host, desc: "the planner and the scheduler reach no host" }
        assets:
          list-mode: lax
          files: ["${base-path}/internal/assets/**", "!$test"]
          allow: [snail/bridge, snail/transfer, snail/internal/assets, snail/internal/blend, snail/internal/config, snail/internal/host, snail/internal/render, snail/internal/version]
          deny: [{ pkg: snail/, desc: "assets knows nothing of the fronts" }]
        daemon:
          list-mode: lax
          files: ["${base-path}/internal/daemon/**", "!$test"]
          allow: [snail/bridge, snail/tunnel, snail/internal/cmdline, snail/internal/config, snail/internal/host, snail/internal/render, snail/internal/version]
          deny: [{ pkg: snail/, desc: "the daemon keeps logins and follows jobs, and serves no front" }]
        tools:
          list-mode: lax
          files: ["${base-path}/internal/tools/**", "!$test"]
          allow: [snail/addon, snail/bridge, snail/transfer, snail/tunnel, snail/internal/assets, snail/internal/cmdline, snail/internal/config, snail/internal/host, snail/internal/render, snail/internal/version]
          deny: [{ pkg: snail/, desc: "web serves tools, never the reverse" }]
        panel:
          list-mode: lax
          files: ["${base-path}/internal/panel/**", "!$test"]
          allow: [snail/bridge, snail/internal/cmdline, snail/internal/config, snail/internal/host, snail/internal/render]
          deny: [{ pkg: snail/, desc: "the panel is a front beside tools and web" }]
        fronts:
          files: ["${base-path}/cmd/**", "${base-path}/internal/**", "!$test"]
          deny: [{ pkg: snail/integration, desc: "the binary links no test rig" }]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of `(.*\.Close|fmt\.Fprint(f|ln)?)` is not checked'
