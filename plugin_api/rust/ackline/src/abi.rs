//! Copies values out of the ABI's structs, and lends values to them.
//!
//! What `lend` returns points into its argument, with no lifetime to say so. Each caller keeps the
//! argument alive and unchanged for as long as the other side may read it.

use std::{ptr, slice};

use ackline_sys::{Growable, ackline_str};

/// A Rust value that stands for a field of type `Raw`.
pub(crate) trait Field<Raw> {
    /// # Safety
    ///
    /// Any pointer in `raw` is valid.
    unsafe fn read(raw: Raw) -> Self;
    fn lend(&self) -> Raw;
}

macro_rules! unchanged {
    ($($number:ty),*) => {$(
        impl Field<$number> for $number {
            unsafe fn read(raw: Self) -> Self {
                raw
            }
            fn lend(&self) -> Self {
                *self
            }
        }
    )*};
}
unchanged!(u32, u64, i64, f64);

impl Field<u8> for bool {
    unsafe fn read(raw: u8) -> Self {
        raw != 0
    }
    fn lend(&self) -> u8 {
        u8::from(*self)
    }
}

impl Field<ackline_str> for Vec<u8> {
    unsafe fn read(raw: ackline_str) -> Self {
        // SAFETY: the caller's promise.
        unsafe { bytes(raw) }.to_vec()
    }
    fn lend(&self) -> ackline_str {
        lend(self)
    }
}

impl Field<ackline_str> for String {
    unsafe fn read(raw: ackline_str) -> Self {
        // SAFETY: the caller's promise.
        String::from_utf8_lossy(unsafe { bytes(raw) }).into_owned()
    }
    fn lend(&self) -> ackline_str {
        lend(self)
    }
}

pub(crate) fn lend(text: &(impl AsRef<[u8]> + ?Sized)) -> ackline_str {
    let text = text.as_ref();
    ackline_str { data: text.as_ptr().cast(), size: text.len() }
}

/// # Safety
///
/// Unless `count` is 0, `first` points to that many items, which outlive `'a`.
pub(crate) unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { slice::from_raw_parts(first, count) },
    }
}

/// # Safety
///
/// The text is valid, and outlives `'a`.
pub(crate) unsafe fn bytes<'a>(raw: ackline_str) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { items(raw.data.cast(), raw.size) }
}

/// An owned copy of one of the ABI's structs.
pub(crate) trait Mirror: Sized {
    type Raw: Growable;

    /// # Safety
    ///
    /// Every pointer in `raw` is valid.
    unsafe fn read(raw: &Self::Raw) -> Self;

    /// # Safety
    ///
    /// `raw` is null, or points to a whole struct that `read` can take.
    unsafe fn read_nullable(raw: *const Self::Raw) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { raw.as_ref().map(|raw| Self::read(raw)) }
    }

    /// Reads an array whose writer may know a longer or a shorter struct than we do.
    ///
    /// # Safety
    ///
    /// `first` points to `count` valid structs, each of `stride` bytes.
    unsafe fn read_array(first: *const Self::Raw, count: usize, stride: usize) -> Vec<Self> {
        let read_at = |index| {
            let mut raw = Self::Raw::default();
            let size = stride.min(size_of_val(&raw));
            // SAFETY: the caller's promise. A field that is not copied is zero, so unset.
            unsafe {
                let from = first.cast::<u8>().add(index * stride);
                ptr::copy_nonoverlapping(from, (&raw mut raw).cast(), size);
                Self::read(&raw)
            }
        };
        (0..count).map(read_at).collect()
    }
}

/// Declares a [`Mirror`]. The first fields have the same names as in C, and `lend_plain` lends
/// them. Each of those after `with` says how it is read.
macro_rules! mirror {
    (
        $(#[$about:meta])*
        $name:ident from $raw_type:ident {
            $($(#[$doc:meta])* $field:ident: $type:ty,)*
        } $(with |$raw:ident| {
            $($(#[$other_doc:meta])* $other:ident: $other_type:ty = $reading:expr,)*
        })?
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($($(#[$other_doc])* pub $other: $other_type,)*)?
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $crate::abi::Mirror for $name {
            type Raw = ackline_sys::$raw_type;

            unsafe fn read(raw: &Self::Raw) -> Self {
                $(let $raw = raw;)?
                // SAFETY: the caller's promise.
                unsafe {
                    Self {
                        $($($other: $reading,)*)?
                        $($field: $crate::abi::Field::read(raw.$field),)*
                    }
                }
            }
        }

        impl $name {
            #[allow(dead_code, reason = "some structs only come from the library")]
            fn lend_plain(&self) -> ackline_sys::$raw_type {
                ackline_sys::$raw_type {
                    $($field: $crate::abi::Field::lend(&self.$field),)*
                    ..Default::default()
                }
            }
        }
    };
}
pub(crate) use mirror;
