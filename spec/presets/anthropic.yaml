# Anthropic's limits as its documents describe them, not tried live. The figures come from the replies.
name: anthropic

hosts:
  api: https://api.anthropic.com

credentials:
  api_key: { header: x-api-key }
  auth_token: bearer

errors:
  code: [error.details.error_code, error.type]

rate_limit:
  refused_with: [529]
  final_codes: [enforced_spend_limit_reached]
  # The SDKs give a call 10 minutes, and this leaves half of that for the answer.
  proxy_max_wait: 5m

buckets:
  requests:
    limit: unlimited
    burst: limit
    per: &each-model [account, "{model}"]
    limit_header: anthropic-ratelimit-requests-limit
    remaining_header: anthropic-ratelimit-requests-remaining
    reset_header: anthropic-ratelimit-requests-reset
  input_tokens:
    limit: unlimited
    burst: limit
    per: *each-model
    limit_header: anthropic-ratelimit-input-tokens-limit
    remaining_header: anthropic-ratelimit-input-tokens-remaining
    reset_header: anthropic-ratelimit-input-tokens-reset
    rounded_to: 1000
    # What is read from the cache is free. The last two are in a stream's first event.
    cost_at:
      - usage.input_tokens
      - usage.cache_creation_input_tokens
      - message.usage.input_tokens
      - message.usage.cache_creation_input_tokens
  output_tokens:
    limit: unlimited
    burst: limit
    per: *each-model
    limit_header: anthropic-ratelimit-output-tokens-limit
    remaining_header: anthropic-ratelimit-output-tokens-remaining
    reset_header: anthropic-ratelimit-output-tokens-reset
    rounded_to: 1000
    cost_at: usage.output_tokens
  other:
    limit: unlimited
    per: [account]

routes:
  - method: POST
    path: /*/messages
    bucket: requests
    # First guesses, on the high side. Later calls reserve what earlier ones have cost.
    also:
      input_tokens: { size: [messages, system, tools], bytes_per_unit: 3 }
      output_tokens: { number: max_tokens }
    timeout: 10m
  - { path: /*, bucket: other, timeout: 10m }
