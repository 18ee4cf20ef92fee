# yaml-language-server: $schema=../schema.json
models:
  SessionId: { id: string, doc: The id of a login. }
  QrId: { id: string, doc: The id of a sign-in by QR code. }

  AuthState:
    doc: Who the server takes the caller for.
    fields:
      authenticated: boolean
      user: AuthUser? -- None when signed out, and for an account with no profile yet.
      banned: boolean = false
      message: string? -- What the server says about a ban.
      profileRequired: boolean = false -- Whether `users.createProfile` is still to be called.
      userId: UserId? -- Given while there is no profile.
      roles: list<string> = empty -- Given while there is no profile.
      deleted: boolean = false
      canRestore: boolean = false
      restoreDeadline: timestamp?

  AuthUser:
    doc: The signed-in user.
    fields:
      id: UserId
      username: string | null
      displayName: string
      avatar: string? -- An emoji.
      bio: string?
      verified: { type: boolean = false, also: isVerified }
      isPhoneVerified: boolean = false
      roles: list<string> = empty -- Such as `user` and `admin`.

  SignInResult:
    doc: An access token, or the start of a flow that needs a mailed code.
    fields:
      accessToken:
        type: secret? -- Given when no code is needed.
        also: token
      flowToken: secret? -- Given when a code was mailed; it goes to `auth.verifyOtp`.
      nextStep: string?

  OtpFlow:
    doc: A flow that goes on with a mailed code.
    fields:
      flowToken: secret -- To be sent back with the code.
      nextStep: string?
      message: string?
      email: string?

  AuthMessage:
    doc: The server's confirmation of a step.
    fields:
      message: string?
      email: string? -- Where a code was sent.

  CaptchaKind: { enum: [itd, cloudflare], doc: Whose captcha is in use. }

  CaptchaProvider:
    doc: The captcha that signing in needs.
    fields:
      provider: CaptchaKind
      field: string -- The request field for the solved token, `token` or `turnstileToken`.

  CaptchaPage:
    doc: A page on which a person solves the captcha.
    fields:
      provider: CaptchaKind
      field: string -- The request field for the solved token.
      url: string

  DeviceType: { enum: [desktop, mobile], doc: A kind of device. }

  Version:
    doc: A version, which the server gives as text or as a number.
    union: { text: string, number: integer }

  Session:
    doc: One login to the account.
    fields:
      id: SessionId
      isCurrent: boolean = false -- Whether it is the caller's.
      createdAt: timestamp
      lastUsedAt: timestamp
      expiresAt: timestamp
      ipAddress: string?
      ipCountry: string?
      ipCity: string?
      deviceType: DeviceType?
      osName: string?
      osVersion: Version?
      clientName: string?
      clientVersion: string?
      deviceModel: string?

  RevokeSessionsResult:
    doc: The outcome of ending the other logins.
    fields:
      revokedCount: integer?

  QrLoginStart:
    doc: A new sign-in by QR code.
    fields:
      qrId: QrId
      claimToken: secret -- Proves to `auth.qrClaim` that the sign-in is yours.
      payload: secret -- The text to draw as the code.
      expiresIn: integer? -- Seconds left.
      captchaRequired: boolean = false

  QrLoginStatus:
    doc: How a sign-in by QR code stands. The stream says `approved`; a claim then says `authorized`.
    enum: [pending, scanned, approved, rejected, captcha_required, authorized]

  QrLoginClaim:
    doc: The state of a sign-in by QR code, with the token once it is authorized.
    fields:
      status: QrLoginStatus
      accessToken: secret?
      expiresIn: integer? -- Seconds left.

  QrLoginStreamEvent:
    doc: A change in a sign-in by QR code.
    fields:
      status: QrLoginStatus
      expiresIn: integer? -- Seconds left.

  LocationPrecision: { enum: [city, country], doc: How closely a device was located. }

  QrLoginTarget:
    doc: The device that asks to be let in.
    fields:
      requestedAt: timestamp
      client: string?
      clientVersion: string?
      os: string?
      osVersion: Version?
      deviceType: DeviceType?
      ipAddress: string?
      ipCountry: string?
      ipCity: string?
      precision: LocationPrecision?
      latitude: number?
      longitude: number?
      accuracyKm: number?
