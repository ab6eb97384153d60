PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST_GYMNASIUM := 1.2.0
RUN := runs/demo-$(shell date +%m%d-%H%M%S)

.PHONY: demo test test-slow install benchmark docs

demo: $(VENV)/installed-train
	$(BIN)/battleship train demo --out $(RUN)
	$(BIN)/battleship compare $(RUN) salvo-hard j2fk2 spiral hunt-target --games 2000
	@echo "Next, see where it loses shots: $(BIN)/battleship diagnose $(RUN)"

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: install $(VENV)/gymnasium-$(OLDEST_GYMNASIUM)
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow
	PYTHONPATH=$(abspath $(VENV))/gymnasium-$(OLDEST_GYMNASIUM) EXPECT_GYMNASIUM=$(OLDEST_GYMNASIUM) $(BIN)/pytest -q \
		$(addprefix tests/env/test_,gymnasium.py vector.py last_result.py wrappers.py rendering.py)
	BATTLESHIP_STOCK_NUMBA=1 NUMBA_OPT=0 $(BIN)/pytest -q tests/test_recorded_games.py

docs: install
	$(BIN)/python -m scripts.manual
	$(BIN)/python -m scripts.notebook
	$(BIN)/mkdocs build

benchmark: install
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/odds.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/serve.py

install: $(VENV)/installed-dev

# Each module is compiled when it is first imported. Compiling them all would take most of the install's time.
$(VENV)/installed-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@

$(VENV)/gymnasium-%: | install
	$(BIN)/python -m pip install --no-deps --target $@ gymnasium==$*
