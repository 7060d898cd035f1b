ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALLED := .venv/.installed

.PHONY: demo test lint install

# Without a network the download fails, and the app opens without `english`.
demo: install
	-"$(BIN)/softmask" download-base
	"$(BIN)/softmask" serve --open

test: install
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/mypy"

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('softmask needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install -r requirements.txt
	$(PYTHON) -c "open('$@', 'w').close()"
