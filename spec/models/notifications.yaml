# yaml-language-server: $schema=../schema.json
models:
  NotificationId: { id: string, doc: The id of a notification. }

  NotificationType:
    doc: What a notification is about. The last six are longer spellings of the first six.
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

  EntityType: { enum: [post, comment], doc: What a notification points to. }

  Notification:
    doc: |
      Something that happened to you or to what you wrote.

      For a comment, a reply or a like on a comment, the target is the post and the subject is the
      comment. For a repost, the target is the repost and the subject is the original.
    also_in: payload
    fields:
      id: NotificationId
      type: { type: NotificationType, name: kind }
      createdAt: timestamp
      actor: Actor? -- None on a notice from the site.
      targetType: EntityType?
      targetId: string?
      subjectType: EntityType?
      subjectId: string?
      preview:
        type: string? -- The text of the post or comment, or why verification was refused.
        also: entityPreview
      title: string? -- The text of a notice from the site.
      read: { type: boolean = false, also: isRead }
      readAt: timestamp?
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
      success: boolean? -- It can be false although the call succeeded.
      markedCount:
        type: integer?
        also: [count, marked]

  NotificationSettings:
    doc: Which notifications you get.
    also_in: preferences
    fields:
      enabled: { type: boolean = true, also: webEnabled, doc: The switch over all the others. }
      sound: { type: boolean = true, also: soundEnabled }
      follows: boolean = true
      wallPosts: boolean = true
      likes: { type: boolean = true, also: reactions }
      comments: { type: boolean = true, also: replies }
      mentions: boolean = true
