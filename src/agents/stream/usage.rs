//! The tokens and the cost that an agent reports for a run.

use serde::{Deserialize, Serialize};

/// Token counts and a cost. A field is `None` if the agent does not report it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// The number of input tokens, including cached ones.
    pub input_tokens: Option<u64>,
    /// The number of output tokens.
    pub output_tokens: Option<u64>,
    /// The cost in US dollars.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Adds `other` to this usage. A field stays `None` only if it is `None` in both.
    pub fn add(&mut self, other: Self) {
        self.input_tokens = add_tokens(self.input_tokens, other.input_tokens);
        self.output_tokens = add_tokens(self.output_tokens, other.output_tokens);
        self.cost_usd = match (self.cost_usd, other.cost_usd) {
            (Some(left), Some(right)) => Some(left + right),
            (left, right) => left.or(right),
        };
    }

    /// Returns this total without `earlier`.
    ///
    /// A field that is less than in `earlier` cannot include it, and is returned unchanged.
    pub(super) fn subtract(self, earlier: Self) -> Self {
        Self {
            input_tokens: subtract_part(self.input_tokens, earlier.input_tokens),
            output_tokens: subtract_part(self.output_tokens, earlier.output_tokens),
            cost_usd: subtract_part(self.cost_usd, earlier.cost_usd),
        }
    }

    /// Formats the cost or, without one, the token count. Returns an empty string without either.
    pub fn format_summary(self) -> String {
        if let Some(cost) = self.cost_usd
            && cost > 0.0
        {
            let precision = if cost < 0.1 { 4 } else { 2 };
            return format!("${cost:.precision$}");
        }
        match (self.input_tokens, self.output_tokens) {
            (Some(input), Some(output)) => format!("{} tokens", input.saturating_add(output)),
            _ => String::new(),
        }
    }
}

fn add_tokens(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.saturating_add(right)),
        _ => left.or(right),
    }
}

fn subtract_part<T>(total: Option<T>, part: Option<T>) -> Option<T>
where
    T: Copy + PartialOrd + std::ops::Sub<Output = T>,
{
    match (total, part) {
        (Some(total), Some(part)) if part <= total => Some(total - part),
        _ => total,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_usage(input: Option<u64>, output: Option<u64>, cost_usd: Option<f64>) -> Usage {
        Usage {
            input_tokens: input,
            output_tokens: output,
            cost_usd,
        }
    }

    #[test]
    fn sum_keeps_unreported_fields_empty() {
        let mut usage = create_usage(Some(1), None, None);

        usage.add(create_usage(Some(2), Some(5), None));

        assert_eq!(usage, create_usage(Some(3), Some(5), None));
    }

    #[test]
    fn subtraction_skips_field_that_was_reset() {
        let total = create_usage(Some(30), Some(5), Some(0.75));
        let earlier = create_usage(Some(10), Some(8), Some(0.25));

        assert_eq!(
            total.subtract(earlier),
            create_usage(Some(20), Some(5), Some(0.5))
        );
    }

    #[test]
    fn summary_prefers_cost_to_tokens() {
        for (cost_usd, expected) in [
            (Some(1.5), "$1.50"),
            (Some(0.0016), "$0.0016"),
            (Some(0.0), "240 tokens"),
            (None, "240 tokens"),
        ] {
            let usage = create_usage(Some(200), Some(40), cost_usd);
            assert_eq!(usage.format_summary(), expected);
        }
    }
}
