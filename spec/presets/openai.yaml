# OpenAI's limits as its documents describe them, not tried live. The figures come from the replies.
name: openai

hosts:
  api: https://api.openai.com

credentials:
  api_key: bearer

rate_limit:
  wait_header: { name: retry-after-ms, unit: milliseconds }
  final_codes:
    - insufficient_quota
    - credit_balance_exhausted
    - organization_spend_limit_exceeded
    - project_spend_limit_exceeded
    - organization_usage_limit_exceeded
  # The SDKs give a call 10 minutes, and this leaves half of that for the answer.
  proxy_max_wait: 5m

buckets:
  requests:
    limit: unlimited
    burst: limit
    per: &each-model [account, { header: OpenAI-Organization }, { header: OpenAI-Project }, "{model}"]
    limit_header: x-ratelimit-limit-requests
    remaining_header: x-ratelimit-remaining-requests
    reset_header: x-ratelimit-reset-requests
  tokens:
    limit: unlimited
    burst: limit
    per: *each-model
    limit_header: x-ratelimit-limit-tokens
    remaining_header: x-ratelimit-remaining-tokens
    reset_header: x-ratelimit-reset-tokens
  other:
    limit: unlimited
    per: [account]

routes:
  - method: POST
    path: [/*/completions, /*/responses, /*/embeddings, /*/moderations]
    bucket: requests
    also:
      # OpenAI charges this beforehand, and gives nothing back.
      tokens:
        number: [max_tokens, max_completion_tokens, max_output_tokens]
        size: [messages, input, prompt, instructions, tools]
        bytes_per_unit: 4
    timeout: 10m
  - { method: POST, path: [/*/images/*, /*/audio/*], bucket: requests, timeout: 10m }
  - { path: /*, bucket: other, timeout: 10m }
