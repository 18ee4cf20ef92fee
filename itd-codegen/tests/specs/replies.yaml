# Every kind of reply that is not a JSON value with a 2xx status.
name: forge
hosts: { api: https://forge.invalid/api }
credentials: { token: bearer, key: { query: key } }
buckets: { default: { limit: 100 } }
defaults: { auth: token, error: Problem }
operations:
  download: { method: GET, path: /archive, response: bytes, redirects: follow }
  logo: { method: GET, path: /logo, response: bytes, not_modified: true }
  readme: { method: GET, path: /readme, response: text, not_modified: true }
  render: { method: POST, path: /render, response: text, error: Download }
  ping: { method: HEAD, path: /ping, response: none, not_modified: true, error: none }
  chat: { method: POST, path: /chat, stream: sse, stream_end: "[DONE]", response: Issue }
  issues.get: { method: GET, path: /issue, response: Issue, not_modified: true }
  issues.list:
    method: GET
    path: /issues
    auth: [token, "key?"]
    redirects: follow
    query: { state: string? }
    response: list<Issue>
    pagination: { scheme: link, total_header: X-Total-Count, unique_by: id }
  issues.find:
    method: POST
    path: /issues/find
    body: Query?
    response: { at: rows, type: list<Issue> }
    pagination: { scheme: offset, param: range.skip, total: total }
models:
  Query: { fields: { text: string?, range: Range? } }
  Range: { fields: { skip: unsigned?, take: integer? } }
  Issue: { fields: { id: integer } }
  Problem: { fields: { message: string } }
  Download: { fields: { reason: string? } }
