"""A command worker for a model that cannot call tools: it shows the model the module, and asks for all of it back.

Usage: whole_files.py BASE_URL MODEL, for any OpenAI-compatible server. OPENAI_API_KEY is sent if it is set.
"""

import json
import os
import re
import sys
from pathlib import Path
from urllib.request import Request, urlopen

BLOCK = re.compile(r"^```\w*\n(.*?)^```", re.S | re.M)
SAMPLING = {"max_tokens": 300, "temperature": 0.3}


def complete(url, model, text):
    body = {"model": model, "messages": [{"role": "user", "content": text}], **SAMPLING}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', '')}"}
    with urlopen(Request(f"{url.rstrip('/')}/chat/completions", json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]["content"]


def main(url, model):
    brief = sys.stdin.read()
    if os.environ["OMC_LEVEL"] == "read-only":
        return complete(url, model, brief)
    module, claims = Path("task.py"), re.findall(r"assert .*", Path("test_task.py").read_text())
    shown = [brief, "The tests say:", *claims, f"\n{module} is now:\n```python\n{module.read_text()}```"]
    answer = complete(
        url, model, "\n".join([*shown, f"Write the corrected {module} in one code block, with no tests."])
    )
    if block := BLOCK.search(answer):
        module.write_text(block[1])
    return answer


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
