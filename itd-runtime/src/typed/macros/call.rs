/// Defines `Call<R>`, to which the calling crate adds the setters of each request.
#[doc(hidden)]
#[macro_export]
macro_rules! define_call {
    () => {
        /// A call that has not been made yet. Set what is optional, then await it.
        ///
        /// Awaiting it waits for quota, sends the request and decodes the reply. Dropping it at any
        /// point frees its place in the queue; its quota is spent only if the request had left.
        #[derive(Debug, Clone)]
        #[must_use = "a call does nothing until it is awaited"]
        pub struct Call<R> {
            pub(crate) client: $crate::Client,
            pub(crate) request: R,
            pub(crate) options: $crate::CallOptions,
        }

        impl<R> Call<R> {
            pub(crate) fn new(client: $crate::Client, request: R) -> Self {
                Self { client, request, options: $crate::CallOptions::default() }
            }

            /// Replaces all the options of this call.
            pub fn options(self, options: $crate::CallOptions) -> Self {
                Self { options, ..self }
            }

            /// How long one attempt may take, or a stream stay silent. Time in the queue does not
            /// count.
            pub fn timeout(self, timeout: ::std::time::Duration) -> Self {
                Self { options: self.options.timeout(timeout), ..self }
            }

            /// How long the call may wait in all. It fails as soon as it is known to need longer.
            pub fn max_wait(self, max_wait: ::std::time::Duration) -> Self {
                Self { options: self.options.max_wait(max_wait), ..self }
            }

            /// The bucket that the call counts against, whatever the spec or a custom rule says.
            pub fn rate_limit_bucket(self, bucket: impl AsRef<str>) -> Self {
                Self { options: self.options.rate_limit_bucket(bucket), ..self }
            }

            /// Ordinary retries. They never apply to an operation that is unsafe to repeat.
            pub fn retry(self, retry: $crate::RetryOptions) -> Self {
                Self { options: self.options.retry(retry), ..self }
            }

            /// Sets a header, in place of any of that name that the client would send.
            pub fn header(self, name: &str, value: &str) -> Self {
                Self { options: self.options.header(name, value), ..self }
            }

            /// Asks the server even if the read cache has the answer.
            pub fn fresh(self) -> Self {
                Self { options: self.options.fresh(), ..self }
            }
        }

        impl<R: $crate::typed::Request> Call<R> {
            /// How long it would be until the last of `calls` more calls like this one could leave.
            /// It sends nothing.
            ///
            /// # Errors
            ///
            /// If the client was disposed of.
            pub async fn estimate(
                &self,
                calls: usize,
            ) -> Result<::std::time::Duration, $crate::Error> {
                let draft = $crate::typed::draft(&self.request);
                self.client.estimate_call(&draft, &self.options, calls).await
            }

            /// Makes the call, and gives the reply's status, headers and raw body beside its value.
            pub fn reply(self) -> $crate::typed::Pending<(R::Output, $crate::Reply)> {
                $crate::typed::send_for_reply(&self.client, &self.request, self.options)
            }
        }

        impl<R: $crate::typed::Request> ::std::future::IntoFuture for Call<R> {
            type Output = Result<R::Output, $crate::Error>;
            type IntoFuture = $crate::typed::Pending<R::Output>;

            fn into_future(self) -> Self::IntoFuture {
                $crate::typed::send(&self.client, &self.request, self.options)
            }
        }

        impl<R: $crate::typed::Paged> Call<R> {
            /// This page and those after it. Each costs a request, made when it is asked for.
            pub fn pages(self) -> $crate::typed::Pages<R::Item, R::Beside> {
                $crate::typed::Pages::new(self.client, self.request, self.options)
            }

            /// The items of this page and of those after it. If the spec says what makes an item
            /// unique, each comes once.
            pub fn items(self) -> $crate::typed::Items<R::Item> {
                self.pages().items()
            }
        }

        impl<R: $crate::typed::Subscribe> Call<R> {
            /// Opens the stream, as awaiting the call does. Opening is paced like any request; the
            /// open stream holds no slot.
            pub fn open(self) -> $crate::typed::Pending<$crate::typed::EventStream<R::Event>> {
                $crate::typed::subscribe(&self.client, &self.request, self.options)
            }
        }
    };
}
