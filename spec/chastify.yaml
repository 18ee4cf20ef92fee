# yaml-language-server: $schema=schema.json
# The format is described in docs/spec.md. After an edit, run `cargo xtask codegen`.
name: chastify
doc: A client for the backend of a Chastify extension.

hosts:
  api: https://chastify.net

credentials:
  api_key: bearer
  main_token: { header: x-chastify-main-token }

scopes:
  session:
    doc: One opened extension session, with a quota of its own.
    params: [sessionId]
    credentials: [main_token]

# The vendor documents no error body. Clients have seen `error` as an object and as a code; a wait
# and field errors are looked for in the default places.
errors:
  code: [error.code, code, error]
  message: [error.message, error.detail, error.title, message, detail, title, error]
  failed_if_set: error
  failed_if_false: [ok, success]

# The server is not known to send limit headers, so the client keeps to the limits below.
rate_limit:
  window: 60s
  pacing: adaptive
  retry_delays: [500ms, 1s, 2s]
  per: [api_key, "{sessionId}"]

buckets:
  read: { limit: 300 }
  write: { limit: 120 }
  upload: { limit: 10 }
  action: { limit: 30 }
  token: { limit: 30 }

defaults:
  auth: [api_key, main_token]
  scope: session
  params: { sessionId: SessionId, fileId: FileId }

operations:
  session.get:
    doc: Reads the lock's state, the extension's configuration and what the session may do.
    method: GET
    path: /api/extensions/sessions/{sessionId}
    bucket: read
    response: Session

  state.get:
    doc: Reads the JSON that the extension keeps for this session.
    method: GET
    path: /api/extensions/sessions/{sessionId}/state
    bucket: read

  state.put:
    doc: Replaces the extension's state.
    method: PUT
    path: /api/extensions/sessions/{sessionId}/state
    bucket: write
    body:
      data: json -- An object, of up to 64 KiB unless the app's settings say otherwise.

  state.patch:
    doc: Merges an object into the extension's state.
    method: PATCH
    path: /api/extensions/sessions/{sessionId}/state
    bucket: write
    body: { data: json }

  metadata.get:
    doc: Reads the session's home actions and unlock blockers. The method and path are inferred.
    method: GET
    path: /api/extensions/sessions/{sessionId}/metadata
    bucket: read

  metadata.patch:
    doc: Changes the session's metadata. The method and path are inferred.
    method: PATCH
    path: /api/extensions/sessions/{sessionId}/metadata
    bucket: write
    body: json

  files.upload:
    doc: Uploads an image. The form of the request is a guess.
    method: POST
    path: /api/extensions/sessions/{sessionId}/files
    bucket: upload
    timeout: 5m
    multipart: { file: file }
    response: StoredFile

  files.get:
    doc: Gets a fresh signed address for a file.
    method: GET
    path: /api/extensions/sessions/{sessionId}/files/{fileId}
    bucket: read
    response: StoredFile

  action.run:
    doc: Acts on the lock.
    method: POST
    path: /api/extensions/sessions/{sessionId}/action
    bucket: action
    body:
      name: string -- Such as `add_time`, `freeze` or `task.assign`.
      params: json -- Whatever the action takes; `add_time` takes a number of seconds.

  device.command:
    doc: Sends a command to the wearer's device.
    method: POST
    path: /api/extensions/sessions/{sessionId}/device-command
    bucket: action
    body:
      command: string -- One of those that `session.get` lists, such as `all.stop`.
      params: json?

  logs.custom:
    doc: Adds an entry to the lock's log.
    method: POST
    path: /api/extensions/sessions/{sessionId}/logs/custom
    bucket: action
    body:
      title: string -- Up to 180 characters.
      description: string? -- Up to 2000 characters.
      role: LogRole?
      icon: string?
      color: string? -- A `#` and 3 or 6 hexadecimal digits.

  notifications.custom:
    doc: Notifies the wearer, the keyholder or both.
    method: POST
    path: /api/extensions/sessions/{sessionId}/notifications/custom
    bucket: action
    body:
      title: string -- Up to 100 characters.
      message: string -- Up to 500 characters.
      target: NotificationTarget = wearer
      showPageOverlay: boolean = false

  auth.token:
    doc: Issues a launch token for the extension's frame. Keep the reply secret.
    method: GET
    path: /api/extensions/sessions/{sessionId}/auth
    bucket: token
    retry: unsafe

models:
  SessionId: { id: string, doc: The id of an extension session. }
  FileId: { id: string, doc: The id of an uploaded file. }
  LogRole: { enum: [extension, wearer, keyholder], doc: Whom a log entry is from. }
  NotificationTarget: { enum: [wearer, keyholder, both], doc: Who gets a notification. }

  Session:
    doc: An extension session. Only part of its shape is known.
    keep_unknown: true
    also_in: data
    fields:
      lockData: LockData?

  LockData:
    doc: The state of a lock.
    keep_unknown: true
    fields:
      frozen: boolean?
      unlockable: boolean?
      trusted: boolean?
      taskAssigned: boolean?
      timeLockedSeconds: number?
      timeRemainingSeconds: number?
      maxTimeRemainingSeconds: number?
      taskPoints: number?
      taskPointsRequired: number?
      lockTitle: string?
      wearerUsername: string?
      keyholderUsername: string?
      wearerLastSeenTimestamp: timestamp? -- None when the wearer hides it.
      keyholderLastSeenTimestamp: timestamp? -- None when the keyholder hides it.

  StoredFile:
    doc: An uploaded file.
    keep_unknown: true
    also_in: [file, data]
    fields:
      id: FileId? -- It never changes, so this is the thing to store.
      signedUrl: secret? -- A short-lived address that opens the file.
