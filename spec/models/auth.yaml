# yaml-language-server: $schema=../schema.json
models:
  SessionId: { id: string, doc: The id of a login. }
  QrId: { id: string, doc: The id of a sign-in by QR code. }

  AuthState:
    doc: Who the server takes the caller for.
    fields:
      authenticated: boolean -- Whether the caller is signed in.
      user: AuthUser? -- None when signed out, and for an account with no profile yet.
      banned: boolean = false -- Whether the account is banned.
      message: string? -- What the server says about a ban.
      profileRequired: boolean = false -- Whether `users.createProfile` is still to be called.
      userId: UserId? -- Given while there is no profile.
      roles: list<string>? -- Given while there is no profile.
      deleted: boolean = false -- Whether the account has been deleted.
      canRestore: boolean? -- Whether `users.restore` can still bring it back.
      restoreDeadline: timestamp? -- Until when it can be restored.

  AuthUser:
    doc: The signed-in user.
    fields:
      id: UserId
      username: string | null -- Some accounts have none.
      displayName: string -- The name that is shown, as opposed to the username.
      avatar: string? -- An emoji.
      bio: string? -- What the user says of themselves.
      verified: { type: "boolean?", also: isVerified, doc: Whether the site has verified the account. }
      isPhoneVerified: boolean? -- Whether a phone number has been confirmed.
      roles: list<string> = empty -- Such as `user` and `admin`.

  SignInResult:
    doc: An access token, or the start of a flow that needs a mailed code.
    fields:
      accessToken:
        type: secret? -- Given when no code is needed.
        also: token
      flowToken: secret? -- Given when a code was mailed; it goes to `auth.verifyOtp`.
      nextStep: string? -- The server's name for the next step. Its values are not on record.

  OtpFlow:
    doc: A flow that goes on with a mailed code.
    fields:
      flowToken: secret -- To be sent back with the code.
      nextStep: string? -- The server's name for the next step. Its values are not on record.
      message: string? -- What the server says, for display.
      email: string? -- Where the code was sent.

  AuthMessage:
    doc: The server's confirmation of a step.
    fields:
      message: string? -- What the server says, for display.
      email: string? -- Where a code was sent.

  CaptchaKind: { enum: [itd, cloudflare], doc: Whose captcha is in use. }

  CaptchaProvider:
    doc: The captcha that signing in needs.
    fields:
      provider: CaptchaKind -- Whose captcha it is.
      field: string -- The request field for the solved token, `token` or `turnstileToken`.

  CaptchaPage:
    doc: A page on which a person solves the captcha.
    fields:
      provider: CaptchaKind -- Whose captcha it is.
      field: string -- The request field for the solved token.
      url: string -- The address of the page.

  DeviceType: { enum: [desktop, mobile], doc: A kind of device. }

  Version:
    doc: A version, which the server gives as text or as a number.
    union: { text: string, number: integer }

  Session:
    doc: One login to the account.
    fields:
      id: SessionId
      isCurrent: boolean? -- Whether it is the caller's.
      createdAt: timestamp -- When it began.
      lastUsedAt: timestamp -- When it was last used.
      expiresAt: timestamp -- When it runs out.
      ipAddress: string? -- The network address of the device.
      ipCountry: string? -- The country of that address.
      ipCity: string? -- The city of that address.
      deviceType: DeviceType?
      osName: string? -- The device's operating system.
      osVersion: Version? -- The version of that system.
      clientName: string? -- The app or browser.
      clientVersion: string? -- The version of that app or browser.
      deviceModel: string?

  RevokeSessionsResult:
    doc: The outcome of ending the other logins.
    fields:
      revokedCount: integer? -- How many were ended.

  QrLoginStart:
    doc: A new sign-in by QR code.
    fields:
      qrId: QrId -- Names the sign-in in the later steps.
      claimToken: secret -- Proves to `auth.qrClaim` that the sign-in is yours.
      payload: secret -- The text to draw as the code.
      expiresIn: integer? -- Seconds left.
      captchaRequired: boolean = false -- Whether the claim will need a captcha token.

  QrLoginStatus:
    doc: How a sign-in by QR code stands. The stream says `approved`; a claim then says `authorized`.
    enum: [pending, scanned, approved, rejected, captcha_required, authorized]

  QrLoginClaim:
    doc: The state of a sign-in by QR code, with the token once it is authorized.
    fields:
      status: QrLoginStatus
      accessToken: secret? -- Given only with the status `authorized`.
      expiresIn: integer? -- Seconds left.

  QrLoginStreamEvent:
    doc: A change in a sign-in by QR code.
    fields:
      status: QrLoginStatus -- Here it is `pending`, `scanned`, `approved` or `rejected`.
      expiresIn: integer? -- Seconds left.

  LocationPrecision: { enum: [city, country], doc: How closely a device was located. }

  QrLoginTarget:
    doc: The device that asks to be let in.
    fields:
      requestedAt: timestamp? -- When it asked.
      client: string? -- Its app or browser.
      clientVersion: string? -- The version of that app or browser.
      os: string? -- Its operating system.
      osVersion: Version? -- The version of that system.
      deviceType: DeviceType?
      ipAddress: string? -- Its network address.
      ipCountry: string? -- The country of that address.
      ipCity: string? -- The city of that address.
      precision: LocationPrecision? -- Whether the coordinates are those of a city or a country.
      latitude: number? -- Of the place where the device is taken to be; see `precision`.
      longitude: number? -- Of the same place.
      accuracyKm: number? -- How far off the coordinates may be, in kilometres.
