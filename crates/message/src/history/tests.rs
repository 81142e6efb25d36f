use super::*;
use proptest::prelude::*;
use proptest::sample;
use proptest::test_runner::{Config, RngSeed};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn history(items: &[usize]) -> History<usize> {
    items.iter().copied().map(Arc::new).collect()
}

/// The index from which a fold goes on.
fn folded_from(history: &History<usize>, is_reusable: bool) -> usize {
    history.fold_kept(|()| is_reusable, || (), |(), seen| seen)
}

#[test]
fn a_clone_sees_nothing_that_is_pushed_later() {
    let mut longer = history(&[1, 2]);
    let shorter = longer.clone();
    longer.push(3);

    assert_eq!(shorter.len(), 2);
    assert_eq!(shorter.get(2), None);
    assert_eq!(shorter.last(), Some(&2));
    assert_eq!(serde_json::to_string(&shorter).unwrap(), "[1,2]");
    assert_eq!(format!("{longer:?}"), "[1, 2, 3]");
    assert_ne!(shorter, longer);
}

#[test]
fn clones_that_part_ways_still_share_their_items() {
    let mut one = history(&[1]);
    let mut other = one.clone();
    one.push(2);
    other.push(3);

    assert_eq!(other, history(&[1, 3]));
    assert!(Arc::ptr_eq(one.get(0).unwrap(), other.get(0).unwrap()));
}

#[test]
#[should_panic = "no item 1 in a history of 1"]
fn indexing_past_the_end_panics() {
    _ = history(&[1])[1];
}

#[test]
fn a_fold_goes_on_from_where_it_stopped() {
    let mut items = history(&[1, 2]);
    assert_eq!(folded_from(&items, true), 0);
    assert_eq!(folded_from(&items, true), 2);
    items.push(3);
    assert_eq!(folded_from(&items, true), 2);
}

#[test]
fn a_fold_begins_again_if_its_state_is_rejected() {
    let items = history(&[1, 2]);
    folded_from(&items, true);
    assert_eq!(folded_from(&items, false), 0);
}

#[test]
fn a_fold_begins_again_after_a_panic() {
    let items = history(&[1, 2]);
    folded_from(&items, true);
    let faulty = || items.fold_kept(|()| true, || (), |(), _| panic!("a faulty fold"));
    assert!(catch_unwind(AssertUnwindSafe(faulty)).is_err());
    assert_eq!(folded_from(&items, true), 0);
}

#[test]
fn folds_of_different_types_are_kept_apart() {
    let items = history(&[1, 2]);
    folded_from(&items, true);
    assert_eq!(items.fold_kept(|_| true, String::new, |_, seen| seen), 0);
    assert_eq!(folded_from(&items, true), 2);
}

/// A history, and a vector that has had the same pushes.
#[derive(Clone, Default)]
struct Twins {
    history: History<usize>,
    vector: Vec<usize>,
}

fn copy_by_fold(history: &History<usize>) -> Vec<usize> {
    let advance = |copy: &mut Vec<usize>, seen| {
        copy.extend(history.iter_from(seen));
        copy.clone()
    };
    history.fold_kept(|_| true, Vec::new, advance)
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn clones_are_as_separate_as_vectors(
        steps in prop::collection::vec(any::<(sample::Index, bool)>(), 0..80),
    ) {
        let mut all = vec![Twins::default()];
        for (value, (choice, should_clone)) in steps.into_iter().enumerate() {
            let chosen = choice.index(all.len());
            if should_clone {
                all.push(all[chosen].clone());
            } else {
                all[chosen].history.push(value);
                all[chosen].vector.push(value);
            }
            prop_assert_eq!(&copy_by_fold(&all[chosen].history), &all[chosen].vector);
        }
        for Twins { history, vector } in all {
            prop_assert_eq!(history.is_empty(), vector.is_empty());
            prop_assert_eq!(history.iter().copied().collect::<Vec<_>>(), vector);
        }
    }
}
