/// Gives a struct with a field `core: Client` the methods that every client has.
#[doc(hidden)]
#[macro_export]
macro_rules! client_methods {
    ($client:ident) => {
        impl $client {
            /// A call with a request that was made elsewhere, such as one read from JSON.
            pub fn call<R>(&self, request: R) -> Call<R> {
                Call::new(self.core.clone(), request)
            }

            /// A request to a route that the spec does not have. `path` is sent as it is written.
            pub fn request(&self, method: $crate::Method, path: &str) -> $crate::RawRequest {
                self.core.request(method, path)
            }

            /// Downloads a URL, absolute or relative to the first host. It carries no credentials
            /// unless you ask for that.
            pub fn download(&self, url: impl AsRef<str>) -> $crate::DownloadRequest {
                self.core.download(url)
            }

            /// The queue of each bucket that has been used, sorted by destination and name.
            pub fn rate_limit_state(&self) -> Vec<$crate::BucketState> {
                self.core.rate_limit_state()
            }

            /// What is left of every bucket and ceiling of the first host, after what all users of
            /// the quota store have spent. It sends nothing.
            pub async fn quota(&self) -> Vec<$crate::Quota> {
                self.core.quota().await
            }

            /// How long it would be until the last of `calls` more calls of `operation` could leave.
            /// Where a counter depends on a path parameter, ask [`Call::estimate`].
            ///
            /// # Errors
            ///
            /// If the client was disposed of.
            pub async fn estimate(
                &self,
                operation: Operation,
                calls: usize,
            ) -> Result<::std::time::Duration, $crate::Error> {
                self.estimate_plan([(operation, calls)]).await
            }

            /// Like [`estimate`](Self::estimate), for so many calls of each of several operations.
            ///
            /// # Errors
            ///
            /// If the client was disposed of.
            pub async fn estimate_plan(
                &self,
                plan: impl IntoIterator<Item = (Operation, usize)>,
            ) -> Result<::std::time::Duration, $crate::Error> {
                let plan = plan.into_iter().map(|(operation, calls)| (operation.endpoint(), calls));
                let plan: Vec<_> = plan.collect();
                self.core.estimate_plan(&plan).await
            }

            /// A client whose calls count against the account of this name, whatever its tokens say.
            /// All else is shared.
            #[must_use]
            pub fn with_account(&self, name: impl Into<String>) -> Self {
                let mut view = self.clone();
                view.core = self.core.with_account(name);
                view
            }

            /// A client whose calls have this priority, unless they name another. All else is shared.
            #[must_use]
            pub fn with_priority(&self, priority: $crate::Priority) -> Self {
                let mut view = self.clone();
                view.core = self.core.with_priority(priority);
                view
            }

            /// Changes a bucket's declared limit while the client runs. A limit header still takes
            /// precedence.
            ///
            /// # Errors
            ///
            /// For an unknown bucket or a limit of zero.
            pub fn set_limit(
                &self,
                bucket: impl AsRef<str>,
                limit: u32,
            ) -> Result<(), $crate::Error> {
                self.core.set_limit(bucket, limit)
            }

            /// Fails the calls that are waiting and ends the open streams. What was spent and paused
            /// is kept, so later calls go on at the same pace.
            pub async fn close(&self) {
                self.core.close().await
            }

            /// Closes the client for good and forgets its rate-limit state.
            pub async fn dispose(&self) {
                self.core.dispose().await
            }

            /// The untyped client underneath.
            pub fn runtime(&self) -> &$crate::Client {
                &self.core
            }
        }
    };
}

/// Gives a struct with a field `core: ClientBuilder` the options that every client has.
#[doc(hidden)]
#[macro_export]
macro_rules! builder_methods {
    ($builder:ident) => {
        $crate::builder_methods! { $builder:
            /// Points every host that `host_url` does not name at `url`, so that a client set up
            /// for a test server reaches no real one.
            base_url(url: impl Into<String>);
            /// Points one of the spec's hosts at `url`.
            host_url(host: impl Into<String>, url: impl Into<String>);
            /// Sets how calls are queued and paced.
            rate_limit(options: $crate::RateLimitOptions);
            /// Sets ordinary retries.
            retry(options: $crate::RetryOptions);
            /// How long an attempt may take where the spec names no time: 30 s.
            timeout(timeout: ::std::time::Duration);
            /// How long making a connection may take, with its proxy and TLS handshakes: 10 s.
            connect_timeout(timeout: ::std::time::Duration);
            /// How long each call may wait in all, unless it says otherwise: for ever.
            max_wait(max_wait: ::std::time::Duration);
            /// The most bytes that a reply or an event may take: 16 MiB.
            max_reply_size(bytes: usize);
            /// Sends everything through an HTTP or SOCKS5 proxy. Without it, the usual environment
            /// variables apply.
            proxy(url: impl Into<$crate::Secret>);
            /// Replaces the network, as with a mock in the same process.
            transport(transport: impl $crate::Transport);
            /// Sets the `User-Agent` header.
            user_agent(user_agent: impl AsRef<str>);
            /// Sends a header with every request, to every host.
            header(name: impl Into<String>, value: impl AsRef<str>);
            /// Turns the read cache on.
            cache(options: $crate::CacheOptions);
        }
    };
    ($builder:ident: $($(#[$doc:meta])+ $name:ident($($argument:ident: $type:ty),+);)+) => {
        impl $builder {$(
            $(#[$doc])+
            pub fn $name(mut self, $($argument: $type),+) -> Self {
                self.core = self.core.$name($($argument),+);
                self
            }
        )+}
    };
}
