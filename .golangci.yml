version: "2"

run:
  build-tags: [compat]

linters:
  enable: [depguard, errorlint, nolintlint, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # Who may import whom. docs/architecture.md gives the reasons.
    depguard:
      rules:
        nothing-shipped-uses-test-tools:
          files: ["$all", "!$test", "!**/bench/**", "!**/testbed/**", "!**/internal/sim/**", "!**/storagetest/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/reference, desc: it is for tests}
            - {pkg: github.com/hbulk/hbulk/testbed, desc: it is for tests and benchmarks}
            - {pkg: github.com/hbulk/hbulk/internal/sim, desc: it is for tests}
            - {pkg: github.com/hbulk/hbulk/internal/storage/storagetest, desc: it is for tests}
        below-the-commands:
          files: ["$all", "!$test", "!**/cmd/**", "!**/internal/cli/**", "!**/bench/**", "!**/internal/sim/*.go", "!**/internal/reference/**", "!**/examples/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/jobs, desc: it is the public entry and nothing below knows it}
            - {pkg: github.com/hbulk/hbulk/internal/cli, desc: only commands talk to people}
        the-runner-knows-no-hbase-and-no-kind:
          list-mode: strict
          files: ["!$test", "**/internal/job/{runner,work}/**"]
          allow:
            - $gostd
            - github.com/hbulk/hbulk/cell
            - github.com/hbulk/hbulk/hfilewriter
            - github.com/hbulk/hbulk/partition
            - github.com/hbulk/hbulk/internal/build/
            - github.com/hbulk/hbulk/internal/fault
            - github.com/hbulk/hbulk/internal/storage$
            - github.com/hbulk/hbulk/internal/job$
            - github.com/hbulk/hbulk/internal/job/engine
            - github.com/hbulk/hbulk/internal/job/jobdir
            - github.com/hbulk/hbulk/internal/job/message
            - github.com/hbulk/hbulk/internal/job/progress
            - github.com/hbulk/hbulk/internal/job/work
        deliveries-know-no-kind:
          files: ["!$test", "**/internal/job/*.go", "**/internal/job/{delivery,destination}/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/job/kind, desc: any kind goes with any delivery}
            - {pkg: github.com/hbulk/hbulk/internal/input, desc: a delivery knows only cells}
            - {pkg: github.com/hbulk/hbulk/internal/job/runner, desc: the runner calls them}
        kinds-know-no-runner:
          files: ["!$test", "**/internal/job/{kind,compare}/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/job/runner, desc: the runner calls them}
            - {pkg: github.com/hbulk/hbulk/internal/job/catalog, desc: the catalog lists them}
        below-the-job:
          list-mode: lax
          files: ["!$test", "**/{sources,snapshot,hfilewriter}/**", "**/internal/{build,hbase,input,table}/**"]
          allow: # they keep records and tell of their progress
            - github.com/hbulk/hbulk/internal/job/jobdir
            - github.com/hbulk/hbulk/internal/job/message
            - github.com/hbulk/hbulk/internal/job/progress
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/job, desc: jobs are built on these}
        without-a-cluster:
          files:
            - "!$test"
            - "**/{sources,snapshot,hfilewriter}/**"
            - "**/internal/build/**"
            - "**/internal/hbase/{*.go,codec/**,hfile/**,pb/**}"
            - "**/internal/input/{ingest,mapping,values}/**"
            - "**/internal/table/{diff,export,tablecopy,visibility}/**"
            - "**/internal/job/jobdir/**"
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/hbase/cluster, desc: this works on files alone}
        one-file-system-is-like-another:
          files: ["!$test", "**/internal/{build,hbase,input,table}/**", "**/internal/storage/*.go"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/storage/, desc: file systems are passed in}
        storage-and-hadoop:
          files: ["!$test", "**/internal/{storage,hadoop}/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/build, desc: these are below all others}
            - {pkg: github.com/hbulk/hbulk/internal/hbase/cluster, desc: these are below all others}
            - {pkg: github.com/hbulk/hbulk/internal/input, desc: these are below all others}
            - {pkg: github.com/hbulk/hbulk/internal/job, desc: these are below all others}
            - {pkg: github.com/hbulk/hbulk/internal/table, desc: these are below all others}
        the-model-is-independent:
          files: ["!$test", "**/internal/sim/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal/table, desc: the model is its judge}
            - {pkg: github.com/hbulk/hbulk/internal/hbase/verify, desc: the model is its judge}
        foundations:
          files: ["**/{cell,partition}/**"]
          deny:
            - {pkg: github.com/hbulk/hbulk/internal, desc: these depend on nothing}
  exclusions:
    rules:
      # Files that were written are closed with a check. A deferred Close is for one that was read.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)$'

formatters:
  enable: [gofmt]
