export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Without bytecode, each of the many processes that tests start compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE

PYTEST = pytest -n 2 --dist worksteal
TEST_PACKAGES = bwrap:bubblewrap redis-server:redis-server '/usr/lib/postgresql/*/bin/initdb:postgresql' \
	g++:g++ cmake:cmake ninja:ninja-build pkg-config:pkg-config /usr/include/gtest:libgtest-dev \
	/usr/include/gmock:libgmock-dev /usr/include/catch2:catch2 openssl:openssl ps:procps chromium:chromium
# For the tests that add a user, which only root runs.
ROOTLESS_PACKAGES = /usr/bin/python3:python3 podman:podman newuidmap:uidmap runc:runc runsc:runsc

.PHONY: demo demo-cluster install lint test test-all test-slow up bench sandbox test-packages

demo: sandbox  ## Verify the example's patches
	@examples/demo.sh

demo-cluster: sandbox  ## The same through Redis and two Celery workers
	@scripts/need.sh redis-server:redis-server
	@examples/demo-cluster.sh

install: .venv/.installed  ## Put the `patchwall` command in .venv/bin

test: test-packages  ## The tests
	$(PYTEST)

test-all: test test-slow  ## Also those that need large downloads

test-slow: test-packages
	@if scripts/has-engine.sh; then scripts/need-sandbox.sh --bootstrap && scripts/need.sh docker-registry:docker-registry; \
	else scripts/need.sh javac:default-jdk-headless /usr/share/java/junit-jupiter-api.jar:junit5; fi
	@[ "$$(id -u)" != 0 ] || scripts/need.sh $(ROOTLESS_PACKAGES)
	$(PYTEST) -m slow

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports

up: sandbox  ## Start the Compose stack
	@deploy/up.sh

bench: sandbox  ## Time Patchwall beside three baselines
	python -m benchmarks.speed

sandbox: install
	@scripts/need-sandbox.sh

test-packages: sandbox
	@scripts/need.sh $(TEST_PACKAGES)
	@! scripts/has-engine.sh || patchwall images build base python cpp

.venv/.installed: pyproject.toml uv.lock
	@scripts/make-venv.sh
	@touch $@
