"""The rules by which omc reads and mutates source code, one file for each language.

`base.Language` says what the rules are. A toolchain lists its languages in `Toolchain.languages`, and the code in
`toolchains/source/` applies them.
"""
