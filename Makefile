PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# CORPUS is a folder of real commands and transcripts that `make eval` adds, if it is there. See docs/measurements.md.
CORPUS  ?= ../shared/corpus
# TOOLS holds the pinned linters and generators, and the npm packages that e2e and bench run.
TOOLS   ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/guardrails-dev

BUF            := github.com/bufbuild/buf/cmd/buf@v1.76.0
GOLANGCI_LINT  := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GO      := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GRPC    := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
NPM_PACKAGES   := @anthropic-ai/claude-code@2.1.358 cc-safety-net@2.4.5 \
                  @openai/codex@0.177.3 @google/gemini-cli@0.72.0 @github/copilot@1.0.102 opencode-ai@1.19.5

# Most of an idle daemon's memory is its program, so the build keeps that small.
# gRPC's tracing links html/template, which keeps the linker from dropping unused methods. Webhooks and models need no HTTP/2.
TAGS := grpcnotrace,nethttpomithttp2
# Inlining adds 1.7 MB to these packages, and no hook is measurably faster for it.
NO_INLINING := crypto vendor net google.golang.org go.yaml.in github.com/pelletier \
               guardrails/internal/resolve guardrails/internal/checkpoint guardrails/detectors
BUILD     := CGO_ENABLED=0 go build -tags $(TAGS) $(NO_INLINING:%=-gcflags=%/...=-l) -trimpath \
             -ldflags '-s -w -funcalign=16 -X guardrails/daemon/version.Name=$(VERSION)'
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"
WITH_NPM   := GUARDRAILS_TEST_NPM="$(TOOLS)/npm"

.PHONY: build install uninstall demo test e2e databases soak fuzz bench eval eval-drift lint compatible generate dist tools npm clean

build:
	$(BUILD) -o bin/ ./cmd/...

install: build
	bin/guardrailsctl install --prefix "$(PREFIX)"

uninstall:
	"$(PREFIX)/bin/guardrailsctl" uninstall
	rm -f "$(PREFIX)/bin/guardrailsd" "$(PREFIX)/bin/guardrails-shim" "$(PREFIX)/bin/guardrailsctl"

demo: build
	@go run ./e2e/demo bin

# The race detector needs a C compiler. Without one, the tests run without it.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# ./e2e builds the programs itself, so Go's test cache can't tell when they have changed.
test:
	go test $(RACE) $$(go list ./... | grep -vx guardrails/e2e)
	go test $(RACE) -count=1 -timeout 20m ./e2e

e2e: npm
	$(WITH_NPM) go test -count=1 -tags claude -run 'Claude|RealAgent' ./e2e

databases:
	go test -count=1 -tags databases -run TestDatabase ./e2e

# It measures memory, so it runs the programs as they are shipped.
soak: build
	GUARDRAILS_TEST_BIN="$(abspath bin)" go test -count=1 -tags soak -timeout 30m -v -run Soak ./e2e

# FUZZTIME is for each target.
FUZZTIME ?= 2m
fuzz:
	for package in $$(go list ./internal/... ./detectors/...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $$package || exit 1; \
		done; \
	done

bench: build
	-$(MAKE) npm
	$(WITH_NPM) go run ./e2e/bench bin
	GUARDRAILS_TEST_CORPUS="$(abspath $(CORPUS))" go test -run '^$$' -bench . ./detectors/... ./internal/...
	-go test -tags databases -run '^$$' -bench Database -benchtime 1x ./e2e

eval: build
	go test -v -run TestLabelledCases ./detectors/mechanics
	go run ./eval/planted eval/planted/*.jsonl
ifeq ($(origin CORPUS)$(wildcard $(CORPUS)),file)
	@echo "Those were the cases in this repository. docs/measurements.md says how to measure on real sessions."
else
	go run ./eval/corpus bin "$(CORPUS)"
endif

eval-drift:
	go run ./eval/drift $(if $(TRANSCRIPTS),-transcripts "$(TRANSCRIPTS)") $(ARGS)

lint: tools
	$(WITH_TOOLS) buf lint
	$(WITH_TOOLS) golangci-lint run
	for os in linux darwin; do GOOS=$$os go vet -tags claude,databases,soak ./... || exit 1; done

compatible: tools
	$(WITH_TOOLS) buf breaking --against proto/released.binpb

generate: tools
	$(WITH_TOOLS) buf generate
	go test ./internal/config -run TestGeneratedNames -update
	go test ./internal/agent/agents -run TestShimTable -update
	go test ./detectors/mechanics -run TestRulesPage -update

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		name=guardrails_$(VERSION)_$${platform%/*}_$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/ ./cmd/... && \
		cp -R LICENSE README.md docs dist/$$name/ && tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit 1; \
	done
	cd dist && if command -v sha256sum >/dev/null; then sha256sum *.tar.gz; else shasum -a 256 *.tar.gz; fi >checksums.txt

tools:
	@for tool in $(BUF) $(GOLANGCI_LINT) $(PROTOC_GO) $(PROTOC_GRPC); do \
		name=$${tool##*/}; \
		go version -m "$(TOOLS)/bin/$${name%@*}" 2>/dev/null | grep -q "mod.*$${tool#*@}" || GOBIN="$(TOOLS)/bin" go install $$tool || exit 1; \
	done

npm:
	@mkdir -p "$(TOOLS)/npm"
	@npm ls --prefix "$(TOOLS)/npm" --depth=0 2>/dev/null | grep -cF $(addprefix -e ,$(NPM_PACKAGES)) | grep -qx $(words $(NPM_PACKAGES)) || \
		npm install --prefix "$(TOOLS)/npm" --no-audit --no-fund --save-exact $(NPM_PACKAGES)

clean:
	rm -rf bin dist
