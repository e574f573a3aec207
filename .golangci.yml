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
      # require must not be called off the test's goroutine, which the linter cannot always tell.
      disable: [encoded-compare, require-error]
    staticcheck:
      dot-import-whitelist: [github.com/actord/actord/internal/testkit/enginetest]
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
        base:
          files:
            - ${base-path}/internal/base/**
            - ${base-path}/actor/*.go
            - ${base-path}/client/*.go
            - ${base-path}/internal/tools/**
            - ${base-path}/internal/storage/files/*.go
            - ${base-path}/internal/storage/cmem/*.go
            - ${base-path}/internal/edge/console/*.go
            - ${base-path}/internal/testkit/released/*.go
            - "!$test"
            - "!**/testdata/**"
            - "!**/template/**"
          list-mode: lax
          deny: &others [{pkg: github.com/actord/actord/}]
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
        wasmhost:
          files:
            - ${base-path}/wasmhost/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
        sqlitewriter:
          files:
            - ${base-path}/sqlitewriter/*.go
            - ${base-path}/internal/storage/journal/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/internal/storage/cmem
            - github.com/actord/actord/internal/storage/files
        store:
          files:
            - ${base-path}/internal/storage/store/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/sqlitewriter
        catalog:
          files:
            - ${base-path}/internal/engine/catalog/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/sqlitewriter
        shard:
          files:
            - ${base-path}/shard/*.go
            - ${base-path}/internal/engine/statements/*.go
            - ${base-path}/internal/engine/tables/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/internal/storage
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/internal/engine/statements
            - github.com/actord/actord/internal/engine/tables
            - github.com/actord/actord/actor
        readmodel:
          files:
            - ${base-path}/internal/engine/readmodel/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/internal/storage
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/internal/engine/statements
            - github.com/actord/actord/client
            - github.com/actord/actord/shard
        reactions:
          files:
            - ${base-path}/reactions/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/internal/storage
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/internal/engine/statements
            - github.com/actord/actord/client
            - github.com/actord/actord/shard
            - github.com/actord/actord/internal/engine/readmodel
        node:
          files:
            - ${base-path}/internal/engine/node/**
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/internal/storage
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/internal/engine/statements
            - github.com/actord/actord/client
            - github.com/actord/actord/shard
            - github.com/actord/actord/internal/engine/readmodel
            - github.com/actord/actord/reactions
            - github.com/actord/actord/wasmhost
            - github.com/actord/actord/internal/engine/tables
        cluster:
          files:
            - ${base-path}/internal/engine/cluster/**
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/internal/storage
            - github.com/actord/actord/sqlitewriter
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/client
            - github.com/actord/actord/shard
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/engine/node
            - github.com/actord/actord/internal/engine/cluster
        edge:
          files:
            - ${base-path}/internal/edge/**
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/storage/store
            - github.com/actord/actord/shard
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/engine/catalog
            - github.com/actord/actord/internal/engine/readmodel
            - github.com/actord/actord/internal/engine/node
            - github.com/actord/actord/internal/edge/openapi
        server:
          files:
            - ${base-path}/server/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/client
            - github.com/actord/actord/internal/storage/files
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/engine
            - github.com/actord/actord/internal/edge
        rig:
          files:
            - ${base-path}/internal/testkit/rig/*.go
            - ${base-path}/apptest/*.go
            - "!$test"
          list-mode: lax
          deny: *others
          allow:
            - github.com/actord/actord/app$
            - github.com/actord/actord/internal/base
            - github.com/actord/actord/client
            - github.com/actord/actord/sdk
            - github.com/actord/actord/internal/codec
            - github.com/actord/actord/wasmhost
            - github.com/actord/actord/reactions
            - github.com/actord/actord/internal/engine
            - github.com/actord/actord/internal/edge
            - github.com/actord/actord/internal/tools/build
            - github.com/actord/actord/internal/testkit/rig
        examples:
          files: ["${base-path}/examples/**", "!${base-path}/examples/booking/web/**", "!$test"]
          list-mode: lax
          deny: *others
          allow: [github.com/actord/actord/sdk]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Examples are programs to read, and explain themselves.
      - path: ^(examples|internal/testkit/fixture)/
        text: "^exported:"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/actord/actord]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
