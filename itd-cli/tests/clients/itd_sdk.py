"""The PyPI package itd-sdk, which does not pace by default. Its argument is the proxy's URL."""

import sys

from itd import ITDConfig, Post, Posts, init_client
from itd.api.hashtags import get_hashtags
from itd.core.auth import RefreshAuth

config = ITDConfig(url=f"{sys.argv[1]}/api", timeout=30)
client = init_client(config=config, auth=RefreshAuth("demo"))
client.refresh_auth()
assert Posts()[0].content

for index in range(8):
    Post.new(f"Paced {index}")
for _ in range(30):
    get_hashtags(client, 10)
