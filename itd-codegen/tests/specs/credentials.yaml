# Every kind of credential. credentials.rs runs against the crate that this generates.
name: vault
hosts: { api: "https://api.example.com/v2" }
credentials:
  token: bearer
  login: basic
  key: { query: api_key }
  session: { cookie: sid }
  app: { oauth2: { token_url: /oauth/token, scopes: [read, write], bucket: tokens } }
  partner: { oauth2: { token_url: "https://auth.example.com/token?p=1", audience: vault, client_auth: body } }
  account: { header: X-Account }
buckets:
  default: { limit: 100, per: [token] }
  tokens: { limit: 10 }
scopes:
  admin: { credentials: [login] }
defaults:
  auth: ["login?", "token?"]
operations:
  either: { method: GET, path: /either, response: none }
  keyed: { method: GET, path: /keyed, auth: [key, session], response: none }
  own: { method: GET, path: /own, auth: app, response: none }
  shared: { method: GET, path: /shared, auth: partner, response: none }
  admin.get: { method: GET, path: /admin, scope: admin, auth: login, response: none }
