# Discord's limits as its documents describe them, not tried live. The figures of routes come from the replies.
name: discord

hosts:
  api: https://discord.com

credentials:
  bot_token: { header: Authorization, prefix: "Bot " }
  user_token: bearer

rate_limit:
  bucket_header: X-RateLimit-Bucket
  scope_header: { name: X-RateLimit-Scope, values: { global: host, user: counter, shared: counter } }
  # discord.js gives a request 15 s in all.
  proxy_max_wait: 10s

buckets:
  routes: { limit: unlimited, per: [account, "{resource}"] }
  global: { limit: 50, window: 1s, per: [account] }

routes:
  - { path: "/*/interactions/{resource}/*", bucket: routes }
  - path: ["/*/channels/{resource}/*", "/*/guilds/{resource}/*", "/*/webhooks/{resource}/*"]
    bucket: routes
    also: { global: 1 }
  - { path: /*, bucket: routes, also: { global: 1 } }
