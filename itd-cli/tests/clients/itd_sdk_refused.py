"""itd-sdk takes the proxy's own 429 for a rate limit. Its argument is the proxy's URL."""

import sys

from itd import ITDConfig, Post, init_client
from itd.core.auth import RefreshAuth
from itd.exceptions import RateLimitError

config = ITDConfig(url=f"{sys.argv[1]}/api", retry_enabled=False)
init_client(config=config, auth=RefreshAuth("demo"))
try:
    for index in range(6):
        Post.new(f"Post {index}")
except RateLimitError as error:
    assert error.retry_after > 0
else:
    sys.exit("the sixth post was not refused")
