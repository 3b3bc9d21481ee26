//! The config's values that have more than one form.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A credential, or where to find one. `Debug` does not show it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = r#"must be a string, {{"env": NAME}} or {{"file": PATH}}"#)]
pub enum Secret {
    Text(String),
    Env { env: String },
    File { file: PathBuf },
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(_) => out.write_str("<secret>"),
            Self::Env { env } => write!(out, "<secret in ${env}>"),
            Self::File { file } => write!(out, "<secret in {}>", file.display()),
        }
    }
}

/// The value of one of librdkafka's properties. Any text may be a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be true, false, a whole number or a secret")]
pub enum Property {
    Flag(bool),
    Number(i32),
    Text(Secret),
}

impl From<&str> for Property {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// An amount in contracts or in price, as clients write it. Text keeps it exact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be a decimal, with or without quotes")]
pub enum Decimal {
    Text(String),
    Number(serde_json::Number),
}

impl From<&str> for Decimal {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// Plugins' names. A file may give one alone, or a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct Names(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "must be a name, or a list of names")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl From<OneOrMany> for Names {
    fn from(names: OneOrMany) -> Self {
        match names {
            OneOrMany::One(name) => Self(vec![name]),
            OneOrMany::Many(names) => Self(names),
        }
    }
}

impl From<&str> for Names {
    fn from(name: &str) -> Self {
        Self(vec![name.into()])
    }
}

/// The section of a plugin that is not shipped. Any of it may be secret, so `Debug` shows none.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OtherSettings(pub serde_json::Value);

impl fmt::Debug for OtherSettings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("<settings>")
    }
}
