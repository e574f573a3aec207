version: "2"

run:
  build-tags: [remake]

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocritic:
      disabled-checks: [appendAssign, badCall]
    gocyclo:
      min-complexity: 25
    misspell:
      ignore-rules: [cancelled]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    testifylint:
      # JSONEq rounds large numbers and overlooks the order of members, and clients see both.
      disable: [encoded-compare]
    staticcheck:
      dot-import-whitelist: [github.com/actord/actord/internal/enginetest]
    # Each package may import only the packages of this module that it lists,
    # all of which come before it here.
    depguard:
      rules:
        app:
          files: ["${base-path}/app/*.go", "!$test"]
          list-mode: strict # guests get nothing else
          allow: [$gostd]
        codec:
          files: ["${base-path}/internal/codec/*.go", "!$test"]
          list-mode: strict # guests get nothing else
          allow: [$gostd, github.com/actord/actord/app]
        sdk:
          files: ["${base-path}/sdk/*.go", "!$test"]
          list-mode: strict # guests get nothing else
          allow: [$gostd, github.com/actord/actord/app, github.com/actord/actord/internal/codec]
        client:
          files: ["${base-path}/client/*.go", "!$test"]
          list-mode: lax
          deny: &others [{pkg: github.com/actord/actord/}]
          allow:
            - github.com/actord/actord/app
        clock:
          files: ["${base-path}/internal/clock/*.go", "!$test"]
          list-mode: lax
          deny: *others
        observe:
          files: ["${base-path}/internal/observe/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
        catalog:
          files: ["${base-path}/internal/catalog/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
        actor:
          files: ["${base-path}/actor/*.go", "!$test"]
          list-mode: lax
          deny: *others
        system:
          files: ["${base-path}/internal/cmem/*.go", "${base-path}/internal/filesync/*.go", "!$test"]
          list-mode: lax
          deny: *others
        sqlitewriter:
          files: ["${base-path}/sqlitewriter/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/cmem
            - github.com/actord/actord/internal/filesync
        wasmhost:
          files: ["${base-path}/wasmhost/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
        store:
          files: ["${base-path}/internal/store/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
            - github.com/actord/actord/sqlitewriter
        shard:
          files: ["${base-path}/shard/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/panics
            - github.com/actord/actord/internal/observe
            - github.com/actord/actord/app
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/actor
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/store
        readmodel:
          files: ["${base-path}/internal/readmodel/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/panics
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/store
            - github.com/actord/actord/shard
        reactions:
          files: ["${base-path}/reactions/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/panics
            - github.com/actord/actord/internal/observe
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/internal/store
            - github.com/actord/actord/shard
            - github.com/actord/actord/internal/readmodel
        node:
          files: ["${base-path}/internal/node/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/observe
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/wasmhost
            - github.com/actord/actord/internal/store
            - github.com/actord/actord/shard
            - github.com/actord/actord/internal/readmodel
            - github.com/actord/actord/reactions
        openapi:
          files: ["${base-path}/internal/openapi/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
            - github.com/actord/actord/internal/catalog
        gateway:
          files: ["${base-path}/internal/gateway/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/panics
            - github.com/actord/actord/internal/observe
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/internal/store
            - github.com/actord/actord/shard
            - github.com/actord/actord/internal/readmodel
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/node
            - github.com/actord/actord/internal/openapi
        cluster:
          files: ["${base-path}/internal/cluster/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/panics
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/store
            - github.com/actord/actord/shard
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/node
        telemetry:
          files: ["${base-path}/internal/telemetry/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
            - github.com/actord/actord/internal/observe
            - github.com/actord/actord/internal/node
        console:
          files: ["${base-path}/internal/console/*.go", "!$test"]
          list-mode: lax
          deny: *others
        server:
          files: ["${base-path}/server/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/cluster
            - github.com/actord/actord/internal/console
            - github.com/actord/actord/internal/telemetry
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/node
            - github.com/actord/actord/internal/gateway
        build:
          files: ["${base-path}/internal/build/*.go", "!$test"]
          list-mode: lax
          deny: *others
        scaffold:
          files: ["${base-path}/internal/scaffold/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
        released:
          files: ["${base-path}/internal/released/*.go", "!$test"]
          list-mode: lax
          deny: *others
        rig:
          files: ["${base-path}/internal/rig/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/clock
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/wasmhost
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/node
            - github.com/actord/actord/internal/gateway
            - github.com/actord/actord/internal/build
        apptest:
          files: ["${base-path}/apptest/*.go", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/catalog
            - github.com/actord/actord/app
            - github.com/actord/actord/internal/codec
            - github.com/actord/actord/sdk
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/node
            - github.com/actord/actord/internal/rig
        examples:
          files: ["${base-path}/examples/**", "!${base-path}/examples/booking/web/**", "!$test"]
          list-mode: lax
          deny: *others
          allow: [github.com/actord/actord/sdk]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Examples are programs to read, and explain themselves.
      - path: ^(examples|internal/fixture)/
        text: "^exported:"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/actord/actord]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
