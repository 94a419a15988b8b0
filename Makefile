.PHONY: build test lint generate bench soak demo release

build:
	go build -o bin/snail ./cmd/snail

test:
	scripts/test

lint:
	scripts/test lint

generate:
	go generate ./...

# For example: make bench BENCH_FLAGS='-seed 2 -cases big -runs 3'
bench:
	scripts/bench $(BENCH_FLAGS)

# Linux only. For example: make soak SOAK_FLAGS='-seed 7 -length 1h'
soak:
	go test -count=1 -v -timeout 0 ./integration/soak -run TestSoak -length 20m $(SOAK_FLAGS)

demo:
	scripts/demo

release:
	scripts/release
