# yaml-language-server: $schema=../schema.json
models:
  PaymentMethodId: { id: string, doc: The id of a saved payment method. }

  SubscriptionState:
    doc: The paid subscription, as your profile shows it.
    fields:
      isActive: boolean? -- Whether you have it now.
      expiresAt: timestamp? -- When it ends.
      autoRenewal: boolean? -- Whether it renews itself.

  Subscription:
    doc: The paid subscription.
    fields:
      active: { type: "boolean?", also: isActive, doc: Whether you have it now. }
      recurringEnabled: { type: "boolean?", also: autoRenewal, doc: Whether it renews itself. }
      price: number? -- In roubles.
      expiresAt: timestamp? -- When it ends.

  PaymentStart:
    doc: A payment that waits for the user.
    fields:
      confirmationUrl: string? -- The payment page.
      success: boolean? -- The server's own verdict, if it gives one.

  AutoRenewalResult:
    doc: The outcome of switching automatic renewal.
    fields:
      success: boolean? -- The server's own verdict, if it gives one.
      autoRenewal: boolean? -- Whether it now renews itself.
      expiresAt: timestamp? -- When the subscription ends.
      renewed: boolean? -- What it stands for is not on record.

  PaymentMethod:
    doc: A saved way to pay.
    fields:
      id: PaymentMethodId
      type:
        type: string? -- Such as `bank_card`.
        name: kind
      isDefault: boolean? -- Whether it is the one chosen for renewals.
      cardLast4:
        type: string? -- The last four digits of the card.
        also: [last4, lastFour]
      cardBrand:
        type: string? -- Such as `visa`, `mastercard` or `mir`.
        also: brand
      createdAt: timestamp? -- When it was saved.
      expiresAt: timestamp? -- When it stops being valid.
      canAutoRenew: boolean? -- Whether renewals can be paid with it.

  PaymentMethodResult:
    doc: The outcome of choosing or removing a payment method.
    fields:
      success: boolean? -- The server's own verdict, if it gives one.
      autoRenewalDisabled: boolean? -- Whether removing it also ended automatic renewal.

  VerificationState: { enum: [none, pending, approved, rejected], doc: How a request to be verified stands. }

  VerificationStatus:
    doc: Whether your account is verified.
    fields:
      status: VerificationState -- How your request stands; `none` if you have made none.
      isVerified: boolean? -- The server is not known to send it, so go by `status`.
      request: VerificationRequest? -- The request itself, if the server gives it.

  VerificationRequest:
    doc: A request to be verified.
    fields:
      id: string
      userId: UserId -- Who asks.
      videoUrl: string -- The address of the video that came with it.
      status: VerificationState
      rejectionReason: string | null -- Why it was refused, if it was.
      reviewedBy: string | null -- Who looked at it, if anyone has.
      reviewedAt: timestamp | null -- When they did.
      createdAt: timestamp
      updatedAt: timestamp

  VerificationSubmission:
    doc: The outcome of asking to be verified.
    fields:
      success: boolean = false
      request: VerificationRequest? -- The request itself, if the server gives it.

  PlatformClientVersion:
    doc: The versions of one official app.
    fields:
      minVersion: string -- The oldest version that is supported.
      latestVersion: string -- The newest version.
      updateUrl: string -- Where to get it.

  ChangelogEntry:
    doc: A release of the site.
    fields:
      version: string
      date: string -- A day and a month in Russian, for display.
      changes: list<string> = empty -- What changed, one line each.

  Announcement:
    doc: A notice to all users.
    fields:
      id: string
      title: string
      description: string?
      additional_text: string? -- More text, beside the description.
      badge: string? -- What it holds is not on record.
      image: AnnouncementImage?
      buttons: list<AnnouncementButton> = empty

  AnnouncementImage:
    doc: The picture on an announcement.
    fields:
      url: string -- The address of the image.
      width: integer? -- In pixels.
      height: integer? -- In pixels.

  AnnouncementButton:
    doc: A button under an announcement.
    fields:
      title: string -- The words on it.
      style: AnnouncementButtonStyle?
      action: AnnouncementAction? -- What pressing it does.

  AnnouncementButtonStyle: { enum: [primary, secondary], doc: How prominent a button is. }
  AnnouncementActionType: { enum: [dismiss, link], doc: A kind of button action. }

  AnnouncementAction:
    doc: What a button does.
    keep_unknown: true
    fields:
      type: { type: AnnouncementActionType, name: kind }
      url: string? -- Where a `link` leads.

  Portal:
    doc: The entrance to a seasonal event.
    fields:
      active: boolean? -- Whether an event is on.
      title: string? -- The name of the event.
      url: string? -- The address of its page.
      event: PortalEvent? -- Its dates and state. This and the rest come only during an event.
      serverTime: timestamp? -- The server's clock.
      revision: string? -- The version of this reply.
      releaseId: string? -- The build of the event's pages.
      assetManifestUrl: string? -- The path of the list of that build's files.
      assetManifestHash: string? -- The SHA-256 of that list.

  PortalEvent:
    doc: A seasonal event.
    keep_unknown: true
    fields:
      eventId: string? -- Such as `halloween-2026`.
      slug: string? -- Such as `halloween`.
      title: string?
      phase: string? -- Such as `scheduled`, `active` or `closed`.
      startsAt: timestamp?
      endsAt: timestamp?

  ServiceState: { enum: [operational, degraded, downtime], doc: How well a service works. }
  IncidentKind: { enum: { down: down, degraded: deg }, doc: How badly a service failed. }

  PlatformStatus:
    doc: The health of the site.
    fields:
      overall_status: ServiceState -- The state of all services together.
      updated_at: timestamp
      services: list<ServiceStatus> = empty

  ServiceStatus:
    doc: The health of one service.
    fields:
      id: string -- Such as `auth`, `main` or `media`.
      name: string -- For display.
      current_status: ServiceState -- How well it works now.
      current_message: string -- The same in words.
      latency_ms: number -- Its latency, in milliseconds.
      last_checked: timestamp -- When it was last probed.
      uptime_90d: number -- In per cent.
      days: map<StatusDay> = empty -- The last 90 days, with gaps, by how many days ago; `0` is today.

  StatusDay:
    doc: One day in the life of a service.
    fields:
      type: { type: ServiceState, name: state, doc: How well it worked that day. }
      date_key: string -- The date in UTC, as `YYYY-MM-DD`.
      uptime: number -- In per cent.
      lines: list<StatusIncidentLine> = empty -- The incidents of the day.

  StatusIncidentLine:
    doc: One incident.
    fields:
      t: { type: IncidentKind, name: kind, doc: Whether the service was down or degraded. }
      text: string -- For display; its times are Moscow's.
