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

            $crate::call_option_setters!(options);

            /// Calls a setter if there is a value: `call.when_some(limit, |call, n| call.limit(n))`.
            pub fn when_some<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
                match value {
                    Some(value) => set(self, value),
                    None => self,
                }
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
                self.client.estimate_call(draft, &self.options, calls).await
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
                $crate::typed::Request::perform(&self.request, &self.client, self.options)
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
