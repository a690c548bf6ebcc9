//! Summarises measurements.

/// Returns the value below which `percent` of `values` lie, or NaN if there are none.
pub(crate) fn percentile(values: &[f64], percent: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let index = (sorted.len() as f64 * percent / 100.0) as usize;
    sorted.get(index).or(sorted.last()).copied().unwrap_or(f64::NAN)
}

pub(crate) fn median(values: &[f64]) -> f64 {
    percentile(values, 50.0)
}

/// Returns the median of one `figure` over all `rounds`.
pub(crate) fn median_of<Round>(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    median(&rounds.iter().map(figure).collect::<Vec<_>>())
}

/// Returns the sum of one `figure` over all `rounds`.
pub(crate) fn sum_of<Round>(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    rounds.iter().map(figure).sum()
}

/// Returns the greatest value of one `figure` over all `rounds`, or 0 if none is positive.
pub(crate) fn max_of<Round>(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> f64 {
    rounds.iter().map(figure).fold(0.0, f64::max)
}
