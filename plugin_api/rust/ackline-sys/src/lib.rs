//! Ackline's C ABI, one module for each header in `include/ackline`. The headers' comments are the
//! reference. Most programs want the safe `ackline` crate instead.
//!
//! The `Default` of a struct that begins with `struct_size` has that set, and the rest zeroed.
#![no_std]
#![allow(non_camel_case_types)]

use core::ffi::{c_char, c_int, c_void};
use core::marker::{PhantomData, PhantomPinned};

/// Makes a handle's type neither `Send`, `Sync` nor `Unpin`.
#[repr(C)]
struct Opaque([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);

/// A struct that grows only at its end.
///
/// # Safety
///
/// It begins with a `u32` that holds its size, and all zeroes are a valid value of it.
pub unsafe trait Growable: Copy + Default {}

macro_rules! growable {
    ($($name:ident),*) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self {
                    struct_size: size_of::<Self>() as u32,
                    // SAFETY: the ABI's structs hold only numbers and nullable pointers.
                    ..unsafe { core::mem::zeroed() }
                }
            }
        }
        const _: () = assert!(core::mem::offset_of!($name, struct_size) == 0);
        // SAFETY: as just above.
        unsafe impl Growable for $name {}
    )*};
}

mod chain;
mod common;
mod entry;
mod explain;
mod feed;
mod order;
mod policy;
mod replica;
mod runtime;
mod telemetry;

pub use self::{
    chain::*, common::*, entry::*, explain::*, feed::*, order::*, policy::*, replica::*,
    runtime::*, telemetry::*,
};
