# The entry points. CMake does the building, and scripts/deps installs what a target needs.
export MLT_TOOLS ?= $(if $(filter 0,$(shell id -u)),/var/tmp/mlt-tools,$(HOME)/.cache/mlt/tools)
PYTHON := $(MLT_TOOLS)/python/bin
WERROR ?= OFF
VERSION := $(shell awk '/^project/ { print $$3 }' CMakeLists.txt)
CONFIGURE := cmake -S . -G Ninja -DMLT_WERROR=$(WERROR) --log-level=WARNING >/dev/null

.PHONY: all image chart push demo unit test test-cloud test-frameworks lint format bench clean
.PHONY: configure configure-sanitized

all: configure
	@cmake --build build

configure:
	@scripts/deps build
	@$(CONFIGURE) -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo

configure-sanitized:
	@scripts/deps build unit
	@$(CONFIGURE) -B build/sanitized -DCMAKE_BUILD_TYPE=Debug -DMLT_TESTS=ON

image: all
	scripts/build-image build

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
	@scripts/deps python cluster cloud
	$(PYTHON)/python -m pytest $(TESTS)

test-cloud test-frameworks: test-%: image
	@scripts/deps python cluster $*
	$(PYTHON)/python -m pytest tests/$* $(TESTS)

lint: configure configure-sanitized
	@scripts/deps python cloud lint
	scripts/lint

format:
	@clang-format -i $(shell git ls-files -co --exclude-standard '*.c' '*.h')
	@$(PYTHON)/ruff format -q
	@$(MLT_TOOLS)/cloud/bin/tofu fmt -recursive -list=false deploy

bench: image
	@scripts/deps python cluster frameworks peers
	@cmake --build build --target bench-programs
	$(PYTHON)/python -m bench $(BENCH)

clean:
	rm -rf build
