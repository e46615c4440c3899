from omc.hosts.install.claude_plugin import NOT_FOR_READERS
from omc.mcp.registry import all_tools


def test_a_read_only_role_is_denied_every_tool_but_three():
    kept = {"lsp_find_references", "lsp_symbols", "ast_grep_search"}
    assert set(NOT_FOR_READERS) == all_tools().keys() - kept
