# A client that includes a preset, and every key of limits that the presets leave unused.
name: tutor
include: ../../../spec/presets/openai.yaml
hosts: { api: https://tutor.invalid }
defaults: { auth: api_key }
rate_limit:
  concurrency: 50
  wait_unit: milliseconds
  refused_with:
    - { status: 200, code: SLOW_DOWN }
    - { status: 200, at: state, is: busy, bucket: points }
    - { status: 403, message: too fast, scope: host }
buckets:
  points:
    limit: 1000
    burst: limit
    per: [{ header: X-Team }]
    limit_at: quota.most
    remaining_at: quota.left
    refill_at: quota.rate
    rounded_to: 10
    cost_at: quota.spent
    needed_at: quota.needed
  calls: { limit: 40, used_header: X-Calls }
routes:
  - { method: GET, path: /v1/files/*, bucket: calls, cost: { free_with: 304 }, timeout: 2m }
operations:
  complete:
    method: POST
    path: /v1/completions
    body: { model: string, prompt: string, max_tokens: integer? }
    response: json
  search:
    method: GET
    path: /v1/search
    query: { q: string, limit: integer? }
    headers: { X-Team: string? }
    response: json
    bucket: points
    cost: { units: 5, number: limit, steps: { 100: 5, 500: 25 }, like: q }
    also: { calls: 2 }
