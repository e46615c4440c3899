"""Tells whether a check may run among the user's own files, where a deleted file that git ignores is gone for good."""

from omc.core import shell
from omc.toolchains.folder import CachedTree, Folder
from omc.toolchains.model import Check, Tree
from omc.toolchains.recipes.effects import effects_of

_DELETES_OR_OVERWRITES = (
    r"git (-[cC] \S+ |-\S+ )*(clean|checkout|restore|reset|stash|switch)|find .* -(delete|exec rm)"
    r"|(shx )?(rm|cp|mv|ln)|rimraf|del(-cli)?|rsync|truncate|(sed|perl)( -\S+)* -[a-z]*i\S*"
)


def is_safe_in_workspace(check: Check, tree: Tree) -> bool:
    """The user's own command is taken at their word. A script or an unknown program of CI expects a throwaway clone."""
    if check.origin == "user" or check.rewrites:
        return not check.rewrites
    effects = effects_of(check.command, Folder(CachedTree(tree), check.cwd))
    if effects.runs(_DELETES_OR_OVERWRITES):
        return False
    runs_a_script = any(runner in shell.SHELLS or "/" in runner for runner in effects.runners)
    is_unknown = not effects.runners and not all(program.is_known for program in effects.programs)
    return not (check.source and (runs_a_script or is_unknown))
