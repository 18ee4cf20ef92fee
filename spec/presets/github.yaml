# GitHub's limits as its documents describe them, not tried live. The primary figures come from the replies.
name: github

hosts:
  api: https://api.github.com

credentials:
  token: bearer
  classic_token: { header: Authorization, prefix: "token " }

errors:
  code: errors.0.type
  message: [message, errors.0.message]

rate_limit:
  counting: fixed
  # It allows 100, and asks for few.
  concurrency: 20
  refused_with:
    - { status: 403, message: secondary rate, scope: host }
    - { status: 429, message: secondary rate, scope: host }
    - { status: 200, message: secondary rate, scope: host, bucket: graphql }
    - { status: 403, when: limited }
    - { status: 200, at: errors.0.type, is: RATE_LIMITED, bucket: graphql }
    - { status: 200, at: errors.0.type, is: RATE_LIMIT, bucket: graphql }
  # After a refusal that names no wait, it asks for a minute at least.
  retry_delays: [1m, 2m, 4m]
  # Octokit in Node.js gives a reply 5 minutes to begin.
  proxy_max_wait: 4m

buckets:
  core: { limit: unlimited, window: 1h, per: [account] }
  search: { limit: unlimited, window: 1m, per: [account] }
  code_search: { limit: unlimited, window: 1m, per: [account] }
  graphql: { limit: unlimited, window: 1h, per: [account], cost_at: data.rateLimit.cost }
  # Its replies carry the counts of `core`, so it looks for a header that never comes.
  free: { limit: unlimited, per: [account], remaining_header: none }
  # The secondary limits, which no header shows. A read is 1 point, and a write 5.
  rest_points: { limit: 900, window: 1m, per: [account] }
  graphql_points: { limit: 2000, window: 1m, per: [account] }
  new_content: { limit: 80, window: 1m, per: [account] }
  hourly_content: { limit: 500, window: 1h, per: [account] }

routes:
  - { method: GET, path: /rate_limit, bucket: free, also: { rest_points: 1 } }
  - { method: GET, path: /search/code, bucket: code_search, also: { rest_points: 1 } }
  - { method: GET, path: /search/*, bucket: search, also: { rest_points: 1 } }
  # Any query may be a mutation.
  - { method: POST, path: /graphql, bucket: graphql, cost: { like: [query, variables] }, also: { graphql_points: 5 } }
  - method: POST
    path: [/repos/*, /gists/*, /user/repos, /orgs/*/repos]
    bucket: core
    also: { rest_points: 5, new_content: 1, hourly_content: 1 }
  - { method: [POST, PUT, PATCH, DELETE], path: /*, bucket: core, also: { rest_points: 5 } }
  - { method: [GET, HEAD, OPTIONS], path: /*, bucket: core, cost: { free_with: 304 }, also: { rest_points: 1 } }
