//! Admitted and refused requests over time, one panel for each mode.

use std::time::Duration;

use itd_limiter::{Counting, Pacing};

use crate::simulation::{Bucket, Knowledge, Run, Scenario, Workload};

const ADMITTED: &str = "#1f6fb5";
const REFUSED: &str = "#d1402a";
const IDEAL: &str = "#8a8f98";

/// The size of a panel's plot, in pixels.
const WIDTH: f64 = 180.0;
const HEIGHT: f64 = 200.0;
/// What its axes span.
const SECONDS: u32 = 180;
const REQUESTS: u32 = 250;

pub(crate) fn draw() -> String {
    let workload = &Workload::new("backlog", [Bucket::backlog(90, 225)]);
    let modes = [Pacing::Off, Pacing::React, Pacing::Smooth, Pacing::Adaptive];
    let panels = modes.into_iter().enumerate().map(|(index, pacing)| {
        let (knowledge, counting) = (Knowledge::Unknown, Counting::Aligned);
        let phase = Duration::from_secs(23);
        panel(index, &Scenario { workload, pacing, knowledge, counting, phase, seed: 0 })
    });
    let panels: String = panels.collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 335" font-family="sans-serif" font-size="12" fill="#333">
<rect width="900" height="335" fill="#fff"/>
<text x="16" y="24" font-size="14">225 calls at a limit of 90 a minute; the server's windows end at 37 s and 97 s, which no client is told</text>
<text x="16" y="44">Requests so far: <tspan fill="{ADMITTED}">admitted</tspan>, <tspan fill="{REFUSED}">refused</tspan>, and <tspan fill="{IDEAL}">those of a client that sees the counter (dashed)</tspan></text>
{panels}</svg>
"##
    )
}

fn panel(index: usize, scenario: &Scenario<'_>) -> String {
    let run = scenario.run();
    let mut svg = format!(
        r#"<g transform="translate({} 100)">
<text y="-16" font-size="13"><tspan font-weight="bold">{:?}</tspan>: {} refused</text>
"#,
        50 + index * 212,
        scenario.pacing,
        run.refused(),
    );
    for requests in (0..=REQUESTS).step_by(50) {
        let y = y(requests.into());
        svg += &format!("<path d=\"M0 {y}H{WIDTH}\" stroke=\"#e3e5e8\"/>\n");
        if index == 0 {
            svg += &format!(
                "<text x=\"-6\" y=\"{}\" text-anchor=\"end\">{requests}</text>\n",
                y + 4.0
            );
        }
    }
    for seconds in (0..SECONDS).step_by(60) {
        let (x, y) = (x(seconds.into()), HEIGHT + 18.0);
        svg += &format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"middle\">{seconds} s</text>\n");
    }
    svg += &line(&scenario.ideal(), true, IDEAL, "4 3");
    svg += &line(&run, false, REFUSED, "none");
    svg += &line(&run, true, ADMITTED, "none");
    svg + "</g>\n"
}

/// The count of the requests that were `admitted`, or were not, until the last of any.
fn line(run: &Run, admitted: bool, colour: &str, dashes: &str) -> String {
    let arrivals = run.arrivals.iter().filter(|arrival| arrival.admitted == admitted);
    let column = |at| x(at as f64 / 1000.0).round();
    let points: Vec<_> =
        arrivals.zip(1..).map(|(arrival, n)| (column(arrival.at), y(n.into()))).collect();
    let steps = points.chunk_by(|a, b| a.0 == b.0).filter_map(|column| column.last());
    let steps: String = steps.map(|(x, y)| format!("H{x}V{y:.1}")).collect();
    let end = run.arrivals.last().map_or(0.0, |arrival| column(arrival.at));
    format!(
        "<path d=\"M0 {HEIGHT}{steps}H{end}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\" stroke-dasharray=\"{dashes}\"/>\n"
    )
}

fn x(seconds: f64) -> f64 {
    seconds * WIDTH / f64::from(SECONDS)
}

fn y(requests: f64) -> f64 {
    HEIGHT - requests * HEIGHT / f64::from(REQUESTS)
}
