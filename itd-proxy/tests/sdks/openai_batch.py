"""32 completions of 2,000 tokens, half of them streamed. Its argument is the proxy's URL."""

import sys
from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI

client = OpenAI(base_url=f"{sys.argv[1]}/v1", api_key="test", max_retries=0)


def complete(index: int) -> str:
    messages = [{"role": "user", "content": f"Question {index}"}]
    call = {"model": "large", "messages": messages, "max_completion_tokens": 2000}
    if index % 2:
        return client.chat.completions.create(**call).choices[0].message.content
    chunks = client.chat.completions.create(**call, stream=True)
    return "".join(chunk.choices[0].delta.content for chunk in chunks)


with ThreadPoolExecutor(16) as pool:
    assert list(pool.map(complete, range(32))) == ["Hello"] * 32
