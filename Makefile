ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALLED := .venv/.installed
TOOLS_INSTALLED := .venv/.tools-installed

.PHONY: demo test lint install install-dev

# Without a network the downloads fail, and the app opens without `english` and DistilGPT2.
demo: install
	-"$(BIN)/softmask" download-base
	-"$(BIN)/softmask" download-base --model distilgpt2
	"$(BIN)/softmask" serve --open

test: install-dev
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup

lint: install-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/mypy"

install: $(INSTALLED)

install-dev: $(TOOLS_INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('softmask needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	"$(BIN)/python" scripts/install_cpu_torch.py
	"$(BIN)/python" -m pip install -r requirements.txt
	$(PYTHON) -c "open('$@', 'w').close()"

$(TOOLS_INSTALLED): $(INSTALLED) requirements-dev.txt
	"$(BIN)/python" -m pip install -r requirements-dev.txt
	$(PYTHON) -c "open('$@', 'w').close()"
