# yaml-language-server: $schema=../schema.json
models:
  UserId: { id: string, doc: The id of a user. }
  UserRef: { id: string, accepts: [UserId], doc: A user's id or username. }

  Author:
    doc: Who wrote a post or a comment, or owns a wall.
    fields:
      id: UserId? -- Missing from a post that you have just made, whose author is you.
      username: &username string | null -- Some accounts have none.
      displayName: string
      avatar: &avatar string? -- An emoji, which is also the user's clan.
      verified: &verified { type: boolean = false, also: isVerified }
      pin: &pin Pin? -- The badge beside the name.
      hasNuksta: &nuksta boolean = false -- Whether the user has the paid subscription.

  Actor:
    doc: Who caused a notification.
    fields:
      id: UserId
      username: *username
      displayName: string
      avatar: *avatar
      hasNuksta: *nuksta
      isFollowing: &following boolean = false -- Whether you follow the user.
      isFollowedBy: &followed-by boolean = false -- Whether the user follows you.

  UserSummary:
    doc: A user in a list.
    fields:
      id: UserId
      username: *username
      displayName: string
      avatar: *avatar
      verified: *verified
      hasNuksta: *nuksta
      isFollowing: *following
      isFollowedBy: *followed-by
      followersCount: integer? -- Given in search results and suggestions.
      blockedAt: timestamp? -- Given in the list of blocked users.

  Me:
    doc: Your own account.
    union:
      deleted: { type: DeletedAccount, when: { isDeleted: true }, doc: It has been deleted. }
      profile: MyProfile -- It is in use.

  MyProfile:
    doc: Your own profile.
    fields:
      id: UserId
      username: *username
      displayName: string
      avatar: *avatar
      verified: *verified
      pin: *pin
      banner: string? -- The address of an image.
      bio: string?
      wallAccess: AccessType?
      likesVisibility: AccessType?
      followersCount: integer?
      followingCount: integer?
      postsCount: integer?
      createdAt: timestamp?
      isPrivate: boolean = false
      isPhoneVerified: boolean = false
      subscription: SubscriptionState?

  DeletedAccount:
    doc: What is left of a deleted account.
    fields:
      isDeleted: boolean
      canRestore: boolean = false
      restoreDeadline: timestamp?
      id: UserId?
      username: string?

  PublicProfile:
    doc: Someone's profile. A private profile or a block, either way round, hides most of it.
    fields:
      id: UserId
      username: *username
      displayName: string
      avatar: *avatar
      verified: *verified
      pin: *pin
      hasNuksta: *nuksta
      banner: string? -- The address of an image.
      bio: string?
      wallAccess: AccessType?
      likesVisibility: AccessType?
      followersCount: integer?
      followingCount: integer?
      postsCount: integer?
      createdAt: timestamp?
      pinnedPostId: PostId?
      isPrivate: boolean = false -- Whether the profile is closed to you.
      isFollowing: *following
      isFollowedBy: *followed-by
      canMessage: boolean = false
      online: boolean = false
      lastSeen: LastSeen? -- None when the user hides it.
      isBlockedByMe: boolean = false
      isBlockedByThem: boolean = false -- Not given if you block the user too.

  LastSeen:
    doc: When a user was last online.
    union:
      ago: LastSeenAgo -- Roughly how long ago.
      at: timestamp -- The exact time.

  LastSeenAgo:
    doc: Roughly how long ago a user was online.
    fields:
      unit: LastSeenUnit
      value: integer? -- How many minutes or hours.

  LastSeenUnit:
    doc: The scale of the time since a user was online.
    enum: [just_now, minutes, hours, recently, this_week, this_month, long_ago]

  UpdatedProfile:
    doc: The part of your profile that an update returns.
    fields:
      id: UserId
      username: *username
      displayName: string
      bio: string?
      updatedAt: timestamp

  CreatedProfile:
    doc: A profile that has just been made.
    fields:
      id: UserId
      username: *username
      displayName: string
      avatar: *avatar
      createdAt: timestamp

  DeactivateResult:
    doc: The outcome of deleting your account.
    fields:
      deleted: { type: boolean = false, also: success }
      message: string?
      restoreDeadline: timestamp?

  RestoreResult:
    doc: The outcome of restoring your account.
    fields:
      restored: { type: boolean = false, also: success }
      message: string?

  AccessType: { enum: [everyone, followers, mutual, nobody], doc: Who is allowed something. }

  PrivacySettings:
    doc: Who may see and do what on your profile.
    fields:
      isPrivate: boolean = false -- Whether followers need your approval.
      wallAccess: AccessType? -- Who may write on your wall. Older replies have `wallClosed` instead.
      wallClosed: boolean = false
      likesVisibility: AccessType? -- Who may see what you liked.
      messageAccess: AccessType? -- Who may write to you.
      showLastSeen: boolean = false

  Pin:
    doc: A badge.
    fields:
      slug: string
      name: string
      description: string?
      url: string? -- The address of its image.
      grantedAt: timestamp? -- Given in your own list.

  PinsResult:
    doc: Your badges.
    fields:
      pins: list<Pin> = empty
      activePin: string? -- The slug of the one on show.

  SetPinResult:
    doc: The outcome of choosing a badge.
    fields:
      pin: string? -- Its slug.

  Clan:
    doc: The users who share an avatar.
    fields:
      avatar: string? -- An emoji.
      memberCount: integer

  FollowStatus: { enum: [following, requested], doc: Whether a follow has taken effect or awaits approval. }

  FollowResult:
    doc: The outcome of following or unfollowing.
    fields:
      following: boolean = false -- False while a request awaits approval.
      followersCount: integer?
      status: FollowStatus?

  SearchResult:
    doc: What a search found.
    fields:
      users: list<UserSummary> = empty
      hashtags: list<Hashtag> = empty
