//! A group of registrations that come and go together.

use crate::{Context, MissingService};
use std::any::type_name;

/// Something that registers services, contributions or handlers. A closure is one.
///
/// [`Context::mount`] checks its [`needs`](Self::needs), and then calls [`mount`](Self::mount)
/// once. All that the plugin registers or spawns through the context that it is given, then or
/// later, is undone when it is unmounted or its scope ends.
///
/// ```
/// use minidsh_context::{Context, Need, Plugin, Scope};
/// use std::sync::Arc;
///
/// struct Account(&'static str);
/// struct Command(&'static str);
///
/// struct Billing;
///
/// impl Plugin for Billing {
///     fn needs(&self) -> Vec<Need> {
///         vec![Need::of::<Account>()]
///     }
///
///     fn mount(self, ctx: &Context) {
///         ctx.add_named("refund", Arc::new(Command("Gives money back")));
///     }
/// }
///
/// let ctx = Scope::new();
/// assert!(ctx.mount(Billing).is_err(), "there is no account yet");
///
/// ctx.provide(Arc::new(Account("acme")));
/// ctx.mount(Billing)?;
/// assert!(ctx.named::<Command>("refund").is_some());
/// # Ok::<(), minidsh_context::MissingService>(())
/// ```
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

    /// Whether `ctx` sees such a service.
    pub fn is_met_in(self, ctx: &Context) -> bool {
        (self.0)(ctx).is_ok()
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
    /// Mounts `plugin` in this scope.
    ///
    /// # Errors
    ///
    /// If a service that it [needs](Plugin::needs) is missing. Nothing has changed then.
    pub fn mount<P: Plugin>(&self, plugin: P) -> Result<Mounted, MissingService> {
        for Need(check) in plugin.needs() {
            if let Err(missing) = check(self) {
                return Err(MissingService { needed_by: Some(type_name::<P>()), ..missing });
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;
    use std::sync::Arc;

    struct Needy;

    impl Plugin for Needy {
        fn needs(&self) -> Vec<Need> {
            vec![Need::of::<u32>()]
        }

        fn mount(self, ctx: &Context) {
            ctx.provide::<str>(Arc::from("mounted"));
        }
    }

    #[test]
    fn a_plugin_is_mounted_only_once_its_needs_are_met() {
        let ctx = Scope::new();
        assert_eq!(
            ctx.mount(Needy).unwrap_err().to_string(),
            "no `u32` is provided, and `minidsh_context::plugin::tests::Needy` needs one; \
             mount a plugin that provides it, or call `provide`"
        );
        assert_eq!(ctx.get::<str>().ok(), None);

        ctx.provide(Arc::new(1_u32));
        ctx.mount(Needy).unwrap();
        assert_eq!(&*ctx.get::<str>().unwrap(), "mounted");
    }

    #[test]
    fn unmounting_brings_back_what_the_plugin_shadowed() {
        let ctx = Scope::new();
        ctx.provide(Arc::new(1_u32));
        let plugin = ctx.mount(|ctx: &Context| ctx.provide(Arc::new(2_u32))).unwrap();
        assert_eq!(ctx.get::<u32>(), Ok(Arc::new(2)));

        plugin.unmount();
        assert_eq!(ctx.get::<u32>(), Ok(Arc::new(1)));
        assert!(plugin.context().has_ended());
        assert!(!ctx.has_ended());
    }
}
