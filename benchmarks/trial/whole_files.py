"""A command worker for a model that cannot call tools: it shows the model the module, and asks for all of it back.

Usage: whole_files.py BASE_URL MODEL, for any OpenAI-compatible server. OPENAI_API_KEY is sent if it is set.
"""

import json
import os
import re
import sys
from pathlib import Path
from urllib.request import Request, urlopen

BLOCK = re.compile(r"^```\w*\n(.*?)(?:\n```|\Z)", re.S | re.M)
SAMPLING = {"max_tokens": 500, "temperature": 0.6, "top_p": 0.95}
FORM = "Write the whole of task.py in one code block, with no tests, comments or explanation."


def complete(url, model, text, **options):
    body = {"model": model, "messages": [{"role": "user", "content": text}], **SAMPLING, **options}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', '')}"}
    with urlopen(Request(f"{url.rstrip('/')}/chat/completions", json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]["content"]


def main(url, model):
    brief = sys.stdin.read()
    if os.environ["OMC_LEVEL"] == "read-only":
        return complete(url, model, brief, response_format={"type": "json_object"})
    module, claims = Path("task.py"), re.findall(r"assert .*", Path("test_task.py").read_text())
    shown = [brief, "The tests say:", *claims, f"\n{module} is now:\n```python\n{module.read_text()}```", FORM]
    # A small model explains at length all the same, which on a CPU takes most of the time.
    answer = complete(url, model, "\n".join(shown), stop=["\n```\n"])
    if block := BLOCK.search(answer):
        module.write_text(f"{block[1]}\n")
    return answer


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
