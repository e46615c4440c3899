"""Small projects for the toolchains' tests, held in memory."""

import json

PYTEST_FILE = "from calc import VALUE\n\ndef test_value():\n    assert VALUE == 'new'\n"


UNITTEST_FILE = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n    def test_value(self):\n        calc.VALUE\n"
)


NODE_TEST_FILE = "require('node:test')('test_value', () => {})\n"


PROJECT = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'


class Files:
    def __init__(self, texts):
        self.texts, self.files, self.reads = texts, frozenset(texts), 0

    def read(self, path):
        self.reads += 1
        return self.texts.get(path, "")


def manifest(scripts=None, **fields):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": scripts or {"test": "node --test"}, **fields})
