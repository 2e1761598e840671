# The entry points. CMake does the building, and scripts/deps installs what a target needs.
export MLT_TOOLS ?= $(if $(filter 0,$(shell id -u)),/var/tmp/mlt-tools,$(HOME)/.cache/mlt/tools)
PYTHON := $(MLT_TOOLS)/python/bin
WERROR ?= OFF

.PHONY: all image demo test unit lint format bench clean

all:
	@scripts/deps build
	@cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DMLT_WERROR=$(WERROR) --log-level=WARNING >/dev/null
	@cmake --build build

image: all
	scripts/build-image build

demo: all
	@scripts/deps demo
	@scripts/demo

unit:
	@scripts/deps build unit
	@cmake -S . -B build/sanitized -G Ninja -DCMAKE_BUILD_TYPE=Debug -DMLT_TESTS=ON -DMLT_WERROR=$(WERROR) --log-level=WARNING >/dev/null
	@cmake --build build/sanitized
	ctest --test-dir build/sanitized --output-on-failure -j2

test: unit image
	@scripts/deps python cluster cloud
	$(PYTHON)/python -m pytest $(TESTS)

lint: unit all
	@scripts/deps python lint
	scripts/lint

format:
	@clang-format -i $(shell git ls-files -co --exclude-standard '*.c' '*.h')
	@$(PYTHON)/ruff format -q

bench: image
	@scripts/deps python cluster peers
	$(PYTHON)/python -m bench $(BENCH)

clean:
	rm -rf build
