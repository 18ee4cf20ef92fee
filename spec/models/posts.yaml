# yaml-language-server: $schema=../schema.json
models:
  PostId: { id: string, doc: The id of a post. }
  CommentId: { id: string, doc: The id of a comment or a reply. }
  FileId: { id: string, doc: The id of an uploaded file. }
  PollId: { id: string, doc: The id of a poll. }
  PollOptionId: { id: string, doc: The id of an answer in a poll. }
  HashtagId: { id: string, doc: The id of a hashtag. }

  FeedTab: { enum: [popular, following, clan], doc: A feed. }
  WallSort: { enum: [new, popular], doc: An order of posts on a wall. }
  CommentSort: { enum: [newest, oldest, popular], doc: An order of comments. }

  Post:
    doc: A post. Each route leaves some fields out; a missing counter or flag is unknown, not zero or false.
    fields:
      id: PostId
      content: string = empty -- The text, with no markup. It may be empty.
      spans: list<Span> = empty -- Formatting over the text.
      author: Author
      authorId: UserId? -- Given in some feeds; the same as the id of `author`.
      createdAt: timestamp
      editedAt: timestamp? -- None if it was never edited, and on some routes.
      attachments: list<Attachment> = empty -- Its images or video.
      poll: Poll? -- Its poll. The posts of a hashtag come without one.
      originalPost: Post? -- What this one reposts.
      likesCount: integer? -- None where the route leaves it out, which does not mean zero.
      commentsCount: integer? -- Replies included.
      repostsCount: integer? -- None where the route leaves it out, which does not mean zero.
      viewsCount: integer? -- The posts of a hashtag may lack it.
      isLiked: boolean? -- Whether you liked it.
      isReposted: boolean? -- Whether you reposted it.
      isOwner: boolean? -- Whether it is yours.
      isViewed: boolean? -- Whether you have seen it.
      isPinned: boolean? -- Whether it is at the top of the wall. Only walls say.
      isDeleted: boolean = false -- Set on the original of a repost.
      wallRecipientId: UserId? -- The owner of the wall it was written on.
      wallRecipient: Author? -- The same owner; either field can come without the other.
      dominantEmoji: string? -- The leading reaction.
      vs: string? -- The token to quote when reporting a view.
      comments: list<Comment>? -- The top comments, on some routes.
      notebook: Notebook? -- A seasonal decoration.

  NewPost:
    doc: A post that you have just made. It is there even if the server tells no more than its id.
    fields:
      id: PostId
      content: string = empty -- The text, with no markup. It may be empty.
      spans: list<Span>? -- Formatting over the text.
      author: Author? -- You, without your id.
      createdAt: timestamp?
      attachments: list<Attachment>? -- Its images or video.
      poll: Poll?
      originalPost: Post? -- What this one reposts.
      wallRecipientId: UserId? -- The owner of the wall it was written on.
      wallRecipient: Author? -- The same owner; either field can come without the other.
      vs: string? -- The token to quote when reporting a view.
      notebook: Notebook? -- A seasonal decoration.

  Notebook:
    doc: The paper that a post is drawn on.
    fields:
      style: NotebookStyle?

  NotebookStyle: { enum: [grid, ruled], doc: A kind of notebook paper. }

  Comment:
    doc: A comment or a reply.
    fields:
      id: CommentId
      content: string = empty -- Empty for a voice comment.
      spans: list<Span> = empty -- Formatting over the text.
      author: Author
      createdAt: timestamp
      editedAt: timestamp? -- When it was edited, if the server says.
      attachments: list<Attachment> = empty -- Its images, videos or voice recording.
      likesCount: integer? -- None where the route leaves it out, which does not mean zero.
      repliesCount: integer? -- None on a reply.
      isLiked: boolean? -- Whether you liked it.
      isOwner: boolean? -- Whether it is yours.
      replies: list<Comment>? -- The first few.
      replyTo: CommentReplyTo? -- The user whom it answers, if it is a reply.
      postId: PostId? -- The post that holds it, if the server says.

  NewComment:
    doc: A comment or a reply that you have just made. It is there even if the server tells no more than its id.
    fields:
      id: CommentId
      content: string = empty -- Empty for a voice comment.
      spans: list<Span>? -- Formatting over the text.
      author: Author? -- You.
      createdAt: timestamp?
      attachments: list<Attachment>? -- Its images, videos or voice recording.
      replyTo: CommentReplyTo? -- The user whom it answers, if it is a reply.
      postId: PostId? -- The post that holds it, if the server says.

  CommentReplyTo:
    doc: The user whom a reply answers.
    fields:
      id: UserId -- The id of the user, not of a comment.
      username: string | null -- Some accounts have none.
      displayName: string -- The name that is shown, as opposed to the username.

  AttachmentType: { enum: [image, video, audio, media, file], doc: What an attachment holds. }

  Attachment:
    doc: A file on a post or a comment.
    fields:
      id: FileId
      type: { type: AttachmentType, name: kind, doc: "Whether it is an image, a video or a recording." }
      url: string -- The address of the file.
      thumbnailUrl: string? -- The address of a small preview.
      width: integer? -- In pixels.
      height: integer? -- In pixels.
      filename: string? -- As its sender named it, so it is not safe to use as a path.
      mimeType: string? -- Its media type, such as `image/png`.
      size: integer? -- In bytes.
      duration: number? -- In seconds.
      order: integer? -- Its place among the attachments.

  UploadedFile:
    doc: A file on the server.
    fields:
      id: FileId -- What a post, a comment or a profile takes to attach it.
      url: string? -- The address of the file.
      filename: string? -- As its sender named it, so it is not safe to use as a path.
      mimeType: string? -- Its media type, such as `image/png`.
      size: integer? -- In bytes.
      createdAt: timestamp? -- Only `files.get` says.

  SpanType:
    doc: What a span does to its text. The last four are other spellings of link, strike and monospace.
    enum:
      [hashtag, mention, link, bold, italic, underline, strike, spoiler, monospace, quote, text_link, strikethrough, code, pre]

  Span:
    doc: A formatted stretch of text. Spans may nest and overlap.
    fields:
      type: { type: SpanType, name: kind, doc: What it does to its text. }
      offset: integer -- Where it starts, in UTF-16 code units.
      length: integer -- In UTF-16 code units.
      url: string? -- The target of a link.
      tag: string? -- A hashtag without its `#`, or the username in an older mention.
      username: string? -- The user mentioned.
      id: UserId? -- The id of the user mentioned.

  Poll:
    doc: A poll on a post.
    fields:
      id: PollId
      postId: PostId -- The post that holds it.
      question: string
      options: list<PollOption> = empty -- The answers.
      multipleChoice: boolean? -- Whether a user may choose several answers.
      totalVotes: integer -- How many votes it has had.
      hasVoted: boolean? -- Whether you voted.
      votedOptionIds: list<PollOptionId> = empty -- What you voted for.
      createdAt: timestamp?

  VotedPoll:
    doc: A poll after your vote.
    fields:
      id: PollId?
      postId: PostId -- The post that holds it.
      question: string?
      options: list<PollOption>? -- The answers.
      multipleChoice: boolean? -- Whether a user may choose several answers.
      totalVotes: integer? -- How many votes it has had.
      hasVoted: boolean -- Whether you voted.
      votedOptionIds: list<PollOptionId> = empty -- What you voted for.
      createdAt: timestamp?

  PollOption:
    doc: An answer in a poll.
    fields:
      id: PollOptionId
      text: string
      position: integer -- From 0.
      votesCount: { type: integer, also: [voteCount, votes], doc: How many chose it. }

  CreatePollInput:
    doc: A poll for a new post.
    fields:
      question: string -- Up to 200 characters.
      options: list<CreatePollOption> -- From 2 to 10 different answers.
      multipleChoice: boolean = false -- Whether a user may choose several answers.

  CreatePollOption:
    doc: An answer in a new poll.
    fields:
      text: string -- Up to 100 characters.

  PostUpdateResult:
    doc: A post's text after an edit.
    fields:
      id: PostId
      content: string = empty -- The new text, with no markup.
      spans: list<Span>? -- Formatting over the text.
      updatedAt: timestamp | null -- The time of the edit.

  CommentUpdateResult:
    doc: A comment's text after an edit.
    fields:
      id: CommentId
      content: string = empty -- The new text.
      editedAt: timestamp | null -- The time of the edit.

  PostStats:
    doc: The counters of a post.
    fields:
      id: PostId
      likesCount: integer
      commentsCount: integer -- Replies included.
      repostsCount: integer
      viewsCount: integer
      dominantEmoji: string? -- The leading reaction.

  LikeResult:
    doc: The likes after yours was added or removed.
    fields:
      liked: boolean -- Whether you like it now.
      likesCount: integer? -- How many like it now.

  PinPostResult:
    doc: The outcome of pinning or unpinning a post.
    fields:
      success: boolean = false
      pinnedPostId: PostId? -- None after unpinning.

  Hashtag:
    doc: A hashtag.
    fields:
      id: HashtagId
      name: string -- Without the `#`.
      postsCount: integer? -- How many posts carry it.

  HashtagContext:
    doc: What comes with each page of a hashtag's posts.
    fields:
      hashtag: Hashtag? -- None if the server does not know it.

  ReportId: { id: string, doc: The id of a report. }
  ReportTargetId: { id: string, accepts: [PostId, CommentId, UserId], doc: The id of what is reported. }
  ReportTargetType: { enum: [post, comment, user], doc: What is reported. }
  ReportReason: { enum: [spam, violence, hate, adult, fraud, other], doc: Why something is reported. }

  Report:
    doc: A report that the moderators have received.
    fields:
      id: ReportId?
      createdAt: timestamp?

  ViewReason:
    doc: Why a post left the screen.
    enum: { scrolled_away: 0, focus_lost: 1, tab_hidden: 2, page_left: 3, unobserved: 4, time_threshold: 5 }

  ViewSource:
    doc: Where a post was seen.
    enum: { global_feed: 1, following_feed: 2, clan_feed: 3, profile: 4, hashtag: 5, post_page: 6, link: 7, search: 8 }

  InteractionType:
    doc: What was done with an attachment.
    enum: { photo_opened: 1, video_progress: 2 }

  DwellEntry:
    doc: One stay of a post on the screen.
    fields:
      v: &view-token
        type: string -- The post's `vs`.
        name: view_token
      et: { type: integer, name: entered_at_ms, doc: Unix time when it came into view. }
      xt: { type: integer, name: exited_at_ms, doc: Unix time when it left. }
      md: { type: integer, name: duration_ms, doc: The time it was in view. }
      r: { type: ViewReason, name: reason, doc: Why it left the screen. }
      s: &source
        type: ViewSource? -- Where it was seen.
        name: source
      sc:
        type: string? -- More about the source, such as the hashtag.
        name: source_context
      b:
        type: integer? -- 1 if the post had been seen before.
        name: repeat

  InteractionEntry:
    doc: One action on a post's attachment.
    fields:
      t: { type: InteractionType, name: kind, doc: What was done. }
      v: *view-token
      ai:
        type: string -- The id of the post or of the attachment; other clients disagree on which.
        name: item_id
      mi:
        type: integer? -- Which attachment, from 0.
        name: media_index
      s: *source
      pm:
        type: integer? -- How far the video has played.
        name: position_ms
      dm:
        type: integer? -- The length of the video.
        name: duration_ms
