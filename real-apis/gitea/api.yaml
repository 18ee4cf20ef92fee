# As much of Gitea as shows each kind of credential, body and reply. Gitea has no rate limit.
name: gitea
hosts: { api: https://gitea.invalid }
credentials:
  login: basic
  token: { header: Authorization, prefix: "token " }
  url_key: { query: token }
  app: { oauth2: { token_url: /login/oauth/access_token } }
  session: { cookie: i_like_gitea }
defaults:
  auth: ["login?", "token?", "url_key?", "app?"]
  error: Problem
  params: { number: integer }

operations:
  tokens.create:
    method: POST
    path: /api/v1/users/{user}/tokens
    auth: login
    body: { name: string, scopes: list<string> }
    response: { at: sha1, type: secret }
  user.name:
    method: GET
    path: /api/v1/user
    response: { at: login, type: string }

  repos.create:
    method: POST
    path: /api/v1/user/repos
    body: { name: string, private: boolean = true, auto_init: boolean? }
    response: none
  repos.rename:
    method: PATCH
    path: /api/v1/repos/{owner}/{repo}
    body: { name: string }
    response: none

  files.create:
    method: POST
    path: /api/v1/repos/{owner}/{repo}/contents/{path}
    body: { content: string -- In Base64. }
    response: none
  files.raw:
    method: GET
    path: /api/v1/repos/{owner}/{repo}/raw/{path}
    redirects: follow
    not_modified: true
    response: bytes

  issues.create:
    method: POST
    path: /api/v1/repos/{owner}/{repo}/issues
    redirects: follow
    body: { title: string }
    response: Issue
  issues.list:
    method: GET
    path: /api/v1/repos/{owner}/{repo}/issues
    redirects: follow
    query: { limit: integer? }
    pagination: { scheme: link, total_header: X-Total-Count }
    response: list<Issue>
  issues.attach:
    method: POST
    path: /api/v1/repos/{owner}/{repo}/issues/{number}/assets
    multipart: { attachment: file }
    response: { at: browser_download_url, type: string }

  labels.create:
    method: POST
    path: /api/v1/repos/{owner}/{repo}/labels
    form: { name: string, color: string }
    response: { at: name, type: string }
  markdown.render:
    method: POST
    path: /api/v1/markdown/raw
    body: text
    response: text

  apps.create:
    method: POST
    path: /api/v1/user/applications/oauth2
    body: { name: string, redirect_uris: list<string>, confidential_client: boolean = true }
    response: App
  apps.redeem:
    method: POST
    path: /login/oauth/access_token
    auth: none
    form:
      grant_type: string = authorization_code
      client_id: string
      client_secret: secret
      redirect_uri: string
      code: secret
    response: { at: refresh_token, type: secret }

  # What a person does in a browser to let an app in.
  web.signIn:
    method: POST
    path: /user/login
    auth: none
    form: { user_name: string, password: secret }
    response: none
  web.authorize:
    method: GET
    path: /login/oauth/authorize
    auth: session
    query: { client_id: string, redirect_uri: string, response_type: string = code }
    response: text
  web.grant:
    method: POST
    path: /login/oauth/grant
    auth: session
    form:
      client_id: string
      redirect_uri: string
      _csrf: { type: secret, name: csrf }
      granted: boolean = true
    response: none

models:
  Problem:
    fields: { message: string, url: string }
  Issue:
    fields: { number: integer, title: string, created_at: timestamp, closed_at: timestamp? }
  App:
    fields: { client_id: string, client_secret: secret }
