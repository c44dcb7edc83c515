//! The front ends, and how data are worded for each.

use std::fmt;

use serde::{Serialize, Serializer};

/// A front end, whose users name options in their own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    /// `--name value`.
    #[default]
    Command,
    /// `name=value`.
    Python,
}

impl Interface {
    /// An option with its value, which may be empty. `name` is the flag without its dashes.
    pub fn option(self, name: &str, value: impl fmt::Display) -> String {
        let (value, keyword) = (value.to_string(), name.replace('-', "_"));
        match self {
            Self::Command => format!("--{name} {value}").trim_end().into(),
            Self::Python if value.starts_with(char::is_alphabetic) => {
                format!("{keyword}={value:?}")
            }
            Self::Python => format!("{keyword}={value}"),
        }
    }

    /// Picks this front end's text, where the two differ in more than the names of options.
    pub(crate) fn pick<T>(self, command: T, python: T) -> T {
        match self {
            Self::Command => command,
            Self::Python => python,
        }
    }
}

/// Data that can be put to a user.
pub trait Wording {
    /// The words, with the names that `interface` has for options.
    fn words(&self, interface: Interface) -> String;
}

/// Data in a result, with the front end that the result is for. It displays and serialises as its words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Worded<T>(pub T, pub Interface);

impl<T: Wording> fmt::Display for Worded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.words(self.1))
    }
}

impl<T: Wording> Serialize for Worded<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
