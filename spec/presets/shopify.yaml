# The limits of Shopify's Admin API as its documents describe them, not tried live. The figures come from the replies.
name: shopify

hosts:
  # Each store has its own: write it here, or give it with --upstream.
  api: https://your-store.invalid

credentials:
  access_token: { header: X-Shopify-Access-Token }

errors:
  code: errors.0.extensions.code
  message: [errors.0.message, errors]

rate_limit:
  refused_with:
    - { status: 200, at: errors.0.extensions.code, is: THROTTLED, bucket: graphql }
  # A bucket is full again in 20 s.
  proxy_max_wait: 2m

buckets:
  rest:
    limit: unlimited
    window: 20s
    burst: limit
    per: [account]
    used_header: X-Shopify-Shop-Api-Call-Limit
  graphql:
    limit: unlimited
    window: 20s
    burst: limit
    per: [account]
    limit_at: extensions.cost.throttleStatus.maximumAvailable
    remaining_at: extensions.cost.throttleStatus.currentlyAvailable
    refill_at: extensions.cost.throttleStatus.restoreRate
    needed_at: extensions.cost.requestedQueryCost
    cost_at: extensions.cost.actualQueryCost

routes:
  # A query that has not been seen yet reserves the most that one may ask for.
  - { method: POST, path: /*/graphql.json, bucket: graphql, cost: { units: 1000, like: [query, variables] }, timeout: 2m }
  - { path: /*, bucket: rest, timeout: 2m }
