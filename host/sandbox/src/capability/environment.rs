//! Named variables of the daemon's environment, which is the owner's and never an agent's.

use wasmtime_wasi::WasiCtxBuilder;

use crate::Grant;

pub(crate) fn pass_on(wasi: &mut WasiCtxBuilder, grant: &Grant) {
    for name in &grant.may.env {
        if let Some(value) = std::env::var_os(name) {
            wasi.env(name, value.to_string_lossy());
        }
    }
}
