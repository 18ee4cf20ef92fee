# yaml-language-server: $schema=../schema.json
models:
  NotificationId: { id: string, doc: The id of a notification. }

  NotificationType:
    doc: What a notification is about. Those from `post_reaction` to `comment_reaction` are longer spellings of the first six.
    enum:
      - like
      - comment
      - repost
      - mention
      - reply
      - comment_like
      - comment_mention
      - wall_post
      - follow
      - follow_request
      - follow_accepted
      - verification_approved
      - verification_rejected
      - post_reaction
      - post_comment
      - post_repost
      - post_mention
      - comment_reply
      - comment_reaction
      - alice_task_reminder

  EntityType: { enum: [post, comment], doc: What a notification points to. }

  Notification:
    doc: |
      Something that happened to you or to what you wrote.

      For a comment, a reply or a like on a comment, the target is the post and the subject is the
      comment. For a repost, the target is the repost and the subject is the original.
    also_in: payload
    fields:
      id: NotificationId
      type: { type: NotificationType, name: kind, doc: "What happened. Some types have two spellings, which `short` makes one." }
      createdAt: timestamp
      actor: Actor? -- None on a notice from the site.
      targetType: EntityType? -- What the target is. None for a follow.
      targetId: string? -- The post that it leads to. `post_id` reads it from every form.
      subjectType: EntityType? -- What the subject is. Likes of posts, follows and old notifications have none.
      subjectId: string? -- The comment, or the original of a repost. `comment_id` reads it from every form.
      preview:
        type: string? -- The text of the post or comment, or why verification was refused.
        also: entityPreview
      title: string? -- The text of a notice from the site.
      read: { type: "boolean?", also: isRead, doc: Whether it has been marked as read. }
      readAt: timestamp? -- When it was marked. The stream may leave it out.
      sound: boolean = false -- Whether to play a sound; only the stream says.
      userId: UserId? -- The recipient; only the stream says.
      actors: list<Actor> = empty -- Everyone behind a grouped notification.
      count: integer? -- How many events a grouped notification stands for.
      entityId: string? -- What a grouped notification is about.
      parentEntityId: string? -- The post that holds it, if that is a comment.
      clickUrl: string? -- Where a grouped notification leads.
      updatedAt: timestamp? -- When a grouped notification last grew.

  MarkReadResult:
    doc: The outcome of marking notifications as read. The server gives one field or both.
    fields:
      success: boolean? -- The server's own verdict, if it gives one.
      markedCount:
        type: integer? -- How many were marked.
        also: [count, marked]

  NotificationSettings:
    doc: Which notifications you get.
    also_in: preferences
    fields:
      enabled: { type: "boolean?", also: webEnabled, doc: The switch over all the others. }
      sound: { type: "boolean?", also: soundEnabled, doc: Whether they play a sound. }
      follows: boolean? -- Those about followers.
      wallPosts: boolean? -- Those about posts on your wall.
      likes: { type: "boolean?", also: reactions, doc: Those about likes. }
      comments: { type: "boolean?", also: replies, doc: Those about comments. }
      mentions: boolean? -- Those about mentions of you.
