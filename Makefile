PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/hbulk/hbulk/internal/cli.version=$(VERSION)'
WITH_HBASE = go run ./testbed/with

.PHONY: build install dist testbed check simulate test chaos compat lint generate api record-release demo bench docs hbase hbase-stop

build:
	$(BUILD) -o bin/ ./cmd/...

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/bulkload bin/copytable '$(DESTDIR)$(PREFIX)/bin'

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
	  name=hbulk-$(VERSION)-$$(echo $$platform | tr / -); \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/ ./cmd/...; \
	  cp -R LICENSE README.md CONTRIBUTING.md docs dist/$$name; \
	  tar -C dist -czf dist/$$name.tar.gz $$name; \
	  rm -r dist/$$name; \
	done

# HBASE_LINE picks another HBase than the one in testbed/pom.xml.
HBASE_2.4 = -Dhbase.version=2.4.18
HBASE_2.5 = -Dhbase.version=2.5.13-hadoop3
COMPAT_LINES = 2.4 2.5 2.6
COMPAT_TESTS = TestRun(CreatesThe|Follows).*|TestLoadCuts.*|TestWhatLanded.*|TestGetAndScan.*|TestPutsGive.*|TestResplit.*|TestCopy(By|Answers).*|TestEachCopy.*|TestRepairMends.*|TestTheDoctorOn.*

testbed: testbed/target/$(HBASE_LINE)/built

testbed/target/$(HBASE_LINE)/built: testbed/pom.xml testbed/opentsdb/pom.xml $(shell find testbed/src -type f)
	cd testbed && mvn -B -q compile -Dhbase.line=$(HBASE_LINE) $(HBASE_$(HBASE_LINE))
ifeq ($(HBASE_LINE),2.4) # One class of its Hadoop 2 build has to be compiled again for Hadoop 3.
	cd testbed && mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.6.1:unpack -Dhbase.line=2.4 -DoutputDirectory=target/2.4/sources \
	  -Dartifact=org.apache.hbase:hbase-server:2.4.18:jar:sources '-Dmdep.unpack.includes=**/FSDataInputStreamWrapper.java'
	cd testbed/target/2.4 && javac -nowarn -proc:none -cp "$$(cat classpath)" -d classes $$(find sources -name '*.java')
endif
	cd testbed/opentsdb && mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath -Dmdep.outputFile=../target/opentsdb-classpath
	touch $@

# All that needs no JVM.
check: export RAPID_SEED ?= 1
check:
	CI= go test -short -race ./...

# Two processes share the seeds, since a run keeps to one core so that it can be replayed.
RUNS ?= 1000
SEED ?= 1
SIMULATE = bin/sim.test -test.run TestSimulation -test.timeout 0 $(if $(filter 1,$(RUNS)),-test.v) -stride 2 -only '$(ONLY)'
simulate:
	go test -c -o bin/sim.test ./internal/sim
	$(SIMULATE) -seed $$(($(SEED) + 1)) -runs $$(($(RUNS) - 1)) & odd=$$!; $(SIMULATE) -seed $(SEED) -runs $(RUNS); even=$$?; wait $$odd && exit $$even

# One cluster serves every package in turn, since some tests stop its servers.
# Another RAPID_SEED gives the property tests other cases.
test: export RAPID_SEED ?= 1
test:
	$(WITH_HBASE) go test -count=1 -p 1 -parallel 4 -timeout 30m ./...

chaos:
	HBULK_KILLS=200 $(WITH_HBASE) go test -count=1 -timeout 60m -v -run TestChaos ./e2e

# Tests that need a cluster of their own have the build tag compat, and names that begin with TestCompat.
compat:
	$(WITH_HBASE) go test -tags compat -count=1 -timeout 90m -run '^TestCompat' ./e2e
	set -e; for line in $(COMPAT_LINES); do \
	  echo "HBase $$line"; HBASE_LINE=$$line $(WITH_HBASE) go test -count=1 -parallel 4 -run '^($(COMPAT_TESTS))$$' ./e2e; \
	done

lint: api
	golangci-lint run ./...
	go vet -tags compat ./...

# After a change to a .proto file. The result is committed.
generate:
	go generate ./internal/hbase/pb

# Writes docs/reference from the code. The tests fail while it is stale.
docs:
	HBULK_WRITE_REFERENCE=1 go test -count=1 -run '^TestReference$$' ./cmd/... ./internal/reference

# The exported Go API may only grow from that of the last release.
RELEASE = 6551dc6
api:
	.ci/api $(RELEASE)

# See docs/compatibility.md.
record-release: build
	HBULK_RELEASE_BIN='$(abspath $(or $(RELEASE_BIN),bin))' $(WITH_HBASE) go test -count=1 -timeout 30m -v -run '^TestRecordRelease$$' ./e2e

demo: build
	$(WITH_HBASE) sh examples/demo.sh

# eval "$(make -s hbase)" starts an HBase that keeps running, and points this shell at it and at bin/.
hbase: build
	@go build -o bin/local-hbase ./testbed/local
	@bin/local-hbase start

hbase-stop:
	@go run ./testbed/local stop

# make bench BENCH='-runs 3 lived-in stats' runs comparisons, which share their tables. BENCH=list names them.
bench: build
	go run ./bench $(BENCH)
