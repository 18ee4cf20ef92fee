# The first release generated frozen-api/ from this file, so it never changes. It uses that release's
# keys, and names that later options may want.
format: 1
name: frozen
doc: A crate as the first release generated it.
hosts:
  api: https://api.example.com/v1
  files: { url: "https://files.example.com", limit_headers: false }
static_headers: { X-Version: "1" }
credentials:
  token: bearer
  connect_timeout: { header: X-Connect, prefix: "Key " }
  priority: { header: X-Priority }
rate_limit:
  window: 10s
  limit_header: x-limit
  remaining_header: x-remaining
  reset_header: { name: x-reset, unit: seconds }
  retry_delays: [1s, 5s]
  pacing: react
  counting: fixed
buckets:
  default: { limit: 100 }
  writes: { limit: 2, window: 20s, concurrency: 1, per: [token], doc: Changes to tasks. }
  boards: { limit: 50, per: [priority, "{boardId}"] }
ceilings:
  address: { scope: address, limits: { 1m: 500 }, host: api }
  hourly: { scope: account, limits: { 1m: 3, 1h: 25 }, operations: [tasks.create] }
defaults:
  auth: token
  envelope: data
  params: { taskId: TaskId, boardId: BoardId }
paginations:
  by_cursor: { scheme: cursor, param: after, next: next, last_item: id, has_more: more }
scopes:
  board: { params: [boardId], credentials: [priority] }

operations:
  with_priority: { method: GET, path: /priority, auth: connect_timeout?, response: integer }
  with_access_token.get: { method: GET, path: /token, auth: none, response: { at: token, type: secret? } }
  tasks.create:
    method: POST
    path: /tasks
    bucket: writes
    retry: idempotent
    timeout: 5s
    idempotency_key: Idempotency-Key
    static_headers: { X-Kind: task }
    query: { connect_timeout: integer?, tag: list<string>? }
    headers: { X-Trace: string? }
    body: { title: string, priority: Priority = low, cost: number? | null, due: timestamp?, pin: secret? }
    response: Task
  tasks.add: { alias_of: tasks.create }
  tasks.replace: { method: PUT, path: "/tasks/{taskId}", body: Owner, response: none }
  tasks.list:
    method: GET
    path: /tasks
    query: { priority: Priority?, cost: integer? }
    pagination: by_cursor
    response: { at: [tasks, $], type: list<Task>, beside: Summary }
  tasks.archive:
    method: GET
    path: /archive
    pagination: { scheme: page, param: page, first: 0, total: count }
    response: { at: ids, type: list<TaskId> = empty }
  tasks.log:
    method: GET
    path: /log
    pagination: { scheme: offset, param: skip, total: count }
    response: { at: lines, type: list<string> }
  tasks.close:
    method: POST
    path: /close
    retry: idempotent
    body: { ids: { type: list<TaskId>, max_items: 2 } }
    split: ids
    response: { at: closed, type: integer }
  tasks.watch: { method: GET, path: /events, stream: sse, response: Task }
  files.upload:
    method: POST
    host: files
    path: /files
    multipart: { file: { type: file, mime: [text/plain] }, cost: integer? }
  board.get: { method: GET, path: "/boards/{boardId}", scope: board, auth: priority, bucket: boards, response: map<State => number> }

models:
  TaskId: { id: string, accepts: [BoardId] }
  BoardId: { id: integer }
  State: { enum: [open, done] }
  Priority: { enum: { low: 1, high: { value: 2, doc: Comes first. } } }
  Summary: { fields: { name: string? } }
  Task:
    keep_unknown: true
    also_in: details
    fields:
      id: TaskId
      title: { type: string = untitled, name: name, also: [caption] }
      priority: Priority = low
      cost: number? | null
      visible: boolean = true
      tags: list<string> = empty
      due: timestamp?
      owner: Owner?
      parent: Task?
  Owner:
    union:
      bot: { type: Bot, when: { kind: bot } }
      name: string
  Bot: { fields: { cost: number, extra: json? } }
