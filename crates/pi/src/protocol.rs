//! Typed JSON-RPC methods.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version and a checksum of the message types. The adapter accepts only an engine with the same value.
pub(crate) const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", include_str!("checksum.txt"));

/// The input of a request from the adapter to the engine.
pub trait EngineMethod: DeserializeOwned {
    const NAME: &'static str;
    type Output: Serialize;
}

/// The input of a request from the engine to the adapter.
pub(crate) trait HostMethod: Serialize {
    const NAME: &'static str;
    type Output: DeserializeOwned;
}

/// Declares a module's methods, each as `"name": Input => Output`.
macro_rules! methods {
    (
        engine { $($name:literal: $input:ty => $output:ty),* $(,)? }
        host { $($host_name:literal: $host_input:ty => $host_output:ty),* $(,)? }
    ) => {
        $(impl $crate::protocol::EngineMethod for $input {
            const NAME: &'static str = $name;
            type Output = $output;
        })*
        $(impl $crate::protocol::HostMethod for $host_input {
            const NAME: &'static str = $host_name;
            type Output = $host_output;
        })*
        #[cfg(test)]
        pub(crate) fn declare_methods(module: $crate::declarations::Module) -> $crate::declarations::Module {
            module
                $(.add_engine_method::<$input, $output>($name))*
                $(.add_host_method::<$host_input, $host_output>($host_name))*
        }
    };
}
pub(crate) use methods;
