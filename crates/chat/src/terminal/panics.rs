//! What panics say while the chat has the terminal.
//!
//! Printed at once, a message would land among the live rows and be erased with them. The terminal
//! cannot be put back then either, since a tool's panic is caught and the chat goes on.

use std::panic;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// `None` while no chat is open.
static MESSAGES: Mutex<Option<String>> = Mutex::new(None);

/// Collects the messages until it is dropped.
pub(super) struct PanicMessages;

impl PanicMessages {
    pub(super) fn catch() -> PanicMessages {
        static SET_HOOK: Once = Once::new();
        SET_HOOK.call_once(|| {
            let usual_hook = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                match messages().as_mut() {
                    Some(messages) if cfg!(panic = "unwind") => {
                        *messages += &format!("{panic}\n");
                        return;
                    }
                    // Nothing will be dropped, so this is the last chance.
                    Some(_) => {
                        _ = crossterm::terminal::disable_raw_mode();
                        eprint!("\x1b[J{}", super::MODES_OFF);
                    }
                    None => {}
                }
                usual_hook(panic);
            }));
        });
        *messages() = Some(String::new());
        PanicMessages
    }

    pub(super) fn take(&self) -> String {
        messages().as_mut().map(std::mem::take).unwrap_or_default()
    }
}

impl Drop for PanicMessages {
    fn drop(&mut self) {
        *messages() = None;
    }
}

fn messages() -> MutexGuard<'static, Option<String>> {
    MESSAGES.lock().unwrap_or_else(PoisonError::into_inner)
}
