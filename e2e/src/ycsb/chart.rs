//! The headline figures as a bar chart.

use super::{HEADLINE, cpu_measure};
use crate::Comparison;
use crate::figure::three_digits;

const WIDTH: usize = 640;
const LABEL_WIDTH: usize = 130;
const LONGEST_BAR: f64 = 330.0;
const TITLE_HEIGHT: usize = 40;
const ROW_HEIGHT: usize = 26;

/// An SVG of how many times Grampus's CPU HBase takes, if `core` has measured both.
pub fn chart(core: &Comparison) -> Option<String> {
    let workloads = HEADLINE.into_iter().chain(["geometric mean"]);
    let ratios = workloads.map(|workload| Some((workload, core.ratio(&cpu_measure(workload))?)));
    let ratios: Vec<_> = ratios.collect::<Option<_>>()?;
    let highest = ratios.iter().map(|(_, ratio)| *ratio).fold(1.0, f64::max);
    let height = TITLE_HEIGHT + ROW_HEIGHT * ratios.len() + ROW_HEIGHT / 2;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"
 font-family="sans-serif" font-size="13" fill="#1b2733">
<rect width="100%" height="100%" fill="#ffffff"/>
<text x="12" y="24" font-weight="bold">Server CPU per operation: HBase's, in multiples of Grampus's</text>
"##
    );
    for (index, (workload, ratio)) in ratios.into_iter().enumerate() {
        let (top, length) = (TITLE_HEIGHT + ROW_HEIGHT * index, LONGEST_BAR * ratio / highest);
        let (label_end, baseline) = (LABEL_WIDTH - 8, top + 14);
        let values = core.values(&cpu_measure(workload)).into_iter().flatten().map(three_digits);
        let values = values.collect::<Vec<_>>().join(" / ");
        let label = if workload == "a" { "mixed" } else { workload };
        let value_start = LABEL_WIDTH as f64 + length + 8.0;
        svg += &format!(
            r##"<text x="{label_end}" y="{baseline}" text-anchor="end">{label}</text>
<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.0}" height="18" fill="#1f6f9f"/>
<text x="{value_start:.0}" y="{baseline}">{ratio:.1}× ({values} µs)</text>
"##
        );
    }
    Some(svg + "</svg>\n")
}
