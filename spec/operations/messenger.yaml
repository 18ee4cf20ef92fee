# yaml-language-server: $schema=../schema.json
# The messenger. Its keys are snake_case, apart from those of files and uploads.

include: [../models/chats.yaml]

buckets:
  chats: { limit: 150, doc: All of the messenger that is not counted for each chat. }
  chats.send: { limit: 30, burst: 5, per: &each-chat [access_token, "{chatId}"] }
  chats.edit: { limit: 10, burst: 5, per: *each-chat }
  chats.reactions: { limit: 60, burst: 21, per: *each-chat }
  chats.deleteForMe: { limit: 20, burst: 10, per: *each-chat }

operations:
  # Chats

  chats.list:
    doc: Lists the account's chats, the latest active first.
    method: GET
    path: /api/v1/messenger/chats
    bucket: chats
    query:
      limit: &limit integer? -- The most items in a page.
      manual_unread: &manual-unread integer = 1 -- Every client sends 1, presumably to be told of chats marked unread by hand.
    pagination: { scheme: cursor, param: before, next: next_before, unique_by: chat_id, moves_to_top: true }
    response: { at: chats, type: list<Chat>, beside: ChatListInfo }

  chats.get:
    doc: Reads one chat.
    method: GET
    path: /api/v1/messenger/chats/{chatId}
    bucket: chats
    query: { manual_unread: *manual-unread }
    response: Chat

  chats.unread:
    doc: Counts the unread messages in all chats.
    method: GET
    path: /api/v1/messenger/chats/unread
    bucket: chats
    query: { manual_unread: *manual-unread }
    response: ChatUnread

  chats.createDirect:
    doc: Opens a chat with a user, or finds the one that there is.
    method: POST
    path: /api/v1/messenger/chats/dm
    bucket: chats
    retry: idempotent
    body: { target_user_id: UserId }
    response: ChatOpened

  chats.acceptRequest:
    doc: Accepts a chat that a stranger opened.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/accept
    bucket: chats
    retry: idempotent
    response: none

  chats.setPinned:
    doc: Pins a chat to the top of the list, or unpins it.
    method: PATCH
    path: /api/v1/messenger/chats/{chatId}/pin
    bucket: chats
    retry: idempotent
    body: { is_pinned: boolean }
    response: none

  chats.setMuted:
    doc: Mutes a chat, or unmutes it.
    method: PATCH
    path: /api/v1/messenger/chats/{chatId}/mute
    bucket: chats
    retry: idempotent
    body: { is_muted: boolean }
    response: none

  chats.setUnread:
    doc: Marks a chat as unread by hand, or takes the mark off.
    method: PATCH
    path: /api/v1/messenger/chats/{chatId}/unread
    bucket: chats
    retry: idempotent
    body: { unread: boolean }
    response: none

  chats.markRead:
    doc: Marks a message and all before it as read.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/read
    bucket: chats
    retry: idempotent
    body: { last_read_message: ChatMessageId }
    response: ChatRead

  # These three are never repeated: that could wipe messages that came in between.
  chats.clearHistory:
    doc: Clears a chat's history for this account.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/clear-history
    bucket: chats
    response: ChatChange

  chats.clearHistoryForAll:
    doc: Clears a chat's history for both sides.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/clear-history-all
    bucket: chats
    response: ChatChange

  chats.delete:
    doc: Deletes a chat.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/delete
    bucket: chats
    body:
      for_everyone: boolean = false -- Deletes it for the other side too.
    response: ChatChange

  # Messages

  chats.messages:
    doc: Lists a chat's messages, newest first.
    method: GET
    path: /api/v1/messenger/chats/{chatId}/messages
    bucket: chats
    query: { limit: *limit }
    pagination:
      { scheme: cursor, param: before, last_item: message_id, has_more: has_older, unique_by: message_id }
    response: { at: messages, type: list<ChatMessage>, beside: ChatHistoryInfo }

  chats.messagesAround:
    doc: Reads the messages on both sides of one, newest first.
    method: GET
    path: /api/v1/messenger/chats/{chatId}/messages/around/{messageId}
    bucket: chats
    query:
      limit: integer = 40 -- The most messages in all.
    response: ChatExcerpt

  # Nobody has seen the server recognise a repeated id, so sends are never repeated when in doubt.
  chats.sendMessage:
    doc: Sends a message. The account may need a subscription.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/messages
    bucket: chats.send
    body:
      text: &text string -- Plain text; the site allows 4,096 UTF-16 units. It may be empty beside a file or a post's card.
      reply_to_id: ChatMessageId | null -- The message that this one quotes.
      attachments: &attachments list<ChatFileId>? -- Files from `chats.upload.finalize`.
      entities: &entities { type: "list<ChatEntity>?", max_items: 50, doc: The text's formatting. }
      client_message_id: &client-message-id
        type: string -- The id by which the message can be recognised. It must be a fresh UUID v7.
        generate: uuid_v7
    response: ChatSent

  chats.sendMessageToUser:
    doc: Sends a message to a user, and opens a chat if there is none.
    method: POST
    path: /api/v1/messenger/users/{userId}/messages
    bucket: chats.send
    per: { chatId: userId }
    params: { userId: UserId }
    body:
      text: *text
      attachments: *attachments
      entities: *entities
      client_message_id: *client-message-id
    response: ChatSent

  chats.editMessage:
    doc: Changes a message. An empty list drops its files or its formatting.
    method: PATCH
    path: /api/v1/messenger/chats/{chatId}/messages/{messageId}
    bucket: chats.edit
    retry: idempotent
    body: { text: *text, attachments: *attachments, entities: *entities }
    response: ChatEdited

  chats.forwardMessages:
    doc: Forwards messages into this chat. It can succeed in part, so look at `failed`.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/messages/forward
    bucket: chats.send
    cost: message_ids
    body:
      source_chat_id: ChatId
      message_ids: list<ChatMessageId>
      client_message_ids:
        type: map<ChatMessageId => string> -- An id for the copy of each message.
        generate: { value: uuid_v7, for_each: message_ids }
    response: ChatForwarded

  chats.deleteMessagesForMe:
    doc: Deletes messages for this account. It can succeed in part, so look at `failed`.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/messages/delete-for-me
    bucket: chats.deleteForMe
    retry: idempotent
    body: { message_ids: list<ChatMessageId> }
    response: ChatDeletions

  chats.deleteMessagesForAll:
    doc: Deletes messages for both sides. It can succeed in part, so look at `failed`.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/messages/delete-for-all
    bucket: chats
    retry: idempotent
    body: { message_ids: list<ChatMessageId> }
    response: ChatDeletions

  chats.markHeard:
    doc: Marks a voice message as listened to.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/messages/{messageId}/heard
    bucket: chats
    retry: idempotent
    response: none

  chats.heardMessages:
    doc: Tells which of these voice messages were listened to.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/heard
    bucket: chats
    retry: safe
    body: { message_ids: list<ChatMessageId> }
    response: { at: message_ids, type: list<ChatMessageId> = empty }

  # Presence

  chats.sendAction:
    doc: Shows the other side for about five seconds what this account is doing, such as typing.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/action
    bucket: chats
    retry: idempotent
    body:
      type: { type: ChatAction, name: action }
      progress: number? -- From 0 to 1, for an upload.
    response: none

  chats.presence:
    doc: Tells whether a user is online.
    method: GET
    path: /api/v1/messenger/presence/{userId}
    bucket: chats
    params: { userId: UserId }
    response: { at: online, type: boolean }

  chats.presenceMany:
    doc: Tells which users are online. Some may be missing from the answer.
    method: POST
    path: /api/v1/messenger/presence
    bucket: chats
    retry: safe
    body: { user_ids: list<UserId> }
    response: { at: presence, type: map<UserId => boolean> = empty }

  # Reactions

  chats.reactionCatalog:
    doc: Lists the reactions that can be chosen.
    method: GET
    path: /api/v1/messenger/reactions/available
    bucket: chats
    response: ChatReactionCatalog

  chats.reactions:
    doc: Reads the reactions to a message.
    method: GET
    path: /api/v1/messenger/chats/{chatId}/messages/{messageId}/reactions
    bucket: chats
    response: ChatReactions

  chats.setReactions:
    doc: Replaces all of this account's reactions to a message. A 409 means that the version is old.
    method: PUT
    path: /api/v1/messenger/chats/{chatId}/messages/{messageId}/reactions
    bucket: chats.reactions
    body:
      reactions: list<ChatReaction>
      expected_version: string -- The `reaction_version` last seen.
      operation_id: { type: string, generate: uuid_v4, doc: The id of this write. }
    response: ChatReactions

  # Files

  chats.media:
    doc: Lists a chat's files of one category.
    method: GET
    path: /api/v1/messenger/chats/{chatId}/media
    bucket: chats
    query: { category: ChatMediaCategory, limit: *limit }
    pagination: { scheme: cursor, param: before, next: next_before }
    response: { at: items, type: list<ChatMediaItem> }

  chats.fileLinks:
    doc: Gives new addresses for files whose old ones have expired. Some may be missing from the answer.
    method: POST
    path: /api/v1/messenger/chats/{chatId}/file-links
    bucket: chats
    retry: safe
    split: file_ids
    body:
      file_ids: { type: list<ChatFileId>, max_items: 100 }
    response: { at: links, type: list<ChatFileLink> = empty }

  chats.upload.init:
    doc: Begins an upload in parts. Those left unfinished use up a quota.
    method: POST
    path: /api/v1/messenger/media/upload/init
    bucket: chats
    body:
      mime: string
      size: integer -- In bytes, from 1 to 2 GiB.
      totalParts: integer -- The size over 5 MiB, rounded up.
    response: { at: uploadId, type: ChatUploadId }

  chats.upload.part:
    doc: Sends 5 MiB of an upload, or what is left of it. Parts are counted from 0.
    method: PUT
    path: /api/v1/messenger/media/upload/{uploadId}/part/{index}
    bucket: chats
    retry: idempotent
    timeout: 5m
    params: { index: integer }
    body: bytes
    content_type: application/octet-stream
    response: none

  chats.upload.finalize:
    doc: Ends an upload, and gives the file's id for a message.
    method: POST
    path: /api/v1/messenger/media/upload/{uploadId}/finalize
    bucket: chats
    body:
      filename: string?
      width: integer? -- In pixels.
      height: integer? -- In pixels.
      durationMs: integer?
      waveform: string? -- In Base64. It makes a sound file a voice message.
      thumbhash: string? -- A blurred preview, in Base64.
      thumb: ChatThumb?
    response: ChatUploaded

  chats.fileSession:
    doc: Gets the short-lived cookie that downloads may need.
    method: POST
    path: /api/v1/messenger/browser-file-session
    bucket: chats
    retry: idempotent
    static_headers: { Origin: "https://xn--d1ah4a.com" }
    response: none

  chats.download:
    doc: Reads a file that was sent in a chat.
    method: GET
    path: /v1/chat-files/{fileId}
    bucket: chats
    params: { fileId: ChatFileId }
    redirects: follow
    response: bytes

  # Events

  chats.updates:
    doc: Reads the account's numbered events, oldest first. It answers at once, even with none.
    method: GET
    path: /api/v1/messenger/updates
    bucket: chats
    query:
      since: integer -- The number of the last event dealt with.
      limit: *limit
      capabilities: string = chat_settings -- The optional kinds of event to include.
      manual_unread: *manual-unread
    response: ChatFeed

  chats.stream:
    doc: Opens one connection that delivers events as they happen. Nothing missed is replayed.
    method: GET
    path: /api/v1/messenger/ws
    bucket: chats
    static_headers: { Origin: "https://xn--d1ah4a.com" }
    query:
      capabilities: string = chat_settings_v2 -- The optional kinds of event to include.
    timeout: 30s
    stream: websocket
    socket:
      protocols: itd.messenger.v1
      token_protocol: bearer.
      ping: ping
      pong: pong
      unauthorized: [4001, 4003]
    response: ChatEvent
