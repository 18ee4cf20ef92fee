# yaml-language-server: $schema=schema.json
# The format is described in docs/spec.md. After an edit, run `cargo xtask codegen`.
name: itd
doc: A client for итд.com.

include:
  - models/auth.yaml
  - models/users.yaml
  - models/posts.yaml
  - models/notifications.yaml
  - models/platform.yaml
  - models/shop.yaml
  - operations/messenger.yaml
  - operations/phone.yaml
  - operations/account.yaml
  - operations/checkout.yaml
  - operations/drawing.yaml

hosts:
  api: https://xn--d1ah4a.com # итд.com
  status: { url: "https://xn--80a7abcbg.xn--d1ah4a.com", limit_headers: false } # статус.итд.com

static_headers:
  X-Requested-With: XMLHttpRequest

credentials:
  access_token: bearer
  refresh_token: { cookie: refresh_token }

errors:
  code: [error.code, code, error]
  message: [error.message, error.detail, error.title, message, detail, title, error]
  wait: [error.retryAfter, error.retry_after, retryAfter, retry_after]
  fields: [error.errors, error.violations, errors, violations]
  refusal_code: RATE_LIMIT_EXCEEDED
  # Some failures come with a 200.
  failed_if_set: error
  failed_if_false: [success, data.success]
  # The schema validator answers in a shape of its own, with a copy of the request.
  echo: found
  cases:
    - { at: type, is: validation, code: VALIDATION_ERROR, message: "the request's {on} is not valid" }

rate_limit:
  window: 60s
  concurrency: 6
  limit_header: x-ratelimit-limit
  remaining_header: x-ratelimit-remaining
  retry_delays: [1s, 5s, 30s, 60s, 90s]
  wait_header: { name: x-ratelimit-retry-after-ms, unit: milliseconds }
  scope_header:
    name: x-ratelimit-scope
    values:
      chat: counter
      ip_flood: host
      global_flood: host
      new_recipients_hour: counter
      new_recipients_day: counter
  final_codes: [UPLOAD_QUOTA_EXCEEDED]
  pacing: react

buckets:
  default: { limit: 150 }
  auth: { limit: 35 }
  auth.refresh: { limit: 25 }
  auth.qr: { limit: 40 }
  auth.qrClaim: { limit: 300 }
  users: { limit: 40 }
  users.updateMe: { limit: 3 }
  users.follow: { limit: 7 }
  feed: { limit: 90 }
  posts.create: { limit: 5 }
  posts.like: { limit: 85 }
  posts.repost: { limit: 7 }
  posts.stats: { limit: 180 }
  posts.comments: { limit: 80 }
  posts.comment: { limit: 14 }
  comments.like: { limit: 22 }
  files.get: { limit: 40 }
  files.upload: { limit: 15, concurrency: 1 }
  files.remove: { limit: 15 }
  notifications: { limit: 40 }
  hashtags: { limit: 50 }
  hashtags.trending: { limit: 13 }
  search: { limit: 25 }
  verification.status: { limit: 6 }
  verification.submit: { limit: 3 }
  reports.create: { limit: 3 }
  shop: { limit: 150 }
  shop.consents.record: { limit: 15 }
  shop.orders.pay: { limit: 13 }
  shop.orders.verifyAccessCode: { limit: 13 }
  shop.orders.create: { limit: 12 }
  shop.orders.requestAccessCode: { limit: 4 }

# No header shows these; the figures are what another client observed.
ceilings:
  address: { scope: address, limits: { 1m: 90 }, host: api }
  likes: { scope: account, limits: { 1m: 30, 1h: 200 }, operations: [posts.like, comments.like] }
  comments: { scope: account, limits: { 1m: 5, 1h: 75 }, operations: [posts.comment, comments.reply] }
  follows: { scope: account, limits: { 1m: 5, 1h: 20 }, operations: [users.follow] }
  reposts: { scope: account, limits: { 1m: 5, 1h: 25 }, operations: [posts.repost] }
  posts: { scope: account, limits: { 1m: 5, 1h: 25 }, operations: [posts.create] }

