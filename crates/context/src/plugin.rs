//! A group of registrations that come and go together.

use crate::{Context, MissingService};
use std::any::type_name;

/// Something that registers services, contributions or handlers. A closure is one.
pub trait Plugin {
    /// The services without which this plugin cannot work. Mounting checks them.
    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    /// Registers everything in `ctx`.
    fn mount(self, ctx: &Context);
}

impl<F: FnOnce(&Context)> Plugin for F {
    fn mount(self, ctx: &Context) {
        self(ctx);
    }
}

/// A service that a [`Plugin`] requires.
#[derive(Debug, Clone, Copy)]
pub struct Need(fn(&Context) -> Result<(), MissingService>);

impl Need {
    /// Requires a service of type `T`.
    pub fn of<T: ?Sized + 'static>() -> Self {
        Need(|ctx| ctx.get::<T>().map(drop))
    }
}

/// A mounted plugin. Dropping this handle leaves the plugin in place until its scope ends.
#[derive(Debug)]
pub struct Mounted(Context);

impl Mounted {
    /// The context that the plugin was given. What is registered through it goes with the plugin.
    pub fn context(&self) -> &Context {
        &self.0
    }

    /// Cancels the plugin's work and undoes its registrations, last first.
    pub fn unmount(&self) {
        self.0.end();
    }
}

impl Context {
    /// Mounts `plugin` in this scope. If a service that it needs is missing, nothing changes.
    pub fn mount<P: Plugin>(&self, plugin: P) -> Result<Mounted, MissingService> {
        for Need(check) in plugin.needs() {
            check(self).map_err(|e| MissingService { needed_by: Some(type_name::<P>()), ..e })?;
        }
        let mounted = self.group();
        plugin.mount(mounted.context());
        Ok(mounted)
    }

    /// Starts an empty group of registrations in this scope, to be filled and unmounted later.
    pub fn group(&self) -> Mounted {
        Mounted(self.with_new_owner(self.table.clone()))
    }
}
