/// Completes the enums `Bucket` and `Operation`, whose variants are in the order of the two tables.
/// That of the buckets has the name and the rate of each.
#[doc(hidden)]
#[macro_export]
macro_rules! define_lookups {
    ($buckets:ident, $endpoints:ident) => {
        impl Bucket {
            /// The bucket with this name in the spec.
            pub const fn from_name(name: &str) -> Option<Self> {
                $crate::find_by_name!(name, as_str)
            }

            /// The name in the spec.
            pub const fn as_str(self) -> &'static str {
                $buckets[self as usize].0
            }

            /// The requests that the spec allows in one window, or `u32::MAX` if it sets no limit.
            /// A server's headers may say otherwise.
            pub const fn limit(self) -> u32 {
                $buckets[self as usize].1.limit
            }

            /// The time in which the limit holds.
            pub const fn window(self) -> ::std::time::Duration {
                $buckets[self as usize].1.window
            }
        }

        impl Operation {
            /// The operation with this id in the spec.
            pub const fn from_id(id: &str) -> Option<Self> {
                $crate::find_by_name!(id, id)
            }

            /// The id in the spec.
            pub const fn id(self) -> &'static str {
                self.endpoint().id
            }

            /// The HTTP method.
            pub const fn method(self) -> $crate::table::Method {
                self.endpoint().method
            }

            /// The path, with `{name}` for each parameter.
            pub const fn path(self) -> &'static str {
                self.endpoint().path
            }

            /// The bucket that it counts against.
            pub const fn bucket(self) -> Bucket {
                match Bucket::from_name(self.endpoint().bucket) {
                    Some(bucket) => bucket,
                    None => Bucket::FALLBACK,
                }
            }

            /// All that the spec says about sending it.
            pub const fn endpoint(self) -> &'static $crate::table::Endpoint {
                &$endpoints[self as usize]
            }
        }

        $crate::named!(Bucket by as_str);
        $crate::named!(Operation by id);

        /// The bucket of the operation with this id. An unknown id is in `default`.
        pub const fn operation_bucket(id: &str) -> Bucket {
            match Operation::from_id(id) {
                Some(operation) => operation.bucket(),
                None => Bucket::FALLBACK,
            }
        }

        /// The limit of each bucket, as the spec gives it. Index it with a [`Bucket`].
        pub const BUCKET_LIMITS: BucketLimits = BucketLimits;

        /// The type of [`BUCKET_LIMITS`].
        #[derive(Debug, Clone, Copy)]
        #[non_exhaustive]
        pub struct BucketLimits;

        impl BucketLimits {
            /// The limit of the bucket with this name.
            pub const fn get(self, name: &str) -> Option<u32> {
                match Bucket::from_name(name) {
                    Some(bucket) => Some(bucket.limit()),
                    None => None,
                }
            }

            /// Every bucket with its limit, in the spec's order.
            pub fn iter(self) -> impl ExactSizeIterator<Item = (Bucket, u32)> {
                Bucket::ALL.iter().map(|&bucket| (bucket, bucket.limit()))
            }
        }

        impl ::std::ops::Index<Bucket> for BucketLimits {
            type Output = u32;

            fn index(&self, bucket: Bucket) -> &u32 {
                &$buckets[bucket as usize].1.limit
            }
        }
    };
}

/// Searches `Self::ALL` in a `const fn`, which can use neither iterators nor `==` on text.
#[doc(hidden)]
#[macro_export]
macro_rules! find_by_name {
    ($wanted:ident, $name:ident) => {{
        let mut rest = Self::ALL;
        while let [first, others @ ..] = rest {
            if $crate::typed::same_text(first.$name(), $wanted) {
                return Some(*first);
            }
            rest = others;
        }
        None
    }};
}

/// Lets a value stand wherever its name can.
#[doc(hidden)]
#[macro_export]
macro_rules! named {
    ($type:ident by $name:ident) => {
        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                self.$name()
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.$name())
            }
        }
    };
}

#[doc(hidden)]
pub const fn same_text(a: &str, b: &str) -> bool {
    let mut a = a.as_bytes();
    let mut b = b.as_bytes();
    while let ([x, after_x @ ..], [y, after_y @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (after_x, after_y);
    }
    a.is_empty() && b.is_empty()
}
