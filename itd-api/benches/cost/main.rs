//! What a call costs in time, and what a waiting call costs in memory.

mod overhead;
mod queue;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    // First, while no freed memory lies ready to be used again.
    runtime()?.block_on(queue::memory())?;
    runtime()?.block_on(queue::scaling())?;
    runtime()?.block_on(overhead::compare())
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
