# The entry points. CMake does the building, and scripts/deps installs what a target needs.
export MLT_TOOLS ?= $(if $(filter 0,$(shell id -u)),/var/tmp/mlt-tools,$(HOME)/.cache/mlt/tools)
PYTHON := $(MLT_TOOLS)/python/bin
WERROR ?= OFF
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
INSTALLED := bin/mlt bin/kubectl-mlt bin/kubectl_complete-mlt share/mlt share/doc/mlt share/man/man1/mlt.1 \
	share/bash-completion/completions/mlt share/zsh/site-functions/_mlt share/fish/vendor_completions.d/mlt.fish
VERSION := $(shell awk '/^project/ { print $$3 }' CMakeLists.txt)
CONFIGURE := cmake -S . -G Ninja -DMLT_WERROR=$(WERROR) --log-level=WARNING >/dev/null

.PHONY: all configure configure-sanitized configure-fuzz image install uninstall deb tarball chart push demo
.PHONY: unit test test-cloud test-frameworks test-packages fuzzers fuzz fuzz-quick lint format bench clean

all: configure
	@cmake --build build

configure:
	@scripts/deps build
	@$(CONFIGURE) -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo

configure-sanitized:
	@scripts/deps build unit
	@$(CONFIGURE) -B build/sanitized -DCMAKE_BUILD_TYPE=Debug -DMLT_TESTS=ON

configure-fuzz:
	@scripts/deps build fuzz
	@$(CONFIGURE) -B build/fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-gline-tables-only -DMLT_FUZZ=ON

image: all
	scripts/build-image build

install: image
	packaging/lay-out "$(DESTDIR)$(PREFIX)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf $(INSTALLED)

deb tarball: image
	@scripts/deps packages
	packaging/$@ $(VERSION)

chart: all
	build/mlt install --chart build/chart

# Only the reference goes to standard output, for `mlt install --image "$(make -s push REGISTRY=...)"`.
push:
	$(if $(REGISTRY),,$(error name the registry, as in `make push REGISTRY=registry.example.com/team`))
	@$(MAKE) --no-print-directory image >&2
	@scripts/deps push
	@skopeo copy $(SKOPEO_FLAGS) docker-archive:build/mlt-image.tar docker://$(REGISTRY:/=)/mlt:$(VERSION) >&2
	@echo $(REGISTRY:/=)/mlt:$(VERSION)

demo: all
	@scripts/deps demo
	@scripts/demo

unit: configure-sanitized
	@cmake --build build/sanitized
	ctest --test-dir build/sanitized --output-on-failure -j2

test: unit image
	@scripts/deps python cluster cloud browser packages terminal
	scripts/e2e $(TESTS)

test-cloud test-frameworks: test-%: image
	@scripts/deps python cluster $* $(if $(filter cloud,$*),npm)
	$(PYTHON)/python -m pytest tests/$* $(TESTS)

test-packages:
	@scripts/deps python lintian
	$(PYTHON)/python -m pytest tests/packages $(TESTS)

fuzzers: configure-fuzz
	@cmake --build build/fuzz --target fuzzers

fuzz: fuzzers
	scripts/fuzz build/fuzz/corpus -max_total_time=$(FUZZ_SECONDS) $(FUZZ)

# From the seeds alone, and so the same inputs each time.
fuzz-quick: fuzzers
	@rm -rf build/fuzz/quick
	scripts/fuzz build/fuzz/quick '-seed=1 -runs=1000' $(FUZZ)

lint: configure configure-sanitized configure-fuzz
	@scripts/deps python cloud lint
	scripts/lint

format:
	@clang-format -i $(shell git ls-files -co --exclude-standard '*.c' '*.h')
	@$(PYTHON)/ruff format -q
	@$(MLT_TOOLS)/lint/bin/biome check --write
	@$(MLT_TOOLS)/cloud/bin/tofu fmt -recursive -list=false deploy

bench: image
	@scripts/deps python cluster frameworks peers browser
	@cmake --build build --target bench-programs
	$(PYTHON)/python -m bench $(BENCH)

clean:
	rm -rf build
