use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::sync::Mutex;
use std::time::Duration;
use tokio::time::timeout;

/// On the paused clock this passes only if nothing else can happen.
const FOREVER: Duration = Duration::from_secs(3600);

#[test]
fn a_child_ends_with_its_parent_but_not_the_other_way() {
    let root = Scope::new();
    let child = root.child();
    let grandchild = child.child();
    assert!(!grandchild.has_ended());

    drop(child);
    assert!(grandchild.has_ended());
    assert!(!root.has_ended());
}

#[test]
fn a_plugin_is_in_the_same_scope_and_a_child_is_not() {
    let root = Scope::new();
    assert!(root.same_scope(root.group().context()));
    assert!(!root.same_scope(&root.child()));
}

#[tokio::test(start_paused = true)]
async fn ended_waits_for_the_end() {
    let scope = Scope::new();
    let ctx = scope.context().clone();
    assert!(timeout(FOREVER, ctx.ended()).await.is_err(), "the scope is still there");

    drop(scope);
    timeout(FOREVER, ctx.ended()).await.expect("the scope has ended");
}

#[tokio::test(start_paused = true)]
async fn spawned_work_runs() {
    let scope = Scope::new();
    let (sender, receiver) = tokio::sync::oneshot::channel();
    scope.spawn(async move { sender.send("ran").unwrap() });
    assert_eq!(receiver.await, Ok("ran"));
}

#[tokio::test(start_paused = true)]
async fn dispose_cancels_the_work_of_children_and_waits_for_it() {
    let root = Scope::new();
    let child = root.child();
    let resource = Arc::new(());
    let held = resource.clone();
    child.spawn(async move {
        std::future::pending::<()>().await;
        drop(held);
    });

    timeout(FOREVER, root.dispose()).await.expect("the work is cancelled");
    assert_eq!(Arc::strong_count(&resource), 1);
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Registration {
    Service,
    Unnamed,
    Named,
    Mask,
    /// A closure that holds its own context, as handlers often do.
    Cycle,
    /// All that follows goes into a group within the present one.
    Group,
    Deferred,
}

fn registrations() -> impl Strategy<Value = Vec<Registration>> {
    use Registration::{Cycle, Deferred, Group, Mask, Named, Service, Unnamed};
    let any = prop::sample::select(vec![Service, Unnamed, Named, Mask, Cycle, Group, Deferred]);
    prop::collection::vec(any, 0..30)
}

fn view(ctx: &Context) -> String {
    format!("{:?} {:?} {:?}", ctx.get::<u32>(), ctx.all::<u32>(), ctx.all_named::<u32>())
}

/// Registers all of `registrations` in `ctx`, calls `end`, and checks that nothing is left.
fn check_undone(
    root: &Context,
    mut ctx: Context,
    registrations: &[Registration],
    end: impl FnOnce(),
) {
    root.provide(Arc::new(0_u32));
    root.add_named("name", Arc::new(0_u32));
    let before = view(root);
    let value = Arc::new(1_u32);
    let undone = Arc::new(Mutex::new(Vec::new()));
    let mut expected_undone = Vec::new();

    for (index, registration) in registrations.iter().enumerate() {
        let value = value.clone();
        match registration {
            Registration::Service => ctx.provide(value),
            Registration::Unnamed => ctx.add(value),
            Registration::Named => ctx.add_named("name", value),
            Registration::Mask => ctx.mask::<u32>("name"),
            Registration::Cycle => {
                let own = ctx.clone();
                ctx.add(Arc::new(move || own.add(value.clone())));
            }
            Registration::Group => ctx = ctx.group().context().clone(),
            Registration::Deferred => {
                let undone = undone.clone();
                ctx.defer(move || undone.lock().unwrap().push(index));
                expected_undone.insert(0, index);
            }
        }
    }
    assert!(undone.lock().unwrap().is_empty(), "something was undone early");
    end();
    // Too late: this is dropped at once.
    ctx.add(value.clone());

    assert_eq!(view(root), before);
    assert_eq!(Arc::strong_count(&value), 1, "a value is still held");
    assert_eq!(*undone.lock().unwrap(), expected_undone);
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn ending_a_scope_undoes_all_in_reverse(registrations in registrations()) {
        let root = Scope::new();
        let scope = root.child();
        check_undone(&root, scope.context().clone(), &registrations, || drop(scope));
    }

    #[test]
    fn unmounting_a_plugin_undoes_all_in_reverse(registrations in registrations()) {
        let root = Scope::new();
        let plugin = root.group();
        check_undone(&root, plugin.context().clone(), &registrations, || plugin.unmount());
    }
}
