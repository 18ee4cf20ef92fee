# yaml-language-server: $schema=../schema.json
models:
  UserId: { id: string, doc: The id of a user. }
  UserRef: { id: string, accepts: [UserId], doc: A user's id or username. }

  Author:
    doc: Who wrote a post or a comment, or owns a wall.
    fields:
      id: UserId? -- Missing from a post that you have just made, whose author is you.
      username: &username string | null -- Some accounts have none.
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: &avatar string? -- An emoji, which is also the user's clan.
      verified: &verified { type: "boolean?", also: isVerified, doc: Whether the site has verified the account. }
      pin: &pin Pin? -- The badge beside the name.
      hasNuksta: &nuksta boolean? -- Whether the user has the paid subscription.

  Actor:
    doc: Who caused a notification.
    fields:
      id: UserId
      username: *username
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: *avatar
      hasNuksta: *nuksta
      isFollowing: &following boolean? -- Whether you follow the user.
      isFollowedBy: &followed-by boolean? -- Whether the user follows you.

  UserSummary:
    doc: A user in a list.
    fields:
      id: UserId
      username: *username
      displayName: string -- The name that is shown, as opposed to the username.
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
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: *avatar
      verified: *verified
      pin: *pin
      banner: string? -- The address of an image.
      bio: string? -- What the user says of themselves.
      wallAccess: AccessType? -- Who may write on the wall.
      likesVisibility: AccessType? -- Who may see what the user liked.
      followersCount: integer? -- How many follow the user.
      followingCount: integer? -- How many the user follows.
      postsCount: integer?
      createdAt: timestamp? -- When the account was made.
      isPrivate: boolean? -- Whether followers need your approval.
      isPhoneVerified: boolean? -- Whether a phone number has been confirmed.
      subscription: SubscriptionState? -- The paid subscription.

  DeletedAccount:
    doc: What is left of a deleted account.
    fields:
      isDeleted: boolean -- Always true.
      canRestore: boolean? -- Whether `users.restore` can still bring it back.
      restoreDeadline: timestamp? -- Until when it can be restored.
      id: UserId?
      username: string?

  PublicProfile:
    doc: Someone's profile. A private profile or a block, either way round, hides most of it.
    fields:
      id: UserId
      username: *username
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: *avatar
      verified: *verified
      pin: *pin
      hasNuksta: *nuksta
      banner: string? -- The address of an image.
      bio: string? -- None when it is not set, or the profile is closed to you.
      wallAccess: AccessType? -- Who may write on the wall.
      likesVisibility: AccessType? -- Who may see what the user liked.
      followersCount: integer? -- How many follow the user.
      followingCount: integer? -- How many the user follows.
      postsCount: integer? -- None when a block hides it.
      createdAt: timestamp? -- When the account was made. None when the profile is closed to you.
      pinnedPostId: PostId? -- The post at the top of the wall.
      isPrivate: boolean? -- Given when the profile is closed to you.
      isFollowing: *following
      isFollowedBy: *followed-by
      canMessage: boolean? -- Whether you may write to the user.
      online: boolean? -- Whether the user is online now.
      lastSeen: LastSeen? -- None when the user hides it.
      isBlockedByMe: boolean = false -- Whether you block the user. Little else is given then.
      isBlockedByThem: boolean? -- Not given if you block the user too.

  LastSeen:
    doc: When a user was last online.
    union:
      ago: LastSeenAgo -- Roughly how long ago.
      at: timestamp -- The exact time.

  LastSeenAgo:
    doc: Roughly how long ago a user was online.
    fields:
      unit: LastSeenUnit -- The scale. Only minutes and hours come with a `value`.
      value: integer? -- How many minutes or hours.

  LastSeenUnit:
    doc: The scale of the time since a user was online.
    enum: [just_now, minutes, hours, recently, this_week, this_month, long_ago]

  UpdatedProfile:
    doc: The part of your profile that an update returns.
    fields:
      id: UserId?
      username: string?
      displayName: string? -- The name that is shown, as opposed to the username.
      bio: string? -- What you say of yourself.
      updatedAt: timestamp?

  CreatedProfile:
    doc: A profile that has just been made.
    fields:
      id: UserId?
      username: *username
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: *avatar
      createdAt: timestamp?

  DeactivateResult:
    doc: The outcome of deleting your account.
    fields:
      deleted: { type: boolean = false, also: success, doc: Whether the account is now deleted. }
      message: string? -- What the server says, for display.
      restoreDeadline: timestamp? -- Until when `users.restore` can bring it back.

  RestoreResult:
    doc: The outcome of restoring your account.
    fields:
      restored: { type: boolean = false, also: success, doc: Whether the account is in use again. }
      message: string? -- What the server says, for display.

  AccessType: { enum: [everyone, followers, mutual, nobody], doc: Who is allowed something. }

  PrivacySettings:
    doc: Who may see and do what on your profile.
    fields:
      isPrivate: boolean? -- Whether followers need your approval.
      wallAccess: AccessType? -- Who may write on your wall. Older replies have `wallClosed` instead.
      wallClosed: boolean? -- What older replies have in place of `wallAccess`.
      likesVisibility: AccessType? -- Who may see what you liked.
      messageAccess: AccessType? -- Who may write to you.
      showLastSeen: boolean? -- Whether others see when you were online.

  Pin:
    doc: A badge.
    fields:
      slug: string -- Its id, which `users.setPin` takes.
      name: string -- For display.
      description: string?
      url: string? -- The address of its image.
      grantedAt: timestamp? -- Given in your own list.

  PinsResult:
    doc: Your badges.
    fields:
      pins: list<Pin> = empty -- All that you have earned.
      activePin: string? -- The slug of the one on show.

  SetPinResult:
    doc: The outcome of choosing a badge.
    fields:
      pin: string? -- Its slug.

  Clan:
    doc: The users who share an avatar.
    fields:
      avatar: string? -- An emoji.
      memberCount: integer -- How many users have this avatar.

  FollowStatus: { enum: [following, requested], doc: Whether a follow has taken effect or awaits approval. }

  FollowResult:
    doc: The outcome of following or unfollowing.
    fields:
      following: boolean? -- False while a request awaits approval.
      followersCount: integer? -- How many follow the user now.
      status: FollowStatus? -- Whether the follow awaits approval.

  SearchResult:
    doc: What a search found.
    fields:
      users: list<UserSummary> = empty
      hashtags: list<Hashtag> = empty
