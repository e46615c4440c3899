import json

import pytest

from omc.gateway import sse
from omc.gateway.wire import json_bytes, parse_json

DEEP = json.loads("[" * 400 + "]" * 400)


@pytest.mark.parametrize(
    "value", ["Größe 🙂 \u2028\x00", "cut \ud83d", {"\udc00": 1}, 10**40, 1e-7, 0.1, float("inf"), DEEP]
)
def test_a_body_reads_and_writes_as_with_the_standard_library(value):
    body = {"input": value}
    assert parse_json(json.dumps(body).encode()) == body
    assert json.loads(json_bytes(body).decode()) == body


def test_a_body_may_have_a_bom_and_is_refused_with_a_value_error():
    assert parse_json(b'\xef\xbb\xbf{"a": 1}') == {"a": 1}
    for body in (b"", b'{"a": ', b'{"a": "\xff"}'):
        with pytest.raises(ValueError):
            parse_json(body)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_the_data_of_events_is_parsed(line_end):
    events = [
        'data: {"a": 1}',
        ": a comment",
        'event: split\ndata: {"a":\nid: 7\ndata:\ndata:2}',
        "event: empty\ndata:",
        "data: ",
        '\nevent: x\ndata:{"text": "data: 3"}',
        "data: [DONE]",
    ]
    stream = "\ufeff" + "".join(f"{event}\n\n" for event in events).replace("\n", line_end)
    assert sse.parse(sse.decode(stream.encode())) == [{"a": 1}, {"a": 2}, {"text": "data: 3"}, None]