# New items push a list down while it is walked, so every way of paging drops repeats.
paginations:
  cursor:
    scheme: cursor
    param: cursor
    next: &next [pagination.nextCursor, nextCursor, cursor, meta.cursor.next]
    has_more: &has-more [pagination.hasMore, hasMore]
    total: &total [total, pagination.total]
    unique_by: id
  comments:
    { scheme: cursor, param: cursor, next: *next, last_item: id, has_more: *has-more, total: *total, unique_by: id }
  page:
    scheme: page
    param: page
    has_more: [pagination.hasMore, hasMore]
    total: [pagination.total, total]
    unique_by: id
  offset:
    scheme: offset
    param: offset
    has_more: hasMore
    unique_by: id

defaults:
  auth: access_token
  envelope: data
  params:
    chatId: ChatId
    commentId: CommentId
    fileId: FileId
    messageId: ChatMessageId
    methodId: PaymentMethodId
    notificationId: NotificationId
    orderNumber: OrderNumber
    postId: PostId
    productId: ProductId
    sessionId: SessionId
    uploadId: ChatUploadId
    user: UserRef

operations:
  # Signing in

  auth.check:
    doc: Tells who is signed in. It succeeds without a token too.
    method: GET
    path: /api/profile
    auth: access_token?
    response: AuthState

  auth.captchaProvider:
    doc: Names the captcha in use and the field for its token. A 404 stands for Cloudflare's.
    method: GET
    path: /api/v1/auth/captcha/provider
    bucket: auth
    auth: none
    response: CaptchaProvider

  auth.captchaPage:
    doc: Gives the address of a page where a person can solve the captcha.
    method: GET
    path: /api/v1/auth/captcha/page
    bucket: auth
    auth: none
    response: CaptchaPage

  auth.signUp:
    doc: Registers an account and mails a code for `auth.verifyOtp`.
    deprecated: The server answers `EMAIL_SIGNUP_DISABLED`. Accounts are made by signing in by phone.
    method: POST
    path: /api/v1/auth/sign-up
    bucket: auth
    auth: none
    body:
      email: string
      password: secret -- 10 to 128 printable ASCII characters, with no space.
      turnstileToken: &turnstile-token secret? -- The captcha token, when the provider is `cloudflare`.
      token: &captcha-token secret? -- The captcha token, when the provider is `itd`.
    response: OtpFlow

  # Never repeated: the first attempt spends the captcha token, and may mail a code.
  auth.signIn:
    doc: Signs in with a password. The reply has an access token, or a flow token if a code was mailed.
    method: POST
    path: /api/v1/auth/sign-in
    bucket: auth
    auth: none
    body:
      email: string
      password: secret
      turnstileToken: *turnstile-token
      token: *captcha-token
    response: SignInResult

  auth.verifyOtp:
    doc: Trades the mailed code for an access token.
    method: POST
    path: /api/v1/auth/verify-otp
    bucket: auth
    auth: none
    body: { email: string, password: secret, otp: secret, flowToken: secret }
    response: { at: [accessToken, token], type: secret }

  auth.resendOtp:
    doc: Mails the code again.
    method: POST
    path: /api/v1/auth/resend-otp
    bucket: auth
    auth: none
    body: { email: string, flowToken: secret }
    response: AuthMessage

  auth.refresh:
    doc: Trades the refresh cookie for an access token and a new cookie. The old cookie dies at once.
    method: POST
    path: /api/v1/auth/refresh
    bucket: auth.refresh
    auth: refresh_token? # Without it the server answers REFRESH_TOKEN_MISSING.
    response: { at: [accessToken, token], type: secret }

  auth.logout:
    doc: Ends this login on the server.
    method: POST
    path: /api/v1/auth/logout
    bucket: auth
    response: none

  auth.forgotPassword:
    doc: Mails a code for `auth.resetPassword`.
    method: POST
    path: /api/v1/auth/forgot-password
    bucket: auth
    auth: none
    body:
      email: string
      turnstileToken: *turnstile-token
      token: *captcha-token
    response: OtpFlow

  auth.resetPassword:
    doc: Sets a new password with the mailed code. It does not sign in.
    method: POST
    path: /api/v1/auth/reset-password
    bucket: auth
    auth: none
    body: { email: string, otp: secret, flowToken: secret, newPassword: secret }
    response: AuthMessage

  auth.changePassword:
    doc: Replaces your password.
    method: POST
    path: /api/v1/auth/change-password
    bucket: auth
    body: { currentPassword: secret, newPassword: secret }
    response: AuthMessage

  auth.sessions:
    doc: Lists the account's logins.
    method: GET
    path: /api/v1/auth/sessions
    bucket: auth
    response: { at: sessions, type: list<Session> }

  auth.revokeSession:
    doc: Ends one login.
    method: DELETE
    path: /api/v1/auth/sessions/{sessionId}
    bucket: auth
    response: none

  auth.revokeOtherSessions:
    doc: Ends every login but this one.
    method: DELETE
    path: /api/v1/auth/sessions
    bucket: auth
    response: RevokeSessionsResult

  auth.qrStart:
    doc: Begins a sign-in by QR code. The cookies it sets belong with the later steps.
    method: POST
    path: /api/v1/auth/qr/start
    bucket: auth.qr
    auth: none
    response: QrLoginStart

  auth.qrClaim:
    doc: Asks how a QR sign-in stands, and collects the access token once it is approved.
    method: POST
    path: /api/v1/auth/qr/claim
    bucket: auth.qrClaim
    auth: none
    body:
      qrId: QrId
      claimToken: secret
      turnstileToken: *turnstile-token
      token: *captcha-token
    response: QrLoginClaim

  auth.qrStream:
    doc: Follows a QR sign-in as it is scanned and then approved or rejected.
    method: POST
    path: /api/v1/auth/qr/stream
    auth: none
    body: { qrId: QrId, claimToken: secret }
    stream: sse
    response: QrLoginStreamEvent

  auth.qrScan:
    doc: Describes the device that shows a QR code. Only a login made by the mobile app may ask.
    method: POST
    path: /api/v1/auth/qr/scan
    bucket: auth.qr
    body: { qrId: QrId, secret: secret }
    response: QrLoginTarget

  auth.qrApprove:
    doc: Lets the device behind a scanned QR code in.
    method: POST
    path: /api/v1/auth/qr/approve
    bucket: auth.qr
    body: { qrId: QrId, secret: secret }
    response: none

  auth.qrReject:
    doc: Turns the device behind a scanned QR code away.
    method: POST
    path: /api/v1/auth/qr/reject
    bucket: auth.qr
    body: { qrId: QrId, secret: secret }
    response: none

  # Users

  users.me:
    doc: Reads your own profile. An account that has none yet gets a 404.
    method: GET
    path: /api/users/me
    bucket: users
    response: Me

  users.updateMe:
    doc: Changes the given parts of your profile.
    method: PUT
    path: /api/users/me
    bucket: users.updateMe
    retry: idempotent
    body:
      displayName: string?
      username: string?
      avatar: string? -- One emoji, which is also your clan.
      bio: string? | null -- Null clears it.
      bannerId: FileId? | null -- An uploaded image. Null removes the banner.
    response:
      type: UpdatedProfile
      assume: { displayName: "{displayName}" }

  users.deactivate:
    doc: Deletes your account. It can be restored for 30 days.
    method: DELETE
    path: /api/users/me
    response:
      type: DeactivateResult
      assume: { deleted: true }

  users.restore:
    doc: Brings your deleted account back.
    method: POST
    path: /api/users/me/restore
    response:
      type: RestoreResult
      assume: { restored: true }

  users.createProfile:
    doc: Gives a new account its profile.
    method: POST
    path: /api/users/profile
    body:
      username: string
      displayName: string
      avatar: string? -- One emoji, which is also your clan.
    response:
      type: CreatedProfile
      assume: { displayName: "{displayName}" }

  users.get:
    doc: Reads as much of a user's profile as you may see.
    method: GET
    path: /api/users/{user}
    bucket: users
    response: PublicProfile

  users.checkUsername:
    doc: Tells whether a username is free.
    method: GET
    path: /api/users/check-username
    bucket: users
    auth: access_token?
    query: { username: string }
    response: { at: available, type: boolean }

  users.search:
    doc: Finds users by name. The server may have dropped this route; `search.all` does the same.
    method: GET
    path: /api/users/search
    bucket: users
    query:
      q: string -- The text to look for.
      limit: integer? -- The most users to return.
    response: { at: users, type: list<UserSummary> }

  users.whoToFollow:
    doc: Suggests users to follow.
    method: GET
    path: /api/users/suggestions/who-to-follow
    bucket: users
    response: { at: users, type: list<UserSummary> }

  users.topClans:
    doc: Lists the largest clans.
    method: GET
    path: /api/users/stats/top-clans
    bucket: users
    response: { at: clans, type: list<Clan> }

  users.follow:
    doc: Follows a user, or asks to if the profile is private.
    method: POST
    path: /api/users/{user}/follow
    bucket: users.follow
    body: {}
    response: FollowResult

  users.unfollow:
    doc: Stops following a user.
    method: DELETE
    path: /api/users/{user}/follow
    bucket: users.follow
    response:
      type: FollowResult
      assume: { following: false }

  users.followers:
    doc: Lists a user's followers. For other people the server may give only the first 20.
    method: GET
    path: /api/users/{user}/followers
    bucket: users
    query: &page-size
      limit: integer? -- The most items on a page.
    pagination: page
    response: { at: [users, followers, $], type: list<UserSummary> }

  users.following:
    doc: Lists those whom a user follows. For other people the server may give only the first 20.
    method: GET
    path: /api/users/{user}/following
    bucket: users
    query: *page-size
    pagination: page
    response: { at: [users, following, $], type: list<UserSummary> }

  users.followStatus:
    doc: Tells which of these users you follow.
    method: POST
    path: /api/users/follow-status
    retry: safe
    body:
      userIds: { type: list<UserId>, max_items: 20 }
    split: userIds
    response: map<UserId => boolean>

  users.block:
    doc: Blocks a user.
    method: POST
    path: /api/users/{user}/block
    body: {}
    response: none

  users.unblock:
    doc: Lifts a block.
    method: DELETE
    path: /api/users/{user}/block
    response: none

  users.blocked:
    doc: Lists the users you have blocked.
    method: GET
    path: /api/users/me/blocked
    bucket: users
    query: *page-size
    pagination: page
    response: { at: [users, blocked, $], type: list<UserSummary> }

  users.getPrivacy:
    doc: Reads your privacy settings.
    method: GET
    path: /api/users/me/privacy
    bucket: users
    response: PrivacySettings

  users.updatePrivacy:
    doc: Changes the given privacy settings.
    method: PUT
    path: /api/users/me/privacy
    retry: idempotent
    body:
      isPrivate: boolean? -- Whether followers need your approval.
      wallAccess: AccessType? -- Who may write on your wall.
      likesVisibility: AccessType? -- Who may see what you liked.
      messageAccess: AccessType? -- Who may write to you.
      showLastSeen: boolean? -- Whether others see when you were online.
    response:
      type: PrivacySettings
      assume: { isPrivate: "{isPrivate}", showLastSeen: "{showLastSeen}" }

  users.pins:
    doc: Lists the badges you have earned.
    method: GET
    path: /api/users/me/pins
    bucket: users
    response: PinsResult

  users.setPin:
    doc: Shows one of your badges beside your name.
    method: PUT
    path: /api/users/me/pin
    retry: idempotent
    body: { slug: string }
    response: SetPinResult

  users.removePin:
    doc: Hides the badge beside your name.
    method: DELETE
    path: /api/users/me/pin
    response: none

  # Posts

  posts.list:
    doc: Reads a feed.
    method: GET
    path: /api/posts
    bucket: feed
    query:
      tab: FeedTab? -- Which feed; the popular one if not given.
      limit: integer? -- The most posts on a page, up to 50.
    pagination: cursor
    response: &posts { at: [posts, $], type: list<Post> }

  posts.create:
    doc: Publishes a post. It needs text, an attachment or a poll.
    method: POST
    path: /api/posts
    bucket: posts.create
    body:
      content: string -- The text, which may be empty.
      spans: list<Span>? -- Formatting over the text.
      wallRecipientId: UserId? -- The user on whose wall to post.
      attachmentIds:
        type: list<FileId>? -- Uploaded images, or one video.
        max_items: 10
      poll: CreatePollInput?
    response:
      type: NewPost
      assume: { content: "{content}", spans: "{spans}" }

  posts.get:
    doc: Reads a post with its top comments.
    method: GET
    path: /api/posts/{postId}
    response: Post

  posts.update:
    doc: Replaces the text of your post, within 48 hours of publishing it.
    method: PUT
    path: /api/posts/{postId}
    retry: idempotent
    body:
      content: string
      spans: list<Span>? -- Formatting over the text.
    response:
      type: PostUpdateResult
      assume: { id: "{postId}", content: "{content}", spans: "{spans}" }

  posts.remove:
    doc: Deletes your post.
    method: DELETE
    path: /api/posts/{postId}
    response: none

  posts.restore:
    doc: Brings your deleted post back.
    method: POST
    path: /api/posts/{postId}/restore
    response: none

  posts.like:
    doc: Likes a post.
    method: POST
    path: /api/posts/{postId}/like
    bucket: posts.like
    response:
      type: LikeResult
      assume: { liked: true }

  posts.unlike:
    doc: Takes your like off a post.
    method: DELETE
    path: /api/posts/{postId}/like
    bucket: posts.like
    response:
      type: LikeResult
      assume: { liked: false }

  posts.repost:
    doc: Reposts a post.
    method: POST
    path: /api/posts/{postId}/repost
    bucket: posts.repost
    body:
      content: string? -- Your own text above it.
    response:
      type: NewPost
      assume: { content: "{content}" }

  posts.unrepost:
    doc: Removes your repost of a post.
    method: DELETE
    path: /api/posts/{postId}/repost
    bucket: posts.repost
    response: none

  posts.pin:
    doc: Pins a post to the top of your wall.
    method: POST
    path: /api/posts/{postId}/pin
    response:
      type: PinPostResult
      assume: { success: true }

  posts.unpin:
    doc: Unpins a post.
    method: DELETE
    path: /api/posts/{postId}/pin
    response:
      type: PinPostResult
      assume: { success: true }

  posts.vote:
    doc: Votes in a post's poll.
    method: POST
    path: /api/posts/{postId}/poll/vote
    body:
      optionIds: list<PollOptionId> -- One option, or several if the poll allows it.
    response:
      type: VotedPoll
      assume: { postId: "{postId}", hasVoted: true, votedOptionIds: "{optionIds}" }

  posts.stats:
    doc: Reads the counters of several posts. Unknown ids are left out of the reply.
    method: POST
    path: /api/posts/stats
    bucket: posts.stats
    retry: safe
    body: { ids: list<PostId> }
    response: { at: posts, type: list<PostStats> }

  posts.byUser:
    doc: Reads a user's wall, with what others wrote on it.
    method: GET
    path: /api/posts/user/{user}
    query:
      limit: integer? -- The most posts on a page, up to 50.
      sort: WallSort?
      pinnedPostId: PostId? -- A post to put first.
    pagination: cursor
    response: *posts

  posts.likedByUser:
    doc: Lists the posts that a user liked. Hidden likes give an empty page.
    method: GET
    path: /api/posts/user/{user}/liked
    query: *page-size
    pagination: cursor
    response: *posts

  # Comments

  posts.comments:
    doc: Lists a post's comments.
    method: GET
    path: /api/posts/{postId}/comments
    bucket: posts.comments
    query:
      limit: integer? -- The most comments on a page.
      sort: CommentSort?
    pagination: comments
    response: { at: [comments, $], type: list<Comment> }

  posts.comment:
    doc: Comments on a post. It needs text or an attachment.
    method: POST
    path: /api/posts/{postId}/comments
    bucket: posts.comment
    body:
      content: string -- The text; empty for a voice comment.
      attachmentIds: &comment-attachments
        type: list<FileId>? -- Uploaded files; for a voice comment, one Ogg recording.
        max_items: 4
    response:
      type: NewComment
      assume: { content: "{content}" }

  comments.replies:
    doc: Lists the replies to a comment.
    method: GET
    path: /api/comments/{commentId}/replies
    query: *page-size
    pagination: page
    response: { at: [replies, $], type: list<Comment> }

  comments.reply:
    doc: Replies to a comment.
    method: POST
    path: /api/comments/{commentId}/replies
    body:
      content: string -- The text; empty for a voice reply.
      attachmentIds: *comment-attachments
      replyToUserId: UserId? -- The user being answered.
    response:
      type: NewComment
      assume: { content: "{content}" }

  comments.update:
    doc: Replaces the text of your comment.
    method: PATCH
    path: /api/comments/{commentId}
    retry: idempotent
    body: { content: string }
    response:
      type: CommentUpdateResult
      assume: { id: "{commentId}", content: "{content}" }

  comments.remove:
    doc: Deletes a comment.
    method: DELETE
    path: /api/comments/{commentId}
    response: none

  comments.restore:
    doc: Brings a deleted comment back.
    method: POST
    path: /api/comments/{commentId}/restore
    response: none

  comments.like:
    doc: Likes a comment.
    method: POST
    path: /api/comments/{commentId}/like
    bucket: comments.like
    response:
      type: LikeResult
      assume: { liked: true }

  comments.unlike:
    doc: Takes your like off a comment.
    method: DELETE
    path: /api/comments/{commentId}/like
    bucket: comments.like
    response:
      type: LikeResult
      assume: { liked: false }

  # Files

  files.upload:
    doc: Uploads a file, to be attached to a post, a comment or your profile.
    method: POST
    path: /api/files/upload
    bucket: files.upload
    timeout: 5m
    multipart:
      file:
        type: file
        mime:
          - image/jpeg
          - image/png
          - image/gif
          - image/webp
          - image/avif
          - image/heic
          - image/heif
          - video/mp4
          - video/webm
          - video/quicktime
          - audio/ogg
    response: UploadedFile

  files.get:
    doc: Describes an uploaded file. One that is attached to nothing may get a 404, and the server may have dropped this route.
    method: GET
    path: /api/files/{fileId}
    bucket: files.get
    response: UploadedFile

  files.remove:
    doc: Deletes an uploaded file.
    method: DELETE
    path: /api/files/{fileId}
    bucket: files.remove
    response: none

  # Notifications

  notifications.list:
    doc: Lists your notifications, newest first.
    method: GET
    path: /api/notifications/ # the server needs the last slash
    bucket: notifications
    query: *page-size
    pagination: offset
    response: { at: [notifications, $], type: list<Notification> }

  notifications.count:
    doc: Counts your unread notifications.
    method: GET
    path: /api/notifications/count
    bucket: notifications
    response: { at: count, type: integer }

  notifications.markRead:
    doc: Marks a notification as read.
    method: POST
    path: /api/notifications/{notificationId}/read
    retry: idempotent
    response: MarkReadResult

  notifications.markReadBatch:
    doc: Marks several notifications as read.
    method: POST
    path: /api/notifications/read-batch
    retry: idempotent
    body:
      ids: { type: list<NotificationId>, max_items: 20 }
    split: ids
    response: MarkReadResult

  notifications.markAllRead:
    doc: Marks every notification as read.
    method: POST
    path: /api/notifications/read-all
    retry: idempotent
    response: MarkReadResult

  notifications.getSettings:
    doc: Reads which notifications you get.
    method: GET
    path: /api/notifications/settings
    bucket: notifications
    response: NotificationSettings

  notifications.updateSettings:
    doc: Turns the given kinds of notification on or off.
    method: PUT
    path: /api/notifications/settings
    retry: idempotent
    body:
      enabled: boolean? -- The switch over all the others.
      sound: boolean?
      follows: boolean?
      wallPosts: boolean?
      likes: boolean?
      comments: boolean?
      mentions: boolean?
    response:
      type: NotificationSettings
      assume:
        enabled: "{enabled}"
        sound: "{sound}"
        follows: "{follows}"
        wallPosts: "{wallPosts}"
        likes: "{likes}"
        comments: "{comments}"
        mentions: "{mentions}"

  notifications.stream:
    doc: Opens one connection that delivers notifications as they happen. Nothing missed is replayed.
    method: GET
    path: /api/notifications/stream
    static_headers: { Cache-Control: no-cache }
    headers:
      Last-Event-ID: string? -- The id of the last event seen, if the server gave one.
    timeout: 90s
    stream: sse

  realtime.poll.updates:
    doc: The earlier id of `events.notifications.poll.updates`.
    alias_of: notifications.list

  realtime.poll.unread:
    doc: The earlier id of `events.notifications.poll.unread`.
    alias_of: notifications.count

  events.notifications.poll.updates:
    doc: Lists notifications on behalf of polling, which a custom bucket rule can then tell apart.
    alias_of: notifications.list

  events.notifications.poll.unread:
    doc: Counts unread notifications on behalf of polling.
    alias_of: notifications.count

  # Hashtags and search

  hashtags.search:
    doc: Finds hashtags. The server may have dropped this route; `search.all` does the same.
    method: GET
    path: /api/hashtags
    bucket: hashtags
    auth: access_token?
    query:
      q: string? -- The text to look for.
      limit: integer? -- The most hashtags to return.
    response: { at: [hashtags, $], type: list<Hashtag> }

  hashtags.trending:
    doc: Lists the hashtags that are popular now.
    method: GET
    path: /api/hashtags/trending
    bucket: hashtags.trending
    auth: access_token?
    query:
      limit: integer? -- The most hashtags to return, up to 50.
    response: { at: [hashtags, $], type: list<Hashtag> }

  hashtags.posts:
    doc: Lists the posts that carry a hashtag.
    method: GET
    path: /api/hashtags/{tag}/posts
    bucket: hashtags
    auth: access_token?
    params:
      tag: string -- The hashtag, without its `#`.
    query: *page-size
    pagination: cursor
    response: { at: [posts, $], type: list<Post> = empty, beside: HashtagContext }

  search.all:
    doc: Finds users and hashtags.
    method: GET
    path: /api/search
    bucket: search
    auth: access_token?
    query:
      q: string -- The text to look for.
      userLimit: integer? -- The most users to return.
      hashtagLimit: integer? -- The most hashtags to return.
    response: SearchResult

  # Reports, subscription and verification

  reports.create:
    doc: Reports a post, a comment or a user to the moderators, once.
    method: POST
    path: /api/reports
    bucket: reports.create
    body:
      targetType: ReportTargetType
      targetId: ReportTargetId
      reason: ReportReason
      description: string?
    response: Report

  subscription.status:
    doc: Reads the state of your paid subscription.
    method: GET
    path: /api/v1/subscription/ # the server needs the last slash
    response: Subscription

  subscription.pay:
    doc: Starts a payment for the subscription.
    method: POST
    path: /api/v1/subscription/pay
    response: PaymentStart

  subscription.setAutoRenewal:
    doc: Turns automatic renewal on or off.
    method: POST
    path: /api/v1/subscription/auto-renewal
    retry: idempotent
    body: { enabled: boolean }
    response: AutoRenewalResult

  subscription.bindCard:
    doc: Starts saving a bank card.
    method: POST
    path: /api/v1/subscription/bind-card
    response: PaymentStart

  subscription.methods:
    doc: Lists your saved payment methods.
    method: GET
    path: /api/v1/subscription/methods
    response: list<PaymentMethod>

  subscription.setDefaultMethod:
    doc: Chooses the payment method for renewals.
    method: PUT
    path: /api/v1/subscription/methods/{methodId}/default
    retry: idempotent
    response: PaymentMethodResult

  subscription.removeMethod:
    doc: Forgets a payment method.
    method: DELETE
    path: /api/v1/subscription/methods/{methodId}
    response: PaymentMethodResult

  verification.status:
    doc: Tells how your request to be verified stands.
    method: GET
    path: /api/verification/status
    bucket: verification.status
    response: VerificationStatus

  verification.submit:
    doc: Asks for your account to be verified.
    method: POST
    path: /api/verification/submit
    bucket: verification.submit
    body:
      videoUrl: string -- The `url` of an uploaded video.
    response:
      type: VerificationSubmission
      assume: { success: true }

  # The platform

  platform.version:
    doc: Lists the versions of the official apps, by app name.
    method: GET
    path: /api/platform/version
    auth: none
    response: map<PlatformClientVersion>

  platform.changelog:
    doc: Lists what changed in each release of the site.
    method: GET
    path: /api/platform/changelog
    auth: access_token?
    response: list<ChangelogEntry>

  platform.announcements:
    doc: Lists the current announcements.
    method: GET
    path: /api/platform/announcements
    auth: access_token?
    response: { at: announcements, type: list<Announcement> = empty }

  platform.portal:
    doc: Tells whether a seasonal event is on, and where.
    method: GET
    path: /api/v1/portal
    auth: access_token?
    response: Portal

  platform.status:
    doc: Reads the health of the site's services from the status host.
    method: GET
    host: status
    path: /api/status
    auth: none
    response: PlatformStatus

  telemetry.dwell:
    doc: Reports how long posts were on screen.
    method: POST
    path: /api/v1/i
    body:
      sid: &run-id string -- A UUID that the app makes once for each run.
      e: { type: list<DwellEntry>, name: entries }
    response: none

  telemetry.interaction:
    doc: Reports opened photos and watched videos.
    method: POST
    path: /api/v1/x
    body:
      sid: *run-id
      e: { type: list<InteractionEntry>, name: entries }
    response: none

  # The shop

  shop.products.list:
    doc: Lists the products.
    method: GET
    path: /api/v1/shop/products
    bucket: shop
    auth: access_token?
    response: list<ShopProduct>

  shop.products.get:
    doc: Reads one product.
    method: GET
    path: /api/v1/shop/products/{productId}
    bucket: shop
    auth: access_token?
    response: ShopProduct

  shop.delivery.countries:
    doc: Lists the countries that the shop delivers to.
    method: GET
    path: /api/v1/shop/delivery/countries
    bucket: shop
    auth: access_token?
    response: list<ShopDeliveryCountry>

  shop.delivery.cities:
    doc: Finds cities by name.
    method: GET
    path: /api/v1/shop/delivery/cities
    bucket: shop
    auth: access_token?
    query:
      q: string -- The text to look for.
      country: string? -- A country code such as `RU`.
    response: list<ShopDeliveryCity>

  shop.delivery.points:
    doc: Lists a city's pick-up points.
    method: GET
    path: /api/v1/shop/delivery/points
    bucket: shop
    auth: access_token?
    query: { cityCode: integer }
    response: list<ShopDeliveryPoint>

  shop.delivery.calculate:
    doc: Prices the delivery of some items to a city.
    method: POST
    path: /api/v1/shop/delivery/calculate
    bucket: shop
    auth: access_token?
    retry: safe
    body: { items: list<ShopOrderItemInput>, to: ShopDeliveryDestination }
    response: ShopDeliveryCalculation

  shop.orders.create:
    doc: Places an order.
    method: POST
    path: /api/v1/shop/orders
    bucket: shop.orders.create
    auth: access_token?
    retry: idempotent
    idempotency_key: Idempotency-Key
    body:
      items: list<ShopOrderItemInput>
      recipient: ShopRecipient
      consents: list<ShopConsent>
      consentContext: ShopConsentContext
    response: ShopCreatedOrder

  shop.orders.list:
    doc: Lists your orders, or those that an order token opens.
    method: GET
    path: /api/v1/shop/orders/my
    auth: access_token?
    headers: &order-token
      X-Order-Token:
        type: secret? -- A guest's token from `shop.orders.verifyAccessCode`, or the `pass` of a new order.
        name: order_token
    response: { at: items, type: list<ShopOrderSummary> }

  shop.orders.get:
    doc: Reads one order.
    method: GET
    path: /api/v1/shop/orders/{orderNumber}
    auth: access_token?
    headers: *order-token
    response: ShopOrder | null

  shop.orders.pay:
    doc: Starts the payment for an order.
    method: POST
    path: /api/v1/shop/orders/{orderNumber}/pay
    bucket: shop.orders.pay
    auth: access_token?
    headers: *order-token
    body:
      returnUrl: string -- Where the payment page sends the buyer afterwards.
    response: ShopPayment

  shop.orders.requestAccessCode:
    doc: Mails a guest a code that opens their orders.
    method: POST
    path: /api/v1/shop/orders/lookup/request
    bucket: shop.orders.requestAccessCode
    auth: none
    body: { email: string }
    response: none

  shop.orders.verifyAccessCode:
    doc: Trades the mailed code for an order token.
    method: POST
    path: /api/v1/shop/orders/lookup/verify
    bucket: shop.orders.verifyAccessCode
    auth: none
    body: { email: string, code: secret }
    response: ShopOrderAccessVerification

  shop.consents.record:
    doc: Records what a visitor agreed to.
    method: POST
    path: /api/v1/shop/consents
    bucket: shop.consents.record
    auth: access_token?
    body: { consents: list<ShopConsent>, consentContext: ShopConsentContext }
    response: none
