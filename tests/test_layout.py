"""The layout's limits that import-linter cannot hold."""

import ast
import graphlib
import re

import grimp

from tests.helpers import ROOT

FILES = [path for folder in ("battleship_env", "agents", "train") for path in (ROOT / folder).rglob("*")]
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in FILES if path.suffix == ".py"
}
TEMPLATES = {path.name: path.read_text(encoding="utf-8") for path in FILES if path.suffix == ".html"}


def matching(pattern, files=SOURCES):
    return sorted(name for name, text in files.items() if re.search(pattern, text))


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("battleship_env", "battleship_agents", "battleship_train", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(SOURCES)


def test_few_files_above_the_env_import_its_insides():
    above = {name: text for name, text in SOURCES.items() if not name.startswith("battleship_env/")}
    found = matching(r"battleship_env(\.| import )(engine|batch|jit)\b", above)
    assert len(found) <= 35, found


def test_few_files_ask_which_game_it_is():
    asks = r"is_duel|is_rangefinder|require_duel|\.(game|base_game|sides) (==|!=|<|>|in \(\")|get\(\"game\"\) (==|in)"
    assert len(matching(asks, SOURCES | TEMPLATES)) <= 20, matching(asks, SOURCES | TEMPLATES)


def test_only_the_action_codec_works_out_where_pings_and_moves_lie():
    assert matching(r"spec\.first_(ping|move)|divmod\(action|action (%|//)") == ["battleship_env/actions.py"]


def test_only_the_engine_and_its_batches_write_to_games():
    def writes(text):
        stored = (node for node in ast.walk(ast.parse(text)) if isinstance(getattr(node, "ctx", None), ast.Store))
        return any(
            re.search(r"games\.(status|players|fleets|boards|views|masks)", ast.unparse(node)) for node in stored
        )

    assert {name.split("/")[1] for name, text in SOURCES.items() if writes(text)} == {"engine", "batch", "memory"}
