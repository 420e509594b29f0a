VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= localhost/krm-harness:dev
# kustomize calls docker, so the image goes there when a daemon answers.
CONTAINER_ENGINE ?= $(shell docker info >/dev/null 2>&1 && echo docker || echo podman)
CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))
GOLANGCI_LINT ?= golangci-lint
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

LDFLAGS = -s -w -X main.version=$(VERSION)
DEMO = examples/overlays/managed-harness
export CGO_ENABLED = 0

.PHONY: help demo build install test lint e2e e2e-nodes differential bench generate image dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: build ## Render the managed-harness example into bin/demo, and show its proof
	@rm -rf bin/demo
	bin/krm-harness render --config $(DEMO)/qualification.yaml --inventory $(DEMO)/cluster.yaml --output bin/demo $(DEMO)/base
	@cat bin/demo/pool.yaml
	@echo
	bin/krm-harness prove --inventory $(DEMO)/cluster.yaml bin/demo/pool.yaml

build: ## Build bin/krm-harness
	go build -ldflags '$(LDFLAGS)' -o bin/krm-harness ./cmd/krm-harness

install: ## Install krm-harness where go install puts programs
	go install -ldflags '$(LDFLAGS)' ./cmd/krm-harness

test: ## Run the tests that need only Go
	go test ./...

lint: ## Run go vet and golangci-lint on all code
	go vet -tags e2e ./...
	$(GOLANGCI_LINT) run ./...

e2e: ## Test against real kustomize, a real container and a real control plane
	go test -tags e2e -count=1 -timeout 30m ./test/e2e/...

e2e-nodes: build ## Test on two real kubelets in a closed network; needs root
	test/nodes/cluster/cluster.sh fetch
	go test -tags e2e -count=1 -timeout 20m -parallel 8 ./test/nodes

differential: ## Hold 300 generated proofs of each sort against the real scheduler
	KRM_HARNESS_CASES=300 go test -tags e2e -count=1 -timeout 3h -v -run '^TestDifferential' ./test/e2e

bench: build ## Measure speed and memory beside peers; BENCH narrows it, and BASELINE=FILE adds another build
	go build -o bin/bench/ ./test/bench/...
	PATH="$(CURDIR)/bin:$(CURDIR)/bin/bench:$$PATH" bin/bench/bench -run '$(BENCH)' -baseline '$(BASELINE)'

generate: ## Write the schemas, and the pages of rules and of known kinds
	go run ./internal/gen

image: ## Build the function's image from a binary built here, with the certificates of CA_BUNDLE
	GOOS=linux go build -ldflags '$(LDFLAGS)' -o bin/linux/krm-harness ./cmd/krm-harness
	install -m 0644 '$(CA_BUNDLE)' bin/linux/ca-certificates.crt
	$(CONTAINER_ENGINE) build --build-arg SOURCE=prebuilt --tag $(IMAGE) .

dist: ## Pack reproducible archives and their checksums into dist; PLATFORMS narrows them
	rm -rf dist
	go run ./packaging/dist -version '$(VERSION)' -output dist $(PLATFORMS)

clean: ## Remove what the other targets built
	rm -rf bin dist
