//! Medians, tables and verdicts.

use std::time::Instant;

pub fn seconds(action: impl FnOnce()) -> f64 {
    let began = Instant::now();
    action();
    began.elapsed().as_secs_f64()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median for each of `N` subjects. They take turns, so that a noisy moment hits all alike.
pub fn medians<const N: usize>(rounds: usize, mut sample: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        samples.iter_mut().enumerate().for_each(|(subject, samples)| samples.push(sample(subject)));
    }
    samples.map(median)
}

pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

pub fn ms(seconds: f64) -> String {
    format!("{:.*} ms", if seconds < 0.01 { 2 } else { 1 }, seconds * 1e3)
}

pub fn at_most(ratio: f64, target: f64) -> String {
    format!("{ratio:.2}× (at most {target}: {})", verdict(ratio <= target))
}

pub fn at_least(ratio: f64, target: f64) -> String {
    format!("{ratio:.2}× (at least {target}: {})", verdict(ratio >= target))
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}
