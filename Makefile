# Each target sets up its own environment. Choose the interpreter with `make test PYTHON=python3.12`.
PYTHON ?= $(shell for p in python3 python python3.14 python3.13 python3.12 python3.11; do \
	$$p -c '$(NEW_ENOUGH)' >/dev/null 2>&1 && echo $$p && exit; done; echo python3)
NEW_ENOUGH = import sys; sys.exit(sys.version_info < (3, 11))

# Without cached bytecode, every process that a test starts compiles the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs lint quick test

demo: .venv-demo/.installed
	@.venv-demo/bin/python examples/demo.py

docs: .venv-docs/.installed
	.venv-docs/bin/mkdocs build
	@echo "Open site/index.html."

quick: lint
	.venv/bin/pytest -n auto --quick

test: lint
	.venv/bin/pytest -n auto

lint: .venv/.installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/.installed: EXTRA = local
.venv-docs/.installed: EXTRA = docs
.venv/.installed: EXTRA = dev
.venv-demo/.installed .venv-docs/.installed .venv/.installed: pyproject.toml
	@$(PYTHON) -c '$(NEW_ENOUGH)' 2>/dev/null || { \
		echo "soulmem needs Python 3.11 or newer, and $(PYTHON) is older or missing." >&2; \
		echo "Install one, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python3.11" >&2; exit 1; }
	@echo "Installing soulmem[$(EXTRA)] in $(@D). This happens once."
	@test -x $(@D)/bin/pip -a -x $(@D)/bin/python || $(PYTHON) -m venv --clear $(@D)
	@$(@D)/bin/python -m pip install -qq --disable-pip-version-check --editable ".[$(EXTRA)]"
	@touch $@
