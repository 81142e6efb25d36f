//! How far to trust a pass rate, and a difference between two.

use crate::Tally;

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959964;

/// Wilson's 95% interval, which unlike the usual one holds for few trials, and for none or all passed.
pub(crate) fn interval(passed: usize, trials: usize) -> (f64, f64) {
    if trials == 0 {
        return (0.0, 1.0);
    }
    let count = trials as f64;
    let rate = passed as f64 / count;
    let weight = Z * Z / count;
    let centre = (rate + weight / 2.0) / (1.0 + weight);
    let margin = Z * (rate * (1.0 - rate) / count + weight / (4.0 * count)).sqrt() / (1.0 + weight);
    ((centre - margin).max(0.0), (centre + margin).min(1.0))
}

/// How likely a difference at least this large is if the two runs are alike. Each pair is one case.
///
/// It is Fisher's exact test, two-sided, and for several cases its stratified form: passes are dealt
/// out at random between the runs within each case, since cases differ in how hard they are.
pub(crate) fn chance(pairs: &[(Tally, Tally)]) -> f64 {
    // The probability of each number of passes in the first run.
    let mut totals = vec![1.0];
    for (first, second) in pairs {
        totals = convolve(&totals, &passes_in_first(first, second));
    }
    let seen: usize = pairs.iter().map(|(first, _)| first.passed).sum();
    // The margin keeps rounding from leaving out a count that is exactly as likely.
    let as_rare = totals[seen] * (1.0 + 1e-7);
    totals.iter().filter(|probability| **probability <= as_rare).sum::<f64>().min(1.0)
}

/// The hypergeometric distribution of one case.
fn passes_in_first(first: &Tally, second: &Tally) -> Vec<f64> {
    let passes = first.passed + second.passed;
    let failures = first.failed + second.failed;
    // Logarithms, since a thousand trials overflow anything else.
    let mut ln_factorial = vec![0.0];
    for number in 1..=passes + failures {
        ln_factorial.push(ln_factorial[number - 1] + (number as f64).ln());
    }
    let ln_choose = |from: usize, take: usize| match from.checked_sub(take) {
        Some(left) => ln_factorial[from] - ln_factorial[take] - ln_factorial[left],
        None => f64::NEG_INFINITY,
    };

    let drawn = first.scored();
    let all_ways = ln_choose(passes + failures, drawn);
    let of =
        |passed| (ln_choose(passes, passed) + ln_choose(failures, drawn - passed) - all_ways).exp();
    (0..=drawn).map(of).collect()
}

/// The distribution of the sum of two counts.
fn convolve(first: &[f64], second: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; first.len() + second.len() - 1];
    for (a, chance_of_a) in first.iter().enumerate() {
        for (b, chance_of_b) in second.iter().enumerate() {
            sums[a + b] += chance_of_a * chance_of_b;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(first: [usize; 2], second: [usize; 2]) -> (Tally, Tally) {
        let tally = |[passed, failed]: [usize; 2]| Tally { passed, failed, ..Tally::default() };
        (tally(first), tally(second))
    }

    #[track_caller]
    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
    }

    #[test]
    fn an_interval_is_wide_for_few_trials_even_if_all_pass() {
        assert_near(interval(3, 3).0, 0.4385);
        assert_near(interval(3, 3).1, 1.0);
        assert_near(interval(50, 100).0, 0.4038);
    }

    #[test]
    fn one_case_is_fishers_test() {
        // Of the 20 ways to deal three passes to six trials, two are so one-sided.
        assert_near(chance(&[pair([3, 0], [0, 3])]), 0.1);
        assert_near(chance(&[pair([3, 1], [1, 3])]), 34.0 / 70.0);
        assert_near(chance(&[pair([500, 500], [500, 500])]), 1.0);
    }

    #[test]
    fn cases_add_up_and_one_that_always_passes_says_nothing() {
        assert_near(chance(&[pair([3, 0], [0, 3]); 2]), 2.0 / 400.0);
        assert_near(chance(&[pair([3, 0], [0, 3]), pair([50, 0], [1, 0])]), 0.1);
    }
}
