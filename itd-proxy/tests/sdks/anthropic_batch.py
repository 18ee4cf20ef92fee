"""32 messages that allow 4,000 tokens, half of them streamed. Its argument is the proxy's URL."""

import sys
from concurrent.futures import ThreadPoolExecutor

from anthropic import Anthropic

client = Anthropic(base_url=sys.argv[1], api_key="test", max_retries=0)


def ask(index: int) -> str:
    messages = [{"role": "user", "content": f"Question {index}"}]
    call = {"model": "large", "messages": messages, "max_tokens": 4000}
    if index % 2:
        return client.messages.create(**call).content[0].text
    with client.messages.stream(**call) as stream:
        return stream.get_final_text()


with ThreadPoolExecutor(16) as pool:
    assert list(pool.map(ask, range(32))) == ["Hello"] * 32
