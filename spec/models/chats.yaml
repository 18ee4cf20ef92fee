# yaml-language-server: $schema=../schema.json
# No real reply of the messenger has been published, so as little as possible is required.
models:
  ChatId: { id: string, doc: A chat's id. }
  ChatMessageId: { id: string, doc: A chat message's id. }
  ChatFileId: { id: string, doc: The id of a file in the messenger. Those of posts are another kind. }
  ChatUploadId: { id: string, doc: The id of an upload that is under way. }

  Chat:
    doc: A chat between this account and one other.
    keep_unknown: true
    fields:
      chat_id: ChatId
      chat_type: integer? -- Only 0 is known, a chat of two.
      unread_count: integer? -- How many of its messages this account has not read.
      title: string? -- The other side's name.
      avatar: string? -- The other side's emoji.
      other_user_id: UserId? -- The other side.
      other_user_deleted: boolean = false -- Whether the other side's account is deleted.
      other_read_message_id: ChatMessageId? -- The last message that the other side has read.
      my_read_message_id: ChatMessageId? -- The last message that this account has read.
      marked_unread: boolean? -- Whether it was marked unread by hand.
      is_request: boolean? -- Whether a stranger opened it and it is not accepted yet.
      is_pinned: boolean? -- Whether this account has pinned it, as `chats.setPinned` does.
      is_muted: boolean? -- Whether this account has muted it, as `chats.setMuted` does.
      last_message: ChatPreview?

  ChatPreview:
    doc: A chat's last message, in brief.
    keep_unknown: true
    fields:
      id: ChatMessageId -- The id of the message, not of the chat.
      text: string = empty
      sender_id: UserId?
      at: timestamp? -- When it was sent.
      attachment_kind: string? -- Its values are not known.
      attachment_filename: string? -- Chosen by the sender, so never use it as a path.
      attachment_count: integer? -- How many files the message has.

  ChatListInfo:
    doc: What comes beside a page of chats.
    fields:
      event_seq: &present integer? -- The number of the account's latest event.

  ChatUnread:
    doc: What is unread in all chats.
    fields:
      total: integer? -- How many messages are unread.
      chats_with_unread: integer? -- How many chats hold them.
      event_seq: *present

  ChatOpened:
    doc: A chat that was opened or found.
    fields:
      chat_id: ChatId
      created: boolean? -- False if it existed.

  ChatChange:
    doc: The numbers that a write took in the account's events.
    fields:
      event_seq: &number integer? -- The event's number, or the last of them if it takes several.
      event_seq_count: &count integer? -- How many numbers it takes, if more than one.

  ChatRead:
    doc: A chat after it was marked as read.
    fields:
      last_read_message: ChatMessageId? -- The mark. This message counts as read too.
      remaining_unread: integer? -- How many messages are still unread.
      event_seq: *number
      event_seq_count: *count

  # Messages

  ChatMessage:
    doc: A message. It names neither its chat nor its sender's name.
    keep_unknown: true
    fields:
      message_id: ChatMessageId
      sender_id: UserId -- It may be this account.
      created_at: timestamp
      text: string = empty -- Plain text. Its formatting is in `entities`.
      edited_at: timestamp?
      attachments: list<ChatAttachment> = empty
      entities: list<ChatEntity> = empty -- The text's formatting, and cards of posts.
      reactions: list<ChatReactionCount> = empty -- Each reaction, with how many chose it.
      reaction_version: string? -- What `chats.setReactions` expects.
      reply_to: ChatQuote? -- The message that it answers.
      is_deleted: boolean = false
      unavailable: boolean = false -- How this differs from `is_deleted` is not known.
      forwarded_from_chat: ChatId? -- If it was forwarded, the chat that it came from.
      forwarded_from_msg: ChatMessageId? -- If it was forwarded, the id of the original.
      forwarded_from_sender_id: UserId? -- If it was forwarded, who wrote the original.
      forwarded_from_name: string? -- If it was forwarded, the name of who wrote the original.
      client_message_id: string? -- The id that its sender's client chose.

  ChatQuote:
    doc: The message that another answers.
    fields:
      message_id: ChatMessageId
      sender_id: UserId?
      sender_name: string?
      text: string = empty

  ChatEntity:
    doc: A style over a piece of a message's text, or a card beside it.
    keep_unknown: true
    fields:
      type: { type: ChatEntityKind, name: kind }
      offset: integer? -- Where the piece begins, in UTF-16 units. A card has none.
      length: integer? -- In UTF-16 units.
      url: string? -- The address of a `text_link`.
      post_id: PostId? -- The post that a card shows.
      sticker_id: string? -- A sticker can be read but not sent.

  ChatEntityKind:
    doc: What an entity does.
    enum: [bold, italic, underline, strike, code, spoiler, text_link, post, sticker]

  ChatHistoryInfo:
    doc: What comes beside a page of messages.
    fields:
      read_cursors: &read-cursors map<UserId => ChatReadMark> = empty -- How far each side has read.
      my_last_read: &my-last-read ChatReadMark? -- How far this account has read.
      event_seq: *present

  ChatExcerpt:
    doc: The messages around one.
    fields:
      messages: list<ChatMessage> = empty -- Newest first.
      target_message_id: ChatMessageId? -- The one in the middle.
      has_older: boolean? -- Whether the chat has messages before these.
      has_newer: boolean? -- Whether the chat has messages after these.
      read_cursors: *read-cursors
      my_last_read: *my-last-read
      event_seq: *present

  ChatReadMark:
    doc: The last message that someone has read.
    fields:
      message_id: ChatMessageId
      timestamp: timestamp?

  ChatSent:
    doc: What the server says of a message that was sent. It is not the whole message.
    fields:
      message_id: ChatMessageId
      chat_id: ChatId? -- Only from `chats.sendMessageToUser`.
      client_message_id: string? -- The id that the send carried.
      created_at: timestamp?
      attachments: list<ChatAttachment>?
      replayed: boolean = false -- Whether the server knew the `client_message_id`, and sent nothing anew.
      event_seq: *number
      event_seq_count: *count

  ChatEdited:
    doc: What the server says of a message that was edited.
    fields:
      message_id: ChatMessageId?
      edited_at: timestamp?
      attachments: list<ChatAttachment>?
      entities: list<ChatEntity>? -- The text's formatting, and cards of posts.
      event_seq: *number
      event_seq_count: *count

  ChatForwarded:
    doc: What became of messages that were forwarded.
    fields:
      ok:
        type: list<ChatForward> = empty -- Those that were forwarded. A call can succeed in part, so see `failed` too.
        unreadable: set_aside
      failed: &failed
        type: list<json> = empty -- Those for which it failed. Their form is not known.
        unreadable: fail
      event_seq: *number
      event_seq_count: *count

  ChatForward:
    doc: One forwarded message.
    fields:
      source_message_id: ChatMessageId? -- The original.
      message_id: ChatMessageId? -- The copy.
      created_at: timestamp?
      forwarded_from_sender_id: UserId? -- Who wrote the original.
      forwarded_from_name: string? -- The name of who wrote the original.

  ChatDeletions:
    doc: What became of messages that were to be deleted.
    fields:
      ok:
        type: list<ChatMessageId> = empty -- Those that were deleted. A call can succeed in part, so see `failed` too.
        unreadable: set_aside
      failed: *failed
      event_seq: *number
      event_seq_count: *count

  ChatAction:
    doc: What someone is doing in a chat.
    enum: [typing, record_voice, record_video, upload_photo, upload_video, upload_voice, upload_document]

  # Reactions

  ChatReaction:
    doc: An emoji or a picture with which to react.
    keep_unknown: true
    fields:
      type: { type: ChatReactionKind, name: kind }
      emoji: string? -- Given when the kind is `emoji`.
      file_id: string? -- The picture of a `custom` one.
      title: string? -- Only in the catalogue.

  ChatReactionKind:
    doc: What a reaction is made of.
    enum: [emoji, custom]

  ChatReactionCount:
    doc: How many chose a reaction.
    fields:
      reaction: ChatReaction
      count: integer?
      chosen: boolean? -- Whether this account did. Do not trust it in an event.

  ChatReactions:
    doc: The reactions to a message.
    fields:
      message_id: ChatMessageId?
      reactions: list<ChatReactionCount> = empty
      reaction_version: string? -- What the next `chats.setReactions` expects.

  ChatReactionCatalog:
    doc: The reactions that can be chosen.
    fields:
      hash: string? -- Stands for this version of the catalogue.
      user_max: integer? -- The most that one user may put on a message.
      reactions: list<ChatReaction> = empty

  # Files

  ChatAttachment:
    doc: A file in a message. Its kind shows in `mime`.
    keep_unknown: true
    fields:
      fileId: ChatFileId -- What `chats.fileLinks` takes to give a new `url`.
      url: string? -- It may be relative to the API's host, and it expires.
      filename: string? -- Chosen by the sender, so never use it as a path.
      mime: string? -- Its media type, such as `image/png`.
      sizePlain: integer? -- In bytes.
      width: integer? -- In pixels.
      height: integer? -- In pixels.
      durationMs: integer? -- How long it plays, in milliseconds.
      expiresIn: &expires-in integer? -- How long `url` lasts, presumably in seconds.
      thumbUrl: string? -- The address of a small preview.
      thumbWidth: integer? -- The width of that preview.
      thumbHeight: integer? -- The height of that preview.
      thumbhash: string? -- A blurred preview, in Base64.
      waveform: string? -- In Base64. A sound file that has one is a voice message.

  ChatFileLink:
    doc: A new address for a file.
    fields:
      fileId: ChatFileId
      url: string -- It may be relative to the API's host.
      expiresIn: *expires-in
      thumbUrl: string? -- The address of a small preview.

  ChatMediaCategory:
    doc: A category of a chat's files.
    enum: { photos_and_videos: 0, files: 1, music: 2, voice: 3 }

  ChatMediaItem:
    doc: A file, with the message that it came in.
    fields:
      message_id: ChatMessageId -- The message that holds the file.
      sender_id: UserId?
      created_at: timestamp?
      file: ChatAttachment

  ChatThumb:
    doc: A small picture that stands for a file.
    fields:
      bytes: string -- A JPEG in Base64.
      width: integer
      height: integer

  ChatUploaded:
    doc: A file that is ready to be sent.
    fields:
      fileId: ChatFileId -- What a send or an edit takes in `attachments`.
      sizeCipher: integer? -- Its size as stored, in bytes.

  # Events

  ChatFeed:
    doc: A page of the account's events.
    fields:
      events: { type: list<ChatEvent> = empty, unreadable: set_aside, doc: Oldest first. }
      next_event_seq: integer? -- The next `since`. It may lie beyond the last event.
      reset_required:
        type: boolean = false -- The server can no longer replay from `since`. Look at this first.
        unreadable: fail
      chats: { type: list<Chat> = empty, unreadable: drop, doc: "The chats that changed, as they are now." }

  ChatEvent:
    doc: Something that happened in one of the account's chats.
    union:
      new_message: { type: ChatNewMessage, when: { type: new_message } }
      new_messages: { type: ChatNewMessages, when: { type: new_messages } }
      own_messages: { type: ChatNewMessages, when: { type: own_messages }, doc: This account sent messages. }
      message_edited: { type: ChatMessageEdited, when: { type: message_edited } }
      message_deleted: { type: ChatMessageDeleted, when: { type: message_deleted } }
      messages_deleted: { type: ChatMessagesDeleted, when: { type: messages_deleted } }
      messages_read: { type: ChatMessagesRead, when: { type: messages_read } }
      message_reactions: { type: ChatReactionsChanged, when: { type: message_reactions } }
      chat_created: { type: ChatCreated, when: { type: chat_created } }
      chat_deleted: { type: ChatCleared, when: { type: chat_deleted } }
      history_cleared: { type: ChatCleared, when: { type: history_cleared } }
      chat_settings: { type: ChatSettingsChanged, when: { type: chat_settings } }
      typing: { type: ChatTyping, when: { type: typing } }
      presence: { type: ChatPresence, when: { type: presence } }
      other: { type: ChatOtherEvent, doc: An event of an unknown kind. }

  ChatNewMessage:
    doc: A message has come.
    fields: { chat_id: ChatId, message: ChatMessage, event_seq: *number, event_seq_count: *count }

  ChatNewMessages:
    doc: Several messages have come.
    fields:
      chat_id: ChatId
      messages: { type: list<ChatMessage>, unreadable: set_aside }
      event_seq: *number
      event_seq_count: *count

  ChatMessageEdited:
    doc: A message was edited.
    fields:
      chat_id: ChatId
      message_id: ChatMessageId
      message: ChatMessage -- As it is now.
      event_seq: *number
      event_seq_count: *count

  ChatMessageDeleted:
    doc: A message was deleted.
    fields:
      chat_id: ChatId
      message_id: ChatMessageId
      new_last_message: ChatPreview? -- The chat's last message now, if the server says.
      event_seq: *number
      event_seq_count: *count

  ChatMessagesDeleted:
    doc: Several messages were deleted.
    fields:
      chat_id: ChatId
      message_ids: list<ChatMessageId>
      new_last_message: ChatPreview? -- The chat's last message now, if the server says.
      event_seq: *number
      event_seq_count: *count

  ChatMessagesRead:
    doc: Someone has read up to a message.
    fields:
      chat_id: ChatId
      user_id: UserId -- It may be this account.
      last_read_message: ChatMessageId -- The last message that the user has read.
      event_seq: *number
      event_seq_count: *count

  ChatReactionsChanged:
    doc: The reactions to a message have changed.
    fields:
      chat_id: ChatId
      message_id: ChatMessageId
      reactions: list<ChatReactionCount> = empty -- All that it has now.
      reaction_version: string? -- What the next `chats.setReactions` expects.
      event_seq: *number
      event_seq_count: *count

  ChatCreated:
    doc: A chat was opened.
    fields:
      chat_id: ChatId
      chat: Chat?
      messages:
        type: list<ChatMessage> = empty -- A newcomer's first message may come here and nowhere else.
        unreadable: set_aside
      event_seq: *number
      event_seq_count: *count

  ChatCleared:
    doc: A chat or its history is gone.
    fields: { chat_id: ChatId, event_seq: *number, event_seq_count: *count }

  ChatSettingsChanged:
    doc: Some of a chat's settings have changed. The others are `None`.
    fields:
      chat_id: ChatId
      is_pinned: boolean?
      is_muted: boolean?
      marked_unread: boolean? -- Whether it is now marked unread by hand.
      is_request: boolean? -- Whether it is a stranger's chat that is not accepted yet.
      unread_count: integer?
      event_seq: *number
      event_seq_count: *count

  ChatTyping:
    doc: Someone is typing, recording or uploading. It has no number, so a missed one is gone.
    fields:
      chat_id: ChatId
      user_id: UserId
      action: ChatAction = typing -- What the user is doing.
      progress: number? -- From 0 to 1, for an upload.

  ChatPresence:
    doc: Someone came online or left. It has no number, so a missed one is gone.
    fields: { user_id: UserId, online: boolean }

  ChatOtherEvent:
    doc: An event as it came.
    keep_unknown: true
    fields:
      type: { type: "string?", name: kind, doc: "The server's name for the event." }
      event_seq: *number
      event_seq_count: *count
