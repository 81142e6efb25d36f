use minidsh::context::Need;
use minidsh::eventbus::Hook;
use minidsh::message::History;
use minidsh::prelude::*;
use proptest::prelude::*;
use std::sync::{Arc, Mutex};

struct Add;

impl Hook for Add {
    type Input = u32;
    type Output = u32;
}

fn view(ctx: &Context) -> impl PartialEq + std::fmt::Debug + use<> {
    (ctx.get::<u32>().ok(), ctx.all::<u32>(), ctx.all_named::<u32>())
}

#[test]
fn a_child_shadows_overrides_and_masks_but_never_sheds_or_sees_a_sibling() {
    let root = Scope::new();
    root.provide(Arc::new(1_u32));
    root.add(Arc::new(2_u32));
    ["a", "b", "c"].iter().for_each(|name| root.add_named(name, Arc::new(3_u32)));
    let (before, child, sibling) = (view(&root), root.child(), root.child());
    child.provide(Arc::new(4_u32));
    child.add(Arc::new(5_u32));
    child.add_named("a", Arc::new(6_u32));
    child.mask::<u32>("b");
    assert_eq!(format!("{:?}", view(&child)), r#"(Some(4), [2, 5], [("a", 6), ("c", 3)])"#);
    assert!(view(&root) == before && view(&sibling) == before);
}

#[test]
fn a_missing_service_is_named_and_the_plugin_that_needs_it_is_not_mounted() {
    struct Needy;
    impl Plugin for Needy {
        fn needs(&self) -> Vec<Need> {
            vec![Need::of::<dyn Tool>()]
        }
        fn mount(self, _: &Context) {
            panic!("mounted");
        }
    }
    let error = Scope::new().mount(Needy).unwrap_err().to_string();
    assert!(error.contains("Tool") && error.contains("Needy"), "{error}");
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn ending_a_scope_or_a_plugin_undoes_all_in_reverse_and_leaks_nothing(steps in prop::collection::vec(0..7_u8, 0..30), as_plugin: bool) {
        let root = Scope::new();
        root.provide(Arc::new(0_u32));
        root.add_named("name", Arc::new(0_u32));
        let (before, value, undone) = (view(&root), Arc::new(1_u32), Arc::new(Mutex::new(Vec::new())));
        let (scope, group) = (root.child(), root.group());
        let mut ctx = if as_plugin { group.context() } else { scope.context() }.clone();
        for (at, step) in steps.iter().enumerate() {
            let (held, cycle, undone) = (value.clone(), ctx.clone(), undone.clone());
            match step {
                0 => ctx.provide(held),
                1 => ctx.add(held),
                2 => ctx.add_named("name", held),
                3 => ctx.mask::<u32>("name"),
                4 => ctx.on(move |_: &u32, _| cycle.add(held.clone())),
                5 => ctx = ctx.group().context().clone(),
                _ => ctx.defer(move || undone.lock().unwrap().push(at)),
            }
        }
        if as_plugin { group.unmount() } else { drop(scope) }
        ctx.add(value.clone());
        prop_assert!(view(&root) == before);
        prop_assert_eq!(Arc::strong_count(&value), 1);
        prop_assert_eq!(&*undone.lock().unwrap(), &Vec::from_iter((0..steps.len()).rev().filter(|at| steps[*at] == 6)));
    }

    #[test]
    fn clones_of_a_history_are_as_separate_as_vectors(steps in prop::collection::vec((any::<prop::sample::Index>(), any::<bool>()), 0..80)) {
        let mut all = vec![(History::<usize>::new(), Vec::new())];
        for (value, (which, clone)) in steps.into_iter().enumerate() {
            let at = which.index(all.len());
            if clone {
                all.push(all[at].clone());
            } else {
                all[at].0.push(value);
                all[at].1.push(value);
            }
            let (history, model) = &all[at];
            let folded = history.fold_kept(|_| true, Vec::new, |kept: &mut Vec<usize>, seen| {
                kept.extend(history.iter_from(seen));
                kept.clone()
            });
            prop_assert_eq!(&folded, model);
        }
        prop_assert!(all.iter().all(|(history, model)| history.iter().eq(model)));
    }
}

#[tokio::test]
async fn dispose_cancels_the_work_of_children_and_waits_for_it() {
    let (root, held) = (Scope::new(), Arc::new(()));
    let (child, kept) = (root.child(), held.clone());
    child.spawn(async move {
        std::future::pending::<()>().await;
        drop(kept)
    });
    root.dispose().await;
    assert_eq!(Arc::strong_count(&held), 1);
}

#[tokio::test]
async fn a_handler_may_change_repeat_or_skip_the_rest() {
    let root = Scope::new();
    let child = root.child();
    let run = |ctx: &Context, value| ctx.waterfall(Add, value, async |value| value + 1);
    assert_eq!(run(&child, 1).await, 2);
    child.around(Add, |value, next| async move { next.run(next.run(value).await).await });
    root.around(Add, |value, next| async move {
        if value == 0 { 99 } else { next.run(value * 10).await }
    });
    assert_eq!((run(&child, 1).await, run(&child, 0).await, run(&root, 1).await), (12, 99, 11));
}

#[tokio::test]
async fn an_observer_that_panics_or_lags_harms_no_one() {
    let ctx = Scope::new();
    ctx.on(|event: &u32, _| assert_ne!(*event, 5));
    let mut slow = ctx.subscribe::<u32>();
    (0..70_000_u32).for_each(|event| ctx.emit(&event));
    let missed = slow.recv().await.unwrap().unwrap_err().missed;
    assert_eq!((missed, slow.recv().await), (70_000 - 65_536, Some(Ok(70_000 - 65_536))));
    drop(ctx);
    assert_eq!(futures_util::StreamExt::count(slow).await, 65_535);
}

#[tokio::test]
async fn the_end_of_a_parent_ends_a_waiting_subscription_and_closes_the_guards() {
    let parent = Scope::new();
    let child = parent.child();
    let waiting = tokio::spawn(futures_util::StreamExt::count(child.subscribe::<u32>()));
    tokio::task::yield_now().await;
    drop(parent);
    assert_eq!(waiting.await.unwrap(), 0);
    let call = Call::new(&child, "c", "pay", minidsh_testkit::json!({}));
    assert!(matches!(call.verdict(&minidsh::tools_api::Intent::Other).await, Verdict::Deny(_)));
}
