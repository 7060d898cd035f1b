import ast
from importlib.resources import files

import softmask


def test_the_app_uses_only_the_public_interface():
    used = set()
    for path in files("softmask_app").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "softmask":
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "softmask":
                used.add(f"softmask.{node.attr}")
    assert "softmask.load" in used
    assert used <= {f"softmask.{name}" for name in softmask.__all__}
