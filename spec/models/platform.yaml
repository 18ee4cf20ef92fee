# yaml-language-server: $schema=../schema.json
models:
  PaymentMethodId: { id: string, doc: The id of a saved payment method. }

  SubscriptionState:
    doc: The paid subscription, as your profile shows it.
    fields:
      isActive: boolean = false
      expiresAt: timestamp?
      autoRenewal: boolean = false

  Subscription:
    doc: The paid subscription.
    fields:
      active: { type: boolean = false, also: isActive }
      recurringEnabled: { type: boolean = false, also: autoRenewal, doc: Whether it renews itself. }
      price: number? -- In roubles.
      expiresAt: timestamp?

  PaymentStart:
    doc: A payment that waits for the user.
    fields:
      confirmationUrl: string? -- The payment page.
      success: boolean?
      error: &error string? -- Why it failed; the call itself may still succeed.

  AutoRenewalResult:
    doc: The outcome of switching automatic renewal.
    fields:
      success: boolean?
      autoRenewal: boolean?
      expiresAt: timestamp?
      renewed: boolean?
      error: *error

  PaymentMethod:
    doc: A saved way to pay.
    fields:
      id: PaymentMethodId
      type:
        type: string?
        name: kind
      isDefault: boolean = false
      cardLast4:
        type: string?
        also: [last4, lastFour]
      cardBrand:
        type: string? -- Such as `visa`, `mastercard` or `mir`.
        also: brand
      createdAt: timestamp?
      expiresAt: timestamp?

  PaymentMethodResult:
    doc: The outcome of choosing or removing a payment method.
    fields:
      success: boolean?
      autoRenewalDisabled: boolean? -- Whether removing it also ended automatic renewal.
      error: *error

  VerificationState: { enum: [none, pending, approved, rejected], doc: How a request to be verified stands. }

  VerificationStatus:
    doc: Whether your account is verified.
    fields:
      status: VerificationState
      isVerified: boolean?
      request: VerificationRequest?

  VerificationRequest:
    doc: A request to be verified.
    fields:
      id: string
      userId: UserId
      videoUrl: string
      status: VerificationState
      rejectionReason: string | null
      reviewedBy: string | null
      reviewedAt: timestamp | null
      createdAt: timestamp
      updatedAt: timestamp

  VerificationSubmission:
    doc: The outcome of asking to be verified.
    fields: { success: boolean = false, request: VerificationRequest }

  PlatformClientVersion:
    doc: The versions of one official app.
    fields: { minVersion: string, latestVersion: string, updateUrl: string }

  ChangelogEntry:
    doc: A release of the site.
    fields:
      version: string
      date: string -- A day and a month in Russian, for display.
      changes: list<string> = empty

  Announcement:
    doc: A notice to all users.
    fields:
      id: string
      title: string
      description: string?
      additional_text: string?
      badge: string?
      image: AnnouncementImage?
      buttons: list<AnnouncementButton> = empty

  AnnouncementImage:
    doc: The picture on an announcement.
    fields:
      url: string
      width: integer?
      height: integer?

  AnnouncementButton:
    doc: A button under an announcement.
    fields:
      title: string
      style: AnnouncementButtonStyle?
      action: AnnouncementAction?

  AnnouncementButtonStyle: { enum: [primary, secondary], doc: How prominent a button is. }
  AnnouncementActionType: { enum: [dismiss, link], doc: A kind of button action. }

  AnnouncementAction:
    doc: What a button does.
    keep_unknown: true
    fields:
      type: { type: AnnouncementActionType, name: kind }
      url: string?

  Portal:
    doc: The entrance to a seasonal event.
    fields:
      active: boolean = false
      title: string?
      url: string?

  ServiceState: { enum: [operational, degraded, downtime], doc: How well a service works. }
  IncidentKind: { enum: { down: down, degraded: deg }, doc: How badly a service failed. }

  PlatformStatus:
    doc: The health of the site.
    fields:
      overall_status: ServiceState
      updated_at: timestamp
      services: list<ServiceStatus> = empty

  ServiceStatus:
    doc: The health of one service.
    fields:
      id: string -- Such as `auth`, `main` or `media`.
      name: string
      current_status: ServiceState
      current_message: string
      latency_ms: number
      last_checked: timestamp
      uptime_90d: number -- In per cent.
      days: map<StatusDay> = empty -- The last 90 days, with gaps, by how many days ago; `0` is today.

  StatusDay:
    doc: One day in the life of a service.
    fields:
      type: { type: ServiceState, name: state }
      date_key: string -- The date in UTC, as `YYYY-MM-DD`.
      uptime: number -- In per cent.
      lines: list<StatusIncidentLine> = empty

  StatusIncidentLine:
    doc: One incident.
    fields:
      t: { type: IncidentKind, name: kind }
      text: string -- For display; its times are Moscow's.
