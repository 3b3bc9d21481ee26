//! Feeds and policies in Rust.
//!
//! Implement [`Feed`] or [`Policy`] in a crate whose `crate-type` is `cdylib`, and name the type to
//! [`export_feed!`](crate::export_feed) or [`export_policy!`](crate::export_policy). Depend on this
//! crate with `default-features = false`, and the plugin needs no libackline to build or to load.
//! No panic crosses into the runtime: each becomes an error.

use std::ffi::{CStr, c_void};
use std::ptr;

use ackline_sys::*;
use serde::de::DeserializeOwned;

use crate::abi::bytes;
use crate::config::{Object, parse_object, typed};
use crate::error::{caught, report};
use crate::{Code, Error, Result};

mod feed;
mod feed_table;
mod host;
mod policy;
mod subscription;

pub use self::{
    feed::{BusOffsets, Feed, FeedSchema, Timeouts},
    host::Host,
    policy::{Account, Policy, Proposal, Refusal, Roster},
    subscription::Sink,
};

/// What the export macros put in static storage.
#[doc(hidden)]
#[derive(Debug)]
#[repr(transparent)]
pub struct Description(ackline_plugin);

// SAFETY: it points only to constants.
unsafe impl Sync for Description {}

impl Description {
    const fn new<Table>(
        kind: i32,
        [name, example_config]: [&'static CStr; 2],
        version: &'static str,
        table: &'static Table,
    ) -> Self {
        let Ok(version) = CStr::from_bytes_with_nul(version.as_bytes()) else {
            panic!("the version must end with a NUL");
        };
        Self(ackline_plugin {
            struct_size: size_of::<ackline_plugin>() as u32,
            abi_major: ACKLINE_ABI_MAJOR,
            abi_minor: ACKLINE_ABI_MINOR,
            kind,
            name: name.as_ptr(),
            version: version.as_ptr(),
            example_config: example_config.as_ptr(),
            api: ptr::from_ref(table).cast::<c_void>(),
        })
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_plugin {
    ($kind:ident, $plugin:ty) => {
        #[cfg(not(panic = "unwind"))]
        compile_error!("a plugin needs panic = \"unwind\", or its panic would end the host");

        #[unsafe(no_mangle)]
        extern "C" fn ackline_plugin_entry() -> &'static $crate::plugin::Description {
            static DESCRIPTION: $crate::plugin::Description =
                $crate::plugin::Description::$kind::<$plugin>(concat!(
                    env!("CARGO_PKG_VERSION"),
                    "\0"
                ));
            &DESCRIPTION
        }
    };
}

/// Makes this crate the plugin of that [`Feed`], with the crate's version.
#[macro_export]
macro_rules! export_feed {
    ($feed:ty) => {
        $crate::export_plugin!(feed, $feed);
    };
}

/// Makes this crate the plugin of that [`Policy`], with the crate's version.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        $crate::export_plugin!(policy, $policy);
    };
}

/// The size of a struct from the other side, which must have at least `least_bytes`.
///
/// # Safety
///
/// `raw` is null, or points to a struct that has set its size.
unsafe fn size_of_theirs<Raw: Growable>(raw: *const Raw, least_bytes: usize) -> Result<usize> {
    // SAFETY: the caller's promise, and the struct begins with its size.
    let size = unsafe { raw.cast::<u32>().as_ref() }.map_or(0, |&size| size as usize);
    if size < least_bytes {
        let name = std::any::type_name::<Raw>();
        let problem = format!("{name} is null or has struct_size {size}, and needs {least_bytes}");
        return Err(Error::new(Code::InvalidArgument, problem));
    }
    Ok(size)
}

/// A struct that has not grown since the ABI first had it.
///
/// # Safety
///
/// As for [`size_of_theirs`], and it outlives `'a`.
unsafe fn whole<'a, Raw: Growable>(raw: *const Raw) -> Result<&'a Raw> {
    // SAFETY: the caller's promise, and it has every field.
    unsafe { size_of_theirs(raw, size_of::<Raw>()).map(|_| &*raw) }
}

/// Takes the keys that the runtime adds out of a plugin's config.
fn added_keys<T: DeserializeOwned>(config: &mut Object, keys: &[&str]) -> Result<T> {
    typed(keys.iter().filter_map(|&key| config.remove_entry(key)).collect())
}

/// What the runtime's handle points to.
struct Instance<T> {
    plugin: T,
    host: Host,
}

/// The `create` of any kind's table.
///
/// # Safety
///
/// The arguments are as the ABI says.
unsafe fn create<T, Handle>(
    config: ackline_str,
    host: *const ackline_host,
    handle: *mut *mut Handle,
    error: *mut ackline_error,
    make: impl FnOnce(Object, &Host) -> Result<T>,
) -> ackline_status {
    // SAFETY: the caller's promise. The host is revoked here or in `destroy`.
    unsafe {
        let outcome = Host::new(host).and_then(|host| {
            let made = caught(Code::Internal, || make(parse_object(bytes(config))?, &host));
            let plugin = made.inspect_err(|_| host.revoke())?;
            handle.write(Box::into_raw(Box::new(Instance { plugin, host })).cast());
            Ok(())
        });
        report(outcome, error)
    }
}

/// # Safety
///
/// `handle` is from `create::<T>`, and no other call on it overlaps `'a`.
unsafe fn instance<'a, T, Handle>(handle: *mut Handle) -> &'a mut Instance<T> {
    // SAFETY: the caller's promise.
    unsafe { &mut *handle.cast() }
}

unsafe extern "C" fn destroy<T, Handle>(handle: *mut Handle) {
    if handle.is_null() {
        return;
    }
    // SAFETY: it is from `create::<T>`, and this is the last call on it.
    let Instance { plugin, host } = *unsafe { Box::from_raw(handle.cast::<Instance<T>>()) };
    host.or_log(|| drop(plugin));
    host.revoke();
}
